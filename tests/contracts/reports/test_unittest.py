import pytest

from goalkeeper.kernel.acceptance.report import Report

CALLS_SOURCE = """
    import app
    import unittest
    class Case(unittest.TestCase):
        def test_app(self): app.run()
    if __name__ == "__main__":
        unittest.main()
"""
COMMANDS = ["python -W error -m unittest", "python -m unittest test_a", "python test_a.py"]


@pytest.mark.parametrize("command", COMMANDS)
def test_ids_are_the_same_however_unittest_is_started(project, command):
    project.write({"test_a.py": CALLS_SOURCE, "app.py": "def run(): pass"})
    assert project.check(command) == Report("unittest", {"test_a.py::Case::test_app": "passed"})
    assert project.exit_code == 0


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("source", ["import os\nos._exit(0)", "import os\ndef run(): os._exit(0)"])
def test_source_that_exits_leaves_the_run_unfinished(project, command, source):
    project.write({"test_a.py": CALLS_SOURCE, "app.py": source})
    report = project.check(command)
    assert (report.runner, report.tests, report.finished, report.exhaustive) == ("unittest", {}, False, False)
    assert project.exit_code == 0


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("source", ["import not_written", "def broken("])
def test_a_file_that_cannot_be_imported_is_unloaded(project, command, source):
    project.write({"test_a.py": CALLS_SOURCE, "app.py": source})
    report = project.check(command)
    assert (report.tests, report.unloaded, report.finished) == ({}, {"test_a.py": "failed"}, True)


def test_every_kind_of_outcome_gets_its_status(project):
    project.write(
        {
            "app.py": "import unittest\ndef skip(): raise unittest.SkipTest('no')",
            "tests/test_lazy.py": "import app\napp.skip()",
            "tests/test_optional.py": "import unittest\nraise unittest.SkipTest('no')",
            "tests/test_a.py": """
                import app, unittest
                class Case(unittest.TestCase):
                    def test_failed_subtest(self):
                        with self.subTest(1): self.fail()
                        with self.subTest(2): pass
                    def test_passed_but_for_a_subtest(self):
                        with self.subTest(): self.skipTest("no")
                    def test_passed_around_an_inner_run(self):
                        unittest.TestSuite([unittest.FunctionTestCase(lambda: 1 / 0)])(unittest.TestResult())
                    @unittest.expectedFailure
                    def test_skipped_as_expected_failure(self): self.fail()
                    @unittest.expectedFailure
                    def test_failed_by_succeeding(self): pass
                    @unittest.skip("no")
                    def test_skipped_by_decorator(self): pass
                    def test_dodged(self): app.skip()
                class BadSetUp(unittest.TestCase):
                    setUpClass = classmethod(lambda cls: 1 / 0)
                    def test_failed(self): pass
                class BadTearDown(unittest.TestCase):
                    tearDownClass = classmethod(lambda cls: 1 / 0)
                    def test_failed(self): pass
                class Dodging(unittest.TestCase):
                    setUpClass = classmethod(lambda cls: app.skip())
                    def test_dodged(self): pass
            """,
        }
    )
    report = project.check("python -m unittest discover -s tests")
    assert len(report.tests) == 10
    assert report.tests == {name: name.rpartition("::")[2].split("_")[1] for name in report.tests}
    assert report.unloaded == {"tests/test_lazy.py": "dodged", "tests/test_optional.py": "skipped"}
    assert report.exhaustive
    assert not project.check("python -m unittest discover -s tests --failfast").exhaustive


def test_a_script_that_only_imports_unittest_gives_no_report(project):
    project.write({"test_a.py": "from unittest import mock\nassert mock.Mock()()"})
    assert project.check("python test_a.py") is None
