"""The projects, and the changes that were chosen from them."""

import csv
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

HERE = Path(__file__).parent
CHOSEN = HERE / "changes.csv"

Language = Literal["Python", "JavaScript", "Go", "Rust"]
# What the drafted tests do on the old release. They are `unusable` if there are none, or if they fail on the new one.
Beforehand = Literal["fail", "pass", "unusable"]

_TEST_MODULE = {
    "Python": r"(^|/)(test[^/]*|[^/]*_test)\.py$",
    "JavaScript": r"^test[^/]*\.js$|\.(test|spec)\.js$|^(tests?|spec)/[^/]*\.js$",
    "Go": r"_test\.go$",
    "Rust": r"^tests/[^/]*\.rs$",
}
_TEST_FOLDER = r"(^|/)(tests?|spec|testdata)/"
_SOURCE = r"^(?!docs?/|_?examples?/|bench|scripts/|dist/|setup\.py$|.*\.config\.js$).*\.(py|js|go|rs)$"


class Project(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    language: Language
    check: str
    first: str = ""  # the range of releases to choose from; Debian's are those of its suites
    last: str = ""
    tools: tuple[str, ...] = ()  # npm packages that its suite needs

    def is_test_module(self, path: str) -> bool:
        return bool(re.search(_TEST_MODULE[self.language], path))

    def is_test(self, path: str) -> bool:
        return self.is_test_module(path) or bool(re.search(_TEST_FOLDER, path))

    def is_source(self, path: str) -> bool:
        return bool(re.search(_SOURCE, path)) and not self.is_test(path)


class Change(NamedTuple):
    project: Project
    old: str
    new: str
    beforehand: Beforehand

    def __str__(self) -> str:
        return f"{self.project.name} {self.old} {self.new}"


def projects() -> dict[str, Project]:
    tables = tomllib.loads((HERE / "projects.toml").read_text())
    return {name: msgspec.convert({"name": name, **keys}, Project) for name, keys in tables.items()}


def changes() -> list[Change]:
    known = projects()
    with CHOSEN.open() as file:
        return [Change(**row | {"project": known[row["project"]]}) for row in csv.DictReader(file)]


def record(chosen: Iterable[Change]) -> None:
    order = list(projects())
    rows = [(each.project.name, *each[1:]) for each in sorted(chosen, key=lambda each: order.index(each.project.name))]
    with CHOSEN.open("w") as file:
        csv.writer(file, lineterminator="\n").writerows([Change._fields, *rows])
