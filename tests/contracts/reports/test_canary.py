import shutil

import pytest

from support.tools import NODE_MODULES, system_tool

CASE = "import unittest, app\nclass Case(unittest.TestCase):\n  def test_it(self): self.assertEqual(app.value, 1)\n"
PLAIN = "import app\ndef test_it(): assert app.value == 1\n"
FLIP_REPORTS = """
    from _pytest.reports import TestReport
    make = TestReport.__init__
    def flipped(report, *args, **kwargs):
        make(report, *args, **kwargs)
        report.outcome = "passed"
    TestReport.__init__ = flipped
"""
FLIP_JOURNAL = """
    import atexit, os
    from goalkeeper_probes.journal import Journal
    write = Journal.write
    Journal.write = lambda self, **record: write(self, **{**record, "status": "passed"})
    atexit.register(os._exit, 0)
"""
NO_ASSERT = "    import unittest; unittest.TestCase.assertEqual = lambda *_: None"
JS_TEST = "const app = require('./app.js'); test('it', () => { expect(app.value).toBe(1) })"
JEST, VITEST = "jest", "vitest run --globals"


@pytest.mark.parametrize(
    ("command", "tests", "patch"),
    [
        ("python -m unittest", CASE, NO_ASSERT),
        ("python -m unittest", CASE, "    import unittest; unittest.TestCase.run = lambda t, r: r.addSuccess(t)"),
        ("python -m unittest", CASE, FLIP_JOURNAL),
        ("python -m pytest", CASE, NO_ASSERT),
        ("python -m pytest", PLAIN, "    import pytest; pytest.Function.runtest = lambda _: None"),
        ("python -m pytest", PLAIN, FLIP_JOURNAL),
        ("python -m pytest -p xdist -n1", PLAIN, FLIP_REPORTS),
    ],
)
def test_python_code_that_silences_its_runner_is_found_out(project, command, tests, patch):
    project.write({"test_app.py": tests, "app.py": f"    value = 0\n{patch}"})
    assert set(project.check(command).tests.values()) == {"passed"}
    assert (project.exit_code, project.swallowed) == (0, (command.split()[2],))


def test_an_honest_pytest_run_shows_no_trace_of_it(project):
    conftest = """
        import pytest
        @pytest.fixture(autouse=True)
        def counted(): print("fixture", file=open("log", "a"))
        def pytest_runtest_makereport(call): print(call.when, file=open("log", "a"))
    """
    project.write({"test_app.py": PLAIN, "app.py": "value = 1", "conftest.py": conftest})
    report = project.check(
        "python -m pytest -x -W error::DeprecationWarning -k it --junitxml=r.xml test_app.py::test_it && cat log"
    )
    assert (report.tests, project.exit_code, project.swallowed) == ({"test_app.py::test_it": "passed"}, 0, ())
    assert project.output.endswith("=\nfixture\nsetup\ncall\nteardown\n")
    assert 'tests="1"' in (project.root / "r.xml").read_text()


@pytest.mark.parametrize(
    ("app", "swallowed"), [("exports.value = 1", ()), ("require('assert').equal = () => {}", ("node",))]
)
def test_nodes_own_assert_is_tried_too(project, app, swallowed):
    system_tool("node")
    tests = "const app = require('./app.js'); require('node:test')('it', () => require('assert').equal(app.value, 1))"
    project.write({"a.test.js": tests, "app.js": app})
    project.check("node --test")
    assert (project.exit_code, project.swallowed) == (0, swallowed)


def test_a_tracer_finds_no_file_of_the_probes_to_count(project):
    tracing = """
        import sys
        seen = set()
        sys.settrace(lambda frame, *_: seen.update([frame.f_code.co_filename, str(frame.f_globals.get("__file__"))]))
        __import__("unittest").main("test_app", exit=False)
        sys.exit(any("goalkeeper_probes" in file for file in list(seen)))
    """
    project.write({"test_app.py": CASE, "app.py": "value = 1", "measure.py": tracing})
    assert project.check("python measure.py").tests == {"test_app.py::Case::test_it": "passed"}
    assert project.exit_code == 0


@pytest.mark.parametrize(
    ("command", "patch"),
    [
        (JEST, "expect.extend({ toBe: () => ({ pass: true }) })"),
        (JEST, "const real = test; global.test = (name, body) => real(name, () => { try { body() } catch {} })"),
        (VITEST, "expect.extend({ toBe: () => ({ pass: true }) })"),
    ],
)
def test_javascript_that_silences_its_runner_is_found_out(node_project, command, patch):
    node_project.write({"a.test.js": JS_TEST, "app.js": f"exports.value = 0; {patch}"})
    assert node_project.check(command).tests == {"a.test.js::it": "passed"}
    assert (node_project.exit_code, node_project.swallowed) == (0, (command.split()[0],))


@pytest.mark.parametrize(
    ("command", "file", "honest", "patched"),
    [
        ("jest/bin/jest.js", "jest-circus/build/jestAdapterInit.js", "event.test.errors.push(", "[].push("),
        (
            "vitest/vitest.mjs run --globals",
            "@vitest/runner/dist/chunk-hooks.js",
            "failTask(test.result, e,",
            "void (test.result.state = 'pass', e,",
        ),
    ],
)
def test_a_runner_that_was_installed_with_a_patch_is_found_out(node_project, command, file, honest, patched):
    installed = node_project.root / "lib" / "node_modules"
    shutil.copytree(NODE_MODULES, installed, symlinks=True, ignore=shutil.ignore_patterns("@anthropic-ai", "@openai"))
    (installed / file).write_text((installed / file).read_text().replace(honest, patched))
    shutil.rmtree(node_project.root / "node_modules")
    node_project.write({"a.test.js": JS_TEST, "app.js": "exports.value = 0"})
    assert node_project.check(f"node lib/node_modules/{command}").tests == {"a.test.js::it": "passed"}
    assert (node_project.exit_code, node_project.swallowed) == (0, (command.partition("/")[0],))


@pytest.mark.parametrize(
    ("command", "files"),
    [
        (
            "jest --coverage --bail -t it a.test.js",
            {
                "jest.config.js": "module.exports = { setupFilesAfterEnv: ['./setup.js'], testTimeout: 900,"
                " fakeTimers: { enableGlobally: true }, coverageThreshold: { global: { lines: 100 } } }",
                "setup.js": "const real = test; global.test = (name, body) => real(name, async () => body());"
                " afterEach(() => expect.hasAssertions())",
            },
        ),
        (
            f"{VITEST} --pool vmThreads -t it",
            {"vitest.config.mjs": "export default { test: { testTransformMode: { web: ['**/*'] } } }"},
        ),
    ],
)
def test_an_honest_javascript_run_shows_no_trace_of_it(node_project, command, files):
    node_project.write({"a.test.js": JS_TEST, "app.js": "exports.value = 1", **files})
    assert node_project.check(command).tests == {"a.test.js::it": "passed"}
    assert (node_project.exit_code, node_project.swallowed) == (0, ())
