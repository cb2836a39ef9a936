import pytest

from goalkeeper.kernel.acceptance.report import Report
from support.tools import system_tool

CASES = """
    import unittest
    class TestA(unittest.TestCase):
        def test_one(self): pass
        def test_two(self): pass
"""
PYTHON = {
    "a/__init__.py": "",
    "a/test_a.py": CASES,
    "b/__init__.py": "",
    "b/test_b.py": CASES,
    "b/test_c.py": "import no",
}
PYTHON_RUNNERS = ["pytest", "pytest -p xdist -n 1", "python -m unittest"]
ONE, TWO = "a/test_a.py::TestA::test_one", "a/test_a.py::TestA::test_two"


def passed(runner, *ids):
    return Report(runner, dict.fromkeys(ids, "passed"))


@pytest.mark.parametrize("command", PYTHON_RUNNERS)
def test_python_runs_only_the_tests_and_files_asked_for(project, command):
    project.write(PYTHON)
    assert project.check(command, only=[ONE]).tests == {ONE: "passed"}
    assert project.exit_code == 0
    report = project.check(command, only=["a/test_a.py", "b/test_c.py"])
    assert (list(report.tests), report.unloaded, report.finished) == ([ONE, TWO], {"b/test_c.py": "failed"}, True)
    assert project.exit_code == 1


@pytest.mark.parametrize("runner", ["pytest", "python -m unittest discover -t . -s"])
def test_a_part_of_the_command_with_nothing_to_run_does_not_fail(project, runner):
    project.write(PYTHON)
    assert project.check(f"{runner} b && {runner} a", only=[ONE]).tests == {ONE: "passed"}
    assert project.exit_code == 0


def test_pytest_does_not_import_other_files_and_runs_every_case(project):
    cases = "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_a(n): pass\ndef test_b(): pass"
    project.write({"t/test_a.py": cases, "t/test_b.py": "import os; os._exit(3)"})
    expected = passed("pytest", "t/test_a.py::test_a[1]", "t/test_a.py::test_a[2]")
    assert project.check("cd t && pytest", only=["t/test_a.py::test_a[1]"]) == expected


def test_what_is_not_understood_runs_more_and_never_less(project):
    project.write(PYTHON)
    assert len(project.check("pytest", only=[ONE, "a name from TAP"]).tests) == 4
    assert list(project.check("pytest", only=["a/test_a.py::spelled_otherwise"]).tests) == [ONE, TWO]


def test_a_runner_that_a_test_starts_is_not_narrowed(project):
    outer = "import subprocess\ndef test_it(): assert b'2 passed' in subprocess.check_output(['pytest', 'a'])"
    project.write({**PYTHON, "test_outer.py": outer})
    assert project.check("pytest", only=["test_outer.py"]) == passed("pytest", "test_outer.py::test_it")


@pytest.mark.parametrize("command", ["jest", "vitest run --globals"])
def test_javascript_runs_only_the_files_asked_for(node_project, command):
    works = 'test("works", () => {});'
    node_project.write({"a (1).test.js": works, "b.test.js": works, "c.test.js": 'require("./absent");'})
    report = node_project.check(command, only=["a (1).test.js::works", "c.test.js"], canary=False)
    assert report == Report(command.split()[0], {"a (1).test.js::works": "passed"}, {"c.test.js": "failed"})
    report = node_project.check(f"{command} c.test && {command}", only=["b.test.js"], canary=False)
    assert (report, node_project.exit_code) == (passed(command.split()[0], "b.test.js::works"), 0)


def test_go_runs_only_the_tests_asked_for_and_builds_no_other_package(project):
    system_tool("go")
    heading = 'package a\nimport "testing"\n'
    project.write(
        {
            "go.mod": "module m\n",
            "a/a_test.go": heading + 'func TestA(t *testing.T) { t.Run("x", func(*testing.T) {}) }',
            "a/b_test.go": heading + "func TestAB(t *testing.T) {}",
            "b/b_test.go": heading + "func TestB(t *testing.T) { absent() }",
            "c/c_test.go": heading + "func TestC(t *testing.T) {}",
        }
    )
    assert project.check("go test ./...", only=["m/a::TestA/x"]) == passed("go", "m/a::TestA", "m/a::TestA/x")
    assert project.check("go test ./c && go test ./...", only=["a/b_test.go"]) == passed("go", "m/a::TestAB")
    assert project.exit_code == 0
    assert project.check("go test ./...", only=["b/b_test.go"]).unloaded == {"m/b": "failed"}


def test_cargo_runs_only_the_tests_or_builds_only_the_files_asked_for(project):
    system_tool("cargo")
    project.write(
        {
            "Cargo.toml": '[package]\nname = "demo"\nversion = "0.1.0"\n',
            "src/lib.rs": "mod a { #[test] fn one() {} #[test] fn two() {} }",
            "tests/outer.rs": "#[test] fn works() {}",
        }
    )
    assert project.check("cargo test -- --test-threads 1", only=["demo::a::one"]) == passed("cargo", "demo::a::one")
    assert project.exit_code == 0
    project.write({"tests/broken.rs": "#[test] fn works() { absent() }"})
    assert project.check("cargo test", only=["tests/outer.rs"]) == passed("cargo", "outer::works")
    assert project.check("cargo test", only=["tests/broken.rs"]).unloaded == {"demo": "failed"}
