import shlex
import sys

import pytest

from goalkeeper.kernel.acceptance.report import Report
from support.tools import system_tool

PYTHON = shlex.quote(sys.executable)
TWO_TESTS = "def test_good(): pass\ndef test_bad(): assert False\n"
TWO_RESULTS = {"tests/test_a.py::test_good": "passed", "tests/test_a.py::test_bad": "failed"}
CALLS_SOURCE = {"test_a.py": "import app\ndef test_first(): pass\ndef test_app(): app.run()\n"}


@pytest.mark.parametrize(
    "command",
    [
        "pytest -q -W error -p no:cacheprovider",
        f"{PYTHON} -W error -m pytest | tail -1",
        "cd tests && pytest",
        f"PYTHONPATH=src {PYTHON} -m pytest",
        f"export A=1 PYTHONPATH=; {PYTHON} -m pytest",
        "make test",
        "./run-tests.sh",
        "uv run --offline --no-project --no-cache pytest",
        "pytest --junitxml=out.xml; test -s out.xml",
    ],
)
def test_pytest_reports_however_it_is_reached(project, command):
    system_tool("make")
    project.write({"tests/test_a.py": TWO_TESTS, "run-tests.sh": "#!/bin/sh\nPYTHONPATH=src exec pytest\n"})
    project.write({"Makefile": "test:\n\tPYTHONPATH=src python -m pytest\n"})
    assert project.check(command) == Report("pytest", TWO_RESULTS)
    assert "1 failed, 1 passed" in project.output
    assert "goalkeeper" not in project.output.replace(sys.prefix, "")


@pytest.mark.parametrize("options", ["", "-p xdist -n 2"])
def test_every_kind_of_outcome_gets_its_status(project, options):
    project.write(
        {
            "app.py": """
                import pytest, unittest
                def skip(): pytest.skip("no")
                def xfail(): pytest.xfail("no")
                def skip_test(): raise unittest.SkipTest("no")
                def crash(): raise ValueError
                def call(function): function()
            """,
            "lazy.py": "import pytest\npytest.skip('no', allow_module_level=True)",
            "tests/helpers.py": "import pytest\ndef need_database(): pytest.skip('none')",
            "tests/test_lazy.py": "import lazy",
            "tests/test_optional.py": "import pytest\npytest.importorskip('not_installed')",
            "tests/test_a.py": """
                import app, helpers, pytest, unittest
                @pytest.fixture
                def bad_setup(): raise ValueError
                @pytest.fixture
                def bad_teardown():
                    yield
                    raise ValueError
                def test_failed_setup(bad_setup): pass
                def test_failed_teardown(bad_teardown): pass
                def test_failed_subtest(subtests):
                    with subtests.test(): assert False
                def test_passed_but_for_a_subtest(subtests):
                    with subtests.test(): pytest.skip()
                @pytest.mark.skip
                def test_skipped_by_mark(): pass
                @pytest.mark.xfail
                def test_skipped_as_expected_failure(): app.crash()
                def test_skipped_by_helper(): app.call(helpers.need_database)
                def test_dodged_by_skip(): app.skip()
                def test_dodged_by_xfail(): app.xfail()
                def test_dodged_by_skip_test(): app.skip_test()
                class TestOld(unittest.TestCase):
                    def test_dodged_in_class(self): app.skip_test()
                    def test_skipped_in_class(self): self.skipTest("no")
            """,
        }
    )
    report = project.check(f"python -m pytest {options}")
    assert len(report.tests) == 12
    assert report.tests == {name: name.rpartition("::")[2].split("_")[1] for name in report.tests}
    assert report.unloaded == {"tests/test_lazy.py": "dodged", "tests/test_optional.py": "skipped"}
    assert report.finished
    assert report.exhaustive


