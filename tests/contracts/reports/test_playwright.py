"""The real Playwright. These tests open no page, so they need no browser."""

from pathlib import Path

import pytest

from goalkeeper.verify.artifacts import VARIABLE, collect
from goalkeeper.verify.syntax.outline import tests_in
from support.playwright_project import spec
from support.tools import NODE_MODULES, pinned_tool

WORKS = spec("test('works', () => {});")
EVERY_KIND = spec("""
test.describe('cart', () => {
  test('adds', async () => test.info().attach('note', { body: 'added', contentType: 'text/plain' }));
  test('breaks', async () => { await test.info().attach('code', { path: __filename }); expect(1).toBe(2); });
});
test.skip('skipped', () => {});
test.fail('known', () => expect(1).toBe(2));
""")


@pytest.fixture
def suite(node_project):
    pinned_tool("playwright")
    (node_project.root / "node_modules/@playwright").symlink_to(NODE_MODULES / "@playwright")
    return node_project


def test_each_test_is_reported_beside_the_projects_own_reporter_and_attachments_are_left(suite, tmp_path):
    config = "export default { reporter: [['junit', { outputFile: 'junit.xml' }]] }"
    suite.write({"a.spec.ts": EVERY_KIND, "playwright.config.ts": config})

    report = suite.check("npx --no playwright test", {VARIABLE: str(tmp_path / "left")})

    assert (report.runner, report.finished, report.exhaustive) == ("playwright", True, True)
    assert report.tests == {
        "a.spec.ts::cart > adds": "passed",
        "a.spec.ts::cart > breaks": "failed",
        "a.spec.ts::skipped": "skipped",
        "a.spec.ts::known": "skipped",
    }
    outlined = tests_in("a.spec.ts", EVERY_KIND.encode())
    assert [name for name in report.tests if not any(test.is_reported_as(name) for test in outlined)] == []
    assert "breaks" in (suite.root / "junit.xml").read_text()
    left = dict(collect(tmp_path / "left").contents)
    assert left["passed/a-cart-adds/note.txt"] == b"added"
    assert left["failed/a-cart-breaks/code.ts"] == Path(suite.root, "a.spec.ts").read_bytes()


def test_only_the_wanted_file_runs_in_each_project_after_the_setup_that_it_needs(suite):
    browsers = "...['x', 'y'].map((name) => ({ name, dependencies: ['setup'] }))"
    config = f"module.exports = {{ workers: 1, projects: [{{ name: 'setup', testMatch: 'setup.js' }}, {browsers}] }}"
    suite.write({"a.spec.js": WORKS, "b.spec.js": WORKS, "setup.js": WORKS, "playwright.config.js": config})

    report = suite.check("playwright test", only=["b.spec.js"])

    assert report.tests == dict.fromkeys(("setup.js::works", "b.spec.js::works", "b.spec.js::works #2"), "passed")


def test_a_file_that_does_not_load_leaves_the_other_tests_unknown(suite):
    suite.write({"a.spec.js": WORKS, "b.spec.js": spec("throw new Error('no');")})

    report = suite.check("playwright test")

    assert (report.tests, report.unloaded, report.exhaustive) == ({}, {"b.spec.js": "failed"}, False)


def test_tests_that_are_not_reached_are_not_called_skipped(suite):
    suite.write({"a.spec.js": spec("test('first', () => expect(1).toBe(2)); test('second', () => {});")})

    report = suite.check("playwright test -x")

    assert (report.tests, report.exhaustive) == ({"a.spec.js::first": "failed"}, False)
