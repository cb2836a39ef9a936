import json
import shlex

import pytest

from goalkeeper.kernel.acceptance.report import Report
from support.tools import system_tool

SUITE = """
    package a
    import ("fmt"; "testing")
    func TestGood(t *testing.T) { fmt.Print("chatter\\n--- FAIL: TestPrinted (0.00s)\\nno newline") }
    func TestTable(t *testing.T) {
        t.Run("bad case", func(t *testing.T) { t.Fatal("wrong sum") })
        t.Run("later", func(t *testing.T) { t.Skip() })
    }
"""
RESULTS = {
    "m/a::TestGood": "passed",
    "m/a::TestTable": "failed",
    "m/a::TestTable/bad_case": "failed",
    "m/a::TestTable/later": "skipped",
}
CALLS_SOURCE = 'package a\nimport "testing"\nfunc TestRun(t *testing.T) { Run() }'


@pytest.fixture(autouse=True)
def module(project):
    system_tool("go")
    project.write({"go.mod": "module m\ngo 1.18\n"})


@pytest.mark.parametrize("command", ["go test ./...", "cd a && go test | tail -20", "{go} test -count=2 ./a"])
def test_go_reports_each_test_and_prints_only_the_failures(project, command):
    project.write({"a/a_test.go": SUITE, "untested/u.go": "package untested"})
    assert project.check(command.format(go=shlex.quote(system_tool("go")))) == Report("go", RESULTS)
    assert "--- FAIL: TestTable/bad_case" in project.output
    assert "wrong sum" in project.output
    assert "=== RUN" not in project.output
    assert '"Action"' not in project.output


def test_the_owners_flags_decide_the_output(project):
    project.write({"a/a_test.go": SUITE})
    assert project.check("go test ./a", env={"GOFLAGS": "-v"}).tests == RESULTS
    assert "=== RUN   TestGood" in project.output
    assert project.check("go test -json ./a").tests == RESULTS
    assert all("Action" in json.loads(line) for line in project.output.splitlines())
    assert project.exit_code == 1


def test_a_cached_result_still_names_its_tests(project):
    project.write({"a/a_test.go": CALLS_SOURCE, "a/a.go": "package a\nfunc Run() {}"})
    assert project.check("go test ./a") == project.check("go test ./a") == Report("go", {"m/a::TestRun": "passed"})
    assert project.output == "ok  \tm/a\t(cached)\n"


def test_other_go_commands_are_left_alone(project):
    assert project.check("go list -m && go help test >/dev/null") is None
    assert project.output == "m\n"


def test_a_package_that_does_not_compile_is_unloaded(project):
    project.write({"a/a_test.go": CALLS_SOURCE})
    assert project.check("go test ./...") == Report("go", {}, {"m/a": "failed"}, exhaustive=False)
    assert "undefined: Run" in project.output


@pytest.mark.parametrize("body", ["func Run() { syscall.Exit(0) }", "func Run() {}\nfunc init() { syscall.Exit(0) }"])
def test_source_that_exits_leaves_the_run_unfinished(project, body):
    project.write({"a/a_test.go": CALLS_SOURCE, "a/a.go": f'package a\nimport "syscall"\n{body}'})
    report = project.check("go test ./...")
    assert (report.tests, report.finished, report.exhaustive) == ({}, False, False)
    assert project.exit_code == 0


def test_a_panic_fails_its_test_and_is_shown(project):
    project.write({"a/a_test.go": CALLS_SOURCE, "a/a.go": 'package a\nfunc Run() { panic("boom") }'})
    assert project.check("go test ./...") == Report("go", {"m/a::TestRun": "failed"}, exhaustive=False)
    assert "panic: boom" in project.output


def test_a_test_main_that_runs_nothing_skips_its_package(project):
    project.write({"a/a_test.go": 'package a\nimport "testing"\nfunc TestMain(m *testing.M) {}'})
    assert project.check("go test ./...") == Report("go", {}, {"m/a": "skipped"})