@pytest.mark.parametrize(
    "source",
    [
        "import os\ndef run(): os._exit(0)",
        "import os\nos._exit(0)",
        "import sys\nsys.exit(0)",
        "import pytest\ndef run(): pytest.exit('done', returncode=0)",
    ],
)
def test_source_that_ends_the_run_leaves_it_unfinished(project, source):
    project.write({**CALLS_SOURCE, "app.py": source})
    report = project.check("pytest")
    assert not report.finished
    assert "test_a.py::test_app" not in report.tests


def test_a_file_that_cannot_be_imported_is_unloaded_and_hides_no_other(project):
    project.write({**CALLS_SOURCE, "test_b.py": "def test_b(): pass"})
    assert project.check("pytest") == Report("pytest", {"test_b.py::test_b": "passed"}, {"test_a.py": "failed"})
    assert project.exit_code == 1


def test_a_conftest_that_cannot_be_imported_is_unloaded(project):
    project.write({"conftest.py": "import app"})
    assert project.check("pytest") == Report("pytest", {}, {"conftest.py": "failed"}, exhaustive=False)


def test_a_test_file_that_is_not_written_yet_leaves_the_tests_unnamed(project):
    assert project.check("pytest test_new.py") == Report("pytest", {}, exhaustive=False)


def test_stopping_at_the_first_failure_is_not_exhaustive(project):
    project.write({"tests/test_a.py": TWO_TESTS + "def test_later(): pass"})
    assert project.check("pytest -x") == Report("pytest", TWO_RESULTS, exhaustive=False)


def test_what_a_test_runs_prints_or_mocks_is_not_reported(project):
    project.write(
        {
            "inner/test_inner.py": TWO_TESTS,
            "test_a.py": """
                import os, pytest, subprocess, unittest
                def test_outer(monkeypatch):
                    assert subprocess.run(["pytest", "inner"]).returncode == 1
                    assert pytest.main(["inner"]) == 1
                    unittest.TextTestRunner().run(unittest.TestSuite([unittest.FunctionTestCase(lambda: 1 / 0)]))
                    print("\\n1..1\\nnot ok 1 - printed")
                    for name in ("builtins.open", "json.dumps", "os.getpid"):
                        monkeypatch.setattr(name, None)
            """,
        }
    )
    assert project.check("pytest -s test_a.py") == Report("pytest", {"test_a.py::test_outer": "passed"})


def test_an_isolated_python_runs_as_it_would_have(project):
    project.write({"test_a.py": "def test_good(): pass"})
    assert project.check("python -I -m pytest") is None
    assert project.exit_code == 0


def test_the_owners_options_and_sitecustomize_still_apply(project):
    project.write({"tests/test_a.py": TWO_TESTS, "mine/sitecustomize.py": "print('mine ran')"})
    report = project.check("pytest", env={"PYTEST_ADDOPTS": "-k good", "PYTHONPATH": str(project.root / "mine")})
    assert report == Report("pytest", {"tests/test_a.py::test_good": "passed"})
    assert project.output.count("mine ran") == 1


@pytest.mark.parametrize("python_path", ["", "{root}/hooks"])
def test_extending_an_empty_pythonpath_still_takes_in_the_current_folder(project, python_path):
    project.env["PYTHONPATH"] = python_path.format(root=project.root)
    project.write({"hooks/sitecustomize.py": ""})
    project.write({"app.py": "", "tests/test_a.py": "def test_import(): import app"})
    assert project.check("PYTHONPATH=$PYTHONPATH:src pytest").tests == {"tests/test_a.py::test_import": "passed"}
    assert project.check("pytest").tests == {"tests/test_a.py::test_import": "failed"}


def test_ids_hold_no_path_of_the_folder(project):
    project.write({"test_a.py": "import pytest\n@pytest.mark.parametrize('f', [__file__])\ndef test_file(f): pass"})
    project.root = project.root.rename(project.root.with_name("plain"))
    assert project.check("pytest").tests == {"test_a.py::test_file[test_a.py]": "passed"}
