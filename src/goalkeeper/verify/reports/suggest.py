"""Guess a project's test command from its files, for the owner to confirm."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import msgspec

from goalkeeper.verify.reports.reading import read_chunks

MAX_TEST_FILES = 20
PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")
NODE_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}


class Package(msgspec.Struct):
    scripts: dict[str, str] = {}


def suggest_check(root: Path) -> str | None:
    """A language's own runner comes before `make test`, which often also lints or installs."""
    guesses = (guess(root) for guess in (_cargo, _go, _python, _node, _make))
    return next(filter(None, guesses), None)


def _cargo(root: Path) -> str | None:
    if not (root / "Cargo.toml").is_file():
        return None
    return "cargo test --workspace" if "[workspace]" in _head(root / "Cargo.toml") else "cargo test"


def _go(root: Path) -> str | None:
    return "go test ./..." if (root / "go.mod").is_file() else None


def _python(root: Path) -> str | None:
    venv = next((name for name in (".venv", "venv", "env") if (root / name / "bin/python").exists()), None)
    tests = list(islice(_python_tests(root), MAX_TEST_FILES))
    asks_for_pytest = (root / "pytest.ini").exists() or any("pytest" in _head(root / name) for name in PYTEST_SETTINGS)
    if not tests and not asks_for_pytest:
        return None
    if venv and (root / venv / "bin/pytest").exists():
        return f"{venv}/bin/python -m pytest -q"
    python = f"{venv}/bin/python" if venv else "python3"
    if not asks_for_pytest and all("TestCase" in _head(test) for test in tests):
        return f"{python} -m unittest{_discovery(root, tests[0])}"
    for manager in ("uv", "poetry"):
        if (root / f"{manager}.lock").exists():
            return f"{manager} run pytest -q"
    return "pytest -q" if not venv and shutil.which("pytest") else f"{python} -m pytest -q"


def _python_tests(root: Path) -> Iterator[Path]:
    places = ("", "tests/", "test/", "tests/*/", "*/tests/", "src/*/tests/")
    return chain.from_iterable(root.glob(place + name) for place in places for name in ("test*.py", "*_test.py"))


def _discovery(root: Path, test: Path) -> str:
    """unittest looks only in the current folder and in packages."""
    found_unaided = test.parent == root or (test.parent / "__init__.py").exists()
    return "" if found_unaided else f" discover -s {shlex.quote(os.path.relpath(test.parent, root))}"


def _node(root: Path) -> str | None:
    try:
        script = msgspec.json.decode(_head(root / "package.json"), type=Package).scripts.get("test")
    except msgspec.DecodeError:
        return None
    if not script or "no test specified" in script:
        return None
    manager = next((name for lock, name in NODE_LOCK_FILES.items() if (root / lock).exists()), "npm")
    return f"{manager} test"


def _make(root: Path) -> str | None:
    makefile = "\n".join(_head(root / name) for name in ("GNUmakefile", "Makefile", "makefile"))
    target = next((name for name in ("test", "check") if re.search(rf"^{name} *:(?!=)", makefile, re.MULTILINE)), None)
    return target and f"make {target}"


def _head(path: Path) -> str:
    return next(read_chunks(Path(os.path.realpath(path))), b"").decode("utf-8-sig", errors="replace")
