"""The commands that may run a folder's tests, best first."""

import re
import shlex
from collections.abc import Iterator

from goalkeeper.verify.finding import javascript, python
from goalkeeper.verify.finding.folder import Folder
from goalkeeper.verify.finding.watching import watchers
from goalkeeper.verify.pins import makefile

_GRADLE = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_MANIFESTS = ("Cargo.toml", "go.mod", "go.work", "package.json", "pom.xml", *_GRADLE, *python.MANIFESTS)


def commands_for_tests(start: Folder) -> list[str]:
    """Give the test commands of the nearest package that has any, as they run from the root. None of them watches."""
    for folder in start.upwards():
        is_a_package = not folder.name or folder.has(*_MANIFESTS, *makefile.NAMES)
        if is_a_package and (found := [each for each in _commands_in(folder) if not watchers(each, folder)]):
            return [folder.command(each) for each in dict.fromkeys(found)]
    return []


def _commands_in(folder: Folder) -> Iterator[str]:
    """A language's own runner comes before `make test`, which often also lints, and may not name each test."""
    if folder.has("Cargo.toml"):
        yield "cargo test --workspace" if "[workspace]" in folder.text("Cargo.toml") else "cargo test"
    yield from _go(folder)
    if folder.has(*python.MANIFESTS):
        yield from python.commands(folder)
    yield from javascript.commands(folder)
    if folder.has("pom.xml"):
        yield f"{_wrapper(folder, 'mvnw') or 'mvn'} -B test"
    if folder.has(*_GRADLE):  # without `cleanTest`, tests that are up to date are not run and leave no report
        yield f"{_wrapper(folder, 'gradlew') or 'gradle'} --no-daemon cleanTest test"
    if not folder.has(*python.MANIFESTS):  # a stray script does not make it a Python project
        yield from python.commands(folder)
    rules = "\n".join(map(folder.text, makefile.NAMES))
    yield from [f"make {name}" for name in ("test", "tests", "check") if makefile.recipe_lines(rules, [name])][:1]


def _go(folder: Folder) -> Iterator[str]:
    if folder.has("go.mod"):
        yield "go test ./..."
    elif used := re.findall(r"^\s*(?:use\s+)?(\./[^\s)]+)\s*(?://.*)?$", folder.text("go.work"), re.MULTILINE):
        yield shlex.join(["go", "test", *(f"{module.rstrip('/')}/..." for module in used)])


def _wrapper(folder: Folder, name: str) -> str | None:
    path = folder.nearest(name)
    return f"./{name}" if path == name else path
