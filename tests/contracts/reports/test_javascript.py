import json

import pytest

from goalkeeper.kernel.acceptance.report import Report
from support.tools import system_tool

SUITE = """
    describe("sum", () => {
      test("adds", () => { console.log("1..1\\nok 1 - printed") });
      test("adds", () => { throw new Error("wrong") });
      test.skip("later", () => {});
      test.todo("some day");
      (test.failing || test.fails)("known bug", () => { throw new Error("known") });
    });
    describe("setup", () => {
      beforeAll(() => { throw new Error("no database") });
      test("needs it", () => {});
    });
"""
RESULTS = {
    "a.test.js::sum > adds": "passed",
    "a.test.js::sum > adds #2": "failed",
    "a.test.js::sum > later": "skipped",
    "a.test.js::sum > some day": "skipped",
    "a.test.js::sum > known bug": "skipped",
    "a.test.js::setup > needs it": "failed",
}
PASSING = {"a.test.js": "test('works', () => {})"}


@pytest.mark.parametrize(
    ("runner", "command"), [("jest", "npx --no jest"), ("vitest", "npx --no vitest -- run --globals")]
)
def test_every_kind_of_outcome_gets_its_status(node_project, runner, command):
    node_project.write({"a.test.js": SUITE, "b.test.js": "require('./not-written')"})
    assert node_project.check(command) == Report(runner, RESULTS, {"b.test.js": "failed"})
    assert node_project.exit_code == 1
    assert "no database" in node_project.output


@pytest.mark.parametrize("script", ["jest --watchAll", "vitest --watch --globals"])
def test_a_script_with_its_own_node_options_and_watch_mode_runs_once(node_project, script):
    scripts = {"test": f"NODE_OPTIONS=--title=mine {script}"}
    node_project.write({**PASSING, "package.json": json.dumps({"scripts": scripts})})
    assert node_project.check("npm test") == Report(script.split()[0], {"a.test.js::works": "passed"})
    assert node_project.exit_code == 0


def test_jest_keeps_the_projects_reporters_and_node_options(node_project):
    reporter = "module.exports = class { onRunComplete() { console.log('reporter in', process.title) } }"
    node_project.write({**PASSING, "mine.js": reporter, "package.json": '{"jest": {"reporters": ["./mine.js"]}}'})
    assert node_project.check("jest", env={"NODE_OPTIONS": "--title=mine"}).tests == {"a.test.js::works": "passed"}
    assert node_project.output == "reporter in mine\n"


def test_vitest_keeps_the_projects_reporters_and_their_copies_are_not_counted(node_project):
    config = "export default { test: { globals: true, reporters: ['tap', 'junit'], outputFile: 'junit.xml' } }"
    node_project.write({**PASSING, "vitest.config.mjs": config})
    assert node_project.check("vitest run") == Report("vitest", {"a.test.js::works": "passed"})
    assert "TAP version" in node_project.output
    assert (node_project.root / "junit.xml").exists()


def test_an_exit_in_jest_leaves_the_run_unfinished(node_project):
    node_project.write({"a.test.js": "test('works', () => process.exit(0))"})
    assert node_project.check("jest") == Report("jest", {}, finished=False, exhaustive=False)
    assert node_project.exit_code == 0


def test_an_exit_in_vitest_fails_the_test(node_project):
    node_project.write({"a.test.js": "test('works', () => process.exit(0))"})
    assert node_project.check("vitest run --globals").tests == {"a.test.js::works": "failed"}


@pytest.mark.parametrize("command", ["jest -i --bail", "vitest run --globals --no-file-parallelism --bail 1"])
def test_bailing_is_not_exhaustive(node_project, command):
    node_project.write(dict.fromkeys(["a.test.js", "b.test.js"], "test('breaks', () => { throw new Error() })"))
    report = node_project.check(command)
    assert (list(report.tests.values()), report.finished, report.exhaustive) == (["failed"], True, False)


@pytest.mark.parametrize("command", ["node --test", "node --test | tail -99", "node --test --test-reporter=tap"])
def test_nodes_own_runner_is_read_as_tap(project, command):
    system_tool("node")
    project.write(
        {
            "a.test.js": """
                const { describe, it } = require("node:test");
                describe("sum", () => {
                  it("adds #1", () => console.log("not ok 7 - printed"));
                  it("breaks", () => { throw new Error("first\\nok 9 - quoted") });
                  it.skip("later");
                });
            """,
            "b.test.js": "require('./not-written')",
        }
    )
    tests = {"sum > adds #1": "passed", "sum > breaks": "failed", "sum > later": "skipped", "sum": "failed"}
    assert project.check(command) == Report("tap", tests, {"b.test.js": "failed"})
    assert "fail 2" in project.output
