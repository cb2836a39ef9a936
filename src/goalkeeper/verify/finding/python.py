"""The commands that may run a Python project's tests."""

import os
import re
import shlex
import tomllib
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import msgspec

from goalkeeper.verify.finding.folder import Folder

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "tox.toml", "pytest.ini", "requirements.txt")
MAX_TEST_FILES = 20
_PLACES = ("", "tests/", "test/", "tests/*/", "test/*/", "*/tests/", "src/*/tests/")


class _Project(msgspec.Struct, rename="kebab"):
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}


class _Pyproject(msgspec.Struct, rename="kebab"):
    project: _Project = msgspec.field(default_factory=_Project)
    dependency_groups: dict[str, list[object]] = {}
    tool: dict[str, object] = {}


def commands(folder: Folder) -> Iterator[str]:
    found = chain.from_iterable(folder.path.glob(at + name) for at in _PLACES for name in ("test*.py", "*_test.py"))
    tests, settings = list(islice(found, MAX_TEST_FILES)), _settings(folder)
    named = any("pytest" in folder.text(name) for name in (*MANIFESTS, "requirements-dev.txt"))
    wants_pytest = named or folder.has("pytest.ini", "conftest.py", "tests/conftest.py")
    cases = [test for test in tests if "TestCase" in folder.text(test)]
    if folder.has("manage.py") and not wants_pytest:
        yield from (f"{python} manage.py test" for python in _pythons(folder, settings))
    if tests or wants_pytest:
        unittest = f"unittest{_discovery(folder, cases[0])}" if cases else None
        runners = [unittest] if cases == tests and not wants_pytest else ["pytest -q", unittest]
        for runner in filter(None, runners):
            yield from (f"{python} -m {runner}" for python in _pythons(folder, settings))
            if runner == "pytest -q" and folder.can_run("pytest"):  # it may have been installed as a tool
                yield runner
    if folder.has("tox.toml") or "tox" in settings.tool or re.search(r"(?m)^\[(tox|testenv)", folder.text("tox.ini")):
        yield "tox -e py"


def _pythons(folder: Folder, settings: _Pyproject) -> Iterator[str]:
    """Give the ways to start Python. The project's own environment comes first, since running it installs nothing."""
    if own := folder.nearest(*(f"{name}/bin/python" for name in (".venv", "venv", "env"))):
        yield own
    if folder.nearest("uv.lock") or "uv" in settings.tool:
        yield f"uv run{_where_pytest_is(settings)} python"
    if folder.nearest("poetry.lock") or "poetry" in settings.tool:
        yield "poetry run python"
    yield "python3"


def _settings(folder: Folder) -> _Pyproject:
    try:
        return msgspec.convert(tomllib.loads(folder.text("pyproject.toml")), _Pyproject)
    except (ValueError, RecursionError):
        return _Pyproject()


def _where_pytest_is(settings: _Pyproject) -> str:
    """Give the option that makes uv install pytest. Unasked, it installs no extra, and no group but `dev`."""
    groups, extras = settings.dependency_groups, settings.project.optional_dependencies
    places: dict[str, Sequence[object]] = {
        "": [*settings.project.dependencies, *groups.get("dev", [])],
        **{f" --group {shlex.quote(name)}": needs for name, needs in groups.items()},
        **{f" --extra {shlex.quote(name)}": needs for name, needs in extras.items()},
    }
    return next((flag for flag, needs in places.items() if any(str(each).startswith("pytest") for each in needs)), "")


def _discovery(folder: Folder, test: Path) -> str:
    """unittest looks only in the current folder and in packages."""
    found_unaided = test.parent == folder.path or (test.parent / "__init__.py").exists()
    return "" if found_unaided else f" discover -s {shlex.quote(os.path.relpath(test.parent, folder.path))}"
