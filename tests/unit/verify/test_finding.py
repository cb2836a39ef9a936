"""Which test command follows from a project's files."""

import json
import os

import pytest

from goalkeeper.verify.finding.commands import commands_for_tests
from goalkeeper.verify.finding.folder import Folder
from goalkeeper.verify.pins.globs import select

PYTEST = {"tests/test_a.py": "def test_a(): pass"}
UNITTEST = "import unittest\nclass Case(unittest.TestCase):\n  def test_x(self): pass"


def package(test=None, **more):
    scripts = {name.replace("_", ":"): text for name, text in {"test": test, **more}.items() if text}
    return {"package.json": json.dumps({"scripts": scripts})}


def found(root, files, start=""):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return commands_for_tests(Folder(root, root / start, os.devnull))


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (PYTEST, "python3 -m pytest -q"),
        ({**PYTEST, ".venv/bin/python": "", "uv.lock": ""}, ".venv/bin/python -m pytest -q"),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, "uv run python -m pytest -q"),
        (
            {"pyproject.toml": "[project.optional-dependencies]\nqa = ['pytest>=8']", "uv.lock": ""},
            "uv run --extra qa python -m pytest -q",
        ),
        ({**PYTEST, "pyproject.toml": "[tool.poetry]"}, "poetry run python -m pytest -q"),
        ({**PYTEST, "pyproject.toml": "not [toml"}, "python3 -m pytest -q"),
        ({"tox.ini": "[testenv]\ncommands = python check.py"}, "tox -e py"),
        ({"test_a.py": UNITTEST}, "python3 -m unittest"),
        ({"tests/test_a.py": UNITTEST}, "python3 -m unittest discover -s tests"),
        ({"manage.py": "", "requirements.txt": "django"}, "python3 manage.py test"),
        (package("jest -w 2"), "npm test"),
        ({**package("jest"), **PYTEST}, "npm test"),
        ({**package("vitest run"), "pnpm-lock.yaml": ""}, "pnpm test"),
        ({**package("jest --watchAll=false"), "yarn.lock": ""}, "yarn test"),
        ({**package("jest"), "bun.lock": ""}, "bun run test"),
        ({**package(), "bun.lockb": ""}, "bun test"),
        ({"package.json": '{"packageManager": "pnpm@9.0.0", "devDependencies": {"jest": "1"}}'}, "pnpm exec jest"),
        ({"package.json": '{"devDependencies": {"@playwright/test": "1"}}'}, "npx --no-install playwright test"),
        ({"package.json": "{broken", "Makefile": "test: build\n\t./run"}, "make test"),
        ({"go.mod": "", "Makefile": "test:\n\t./run"}, "go test ./..."),
        ({"go.work": "go 1.22\nuse (\n\t./a\n\t./b\n)\n"}, "go test ./a/... ./b/..."),
        ({"Cargo.toml": "[package]"}, "cargo test"),
        ({"Cargo.toml": "[workspace]"}, "cargo test --workspace"),
        ({"pom.xml": ""}, "mvn -B test"),
        ({"build.gradle.kts": "", "gradlew": ""}, "./gradlew --no-daemon cleanTest test"),
    ],
)
def test_the_command_follows_from_the_projects_files(tmp_path, files, command):
    assert found(tmp_path, files)[0] == command


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (package("jest --watchAll"), "npx --no-install jest"),
        (package("jest --watch", test_ci="jest --ci"), "npm run test:ci"),
        (package("vitest"), "npx --no-install vitest run"),
        (package("vitest watch --dir src"), "npx --no-install vitest run --dir src"),
        (package("react-scripts test"), "npx --no-install react-scripts test --watchAll=false"),
        (package("playwright test --ui"), "npx --no-install playwright test"),
        (package("ng test"), "npx --no-install ng test --watch=false"),
        (package("cross-env TZ=UTC mocha -w 'a b/*.js'"), "TZ=UTC npx --no-install mocha 'a b/*.js'"),
        (package("node --test --watch"), "node --test"),
        (package('nodemon -e js --exec "npm run unit"', unit="node --test"), "node --test"),
        (package("npm run unit -- --watch", unit="jest", pretest="node b.js"), "node b.js && npx --no-install jest"),
        ({**package("yarn unit", unit="jest --watch"), "yarn.lock": ""}, "yarn run jest"),
        ({**package("npm test --workspaces"), "packages/a/package.json": package("vitest")["package.json"]}, None),
    ],
)
def test_a_script_that_watches_is_made_to_run_once(tmp_path, files, command):
    assert found(tmp_path, files)[0] == (command or "CI=true npm test")


@pytest.mark.parametrize(
    "files",
    [
        {},
        package("echo Error: no test specified"),
        package("nodemon tests.js"),
        package("run-p test:*", test_a="jest --watch"),
        package('concurrently "npm:a" "node b.js"', a="tsc -w"),
        {**package("./test.sh"), "test.sh": "jest --watch"},
        {"Makefile": "test: loop\nloop:\n\tptw tests"},
    ],
)
def test_nothing_is_better_than_a_command_that_never_ends(tmp_path, files):
    assert found(tmp_path, files) == []


def test_a_package_has_its_own_command_and_its_workspaces_tools(tmp_path):
    files = {"pnpm-lock.yaml": "", ".venv/bin/python": "", "go.mod": "", "py/pytest.ini": "", "docs/test_x.py": ""}
    files |= {"my web/package.json": package("jest")["package.json"], "my web/src/a.js": ""}

    assert found(tmp_path, files, "my web/src")[0] == "cd 'my web' && pnpm test"
    assert found(tmp_path, files, "py")[0] == "cd py && ../.venv/bin/python -m pytest -q"
    assert found(tmp_path, files, "docs")[0] == "go test ./..."


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [("*.snap", {"p/[a]/x/1.snap"}), ("./x/", {"p/[a]/x/1.snap"}), ("../b/*.snap", {"p/b/2.snap"})],
)
def test_a_pattern_is_meant_from_its_folder(tmp_path, pattern, matches):
    from_root = Folder(tmp_path, tmp_path / "p" / "[a]").pattern(pattern)

    assert select([from_root], ["p/[a]/x/1.snap", "p/b/2.snap", "x/3.snap"]) == matches
