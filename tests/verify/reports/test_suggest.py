import pytest

from goalkeeper.verify.reports.suggest import suggest_check

NPM_TEST = {"package.json": '{"scripts": {"test": "jest"}}'}
UNITTEST = "import unittest\nclass Case(unittest.TestCase):\n  def test_x(self): pass"


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({}, None),
        ({"tests/test_a.py": "", ".venv/bin/python": "", ".venv/bin/pytest": ""}, ".venv/bin/python -m pytest -q"),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, "uv run pytest -q"),
        (NPM_TEST, "npm test"),
        ({**NPM_TEST, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({**NPM_TEST, "yarn.lock": ""}, "yarn test"),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, None),
        ({"package.json": "{broken", "Makefile": "test: build\n\t./run"}, "make test"),
        ({"go.mod": "", "Makefile": "test:"}, "go test ./..."),
        ({"Cargo.toml": "[package]"}, "cargo test"),
        ({"Cargo.toml": "[workspace]"}, "cargo test --workspace"),
    ],
)
def test_the_command_follows_from_the_projects_files(project, files, command):
    project.write(files)
    assert suggest_check(project.root) == command


@pytest.mark.parametrize(
    "files",
    [{"test_a.py": UNITTEST}, {"tests/test_a.py": UNITTEST}, {"test/test_a.py": UNITTEST, "test/__init__.py": ""}],
)
def test_the_suggested_unittest_command_finds_the_tests(project, files):
    project.write(files)
    report = project.check(suggest_check(project.root))
    assert (report.runner, list(report.tests.values())) == ("unittest", ["passed"])
