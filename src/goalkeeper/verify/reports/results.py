"""The results of one run of one test runner, as they are being read, and how several become a report."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from goalkeeper.kernel.acceptance.report import Report, TestStatus

MAX_TESTS = 200_000
MAX_RUNNING = 100
MAX_ID_CHARS = 1000
MAX_TOTAL_ID_CHARS = 20_000_000

_BEST_TO_WORST: tuple[TestStatus, ...] = ("passed", "skipped", "dodged", "failed")


class TreePaths:
    """The tree that a check runs in, under each of the paths by which it is known."""

    def __init__(self, root: Path, seen_as: Path) -> None:
        self.root = root
        aliases = {spell(path) for path in (root, seen_as) for spell in (os.path.abspath, os.path.realpath)}
        aliases |= {os.fsencode(each).decode("ascii", "surrogateescape") for each in aliases}  # as in the C locale
        longest_first = "|".join(map(re.escape, sorted(aliases, key=len, reverse=True)))
        self._prefix = re.compile(rf"(?<![\w./-])(?:{longest_first})(?:/|$)")
        self._common_folder = os.path.commonpath(list(aliases))  # far quicker to look for

    def relative(self, text: str) -> str:
        """The text with every path in the tree made relative, so that an id holds from folder to folder."""
        return self._prefix.sub("", text) if self._common_folder in text else text

    def file(self, path: str) -> str:
        """Give the path relative to the tree for a file inside it, and absolute for any other."""
        return (self.relative(os.path.normpath(path)) or ".") if path else ""


class RunnerResults:
    def __init__(self, runner: str, tree: TreePaths, *, finished: bool = False) -> None:
        self.runner = runner
        self._tree = tree
        self.tests: dict[str, TestStatus] = {}
        self.unloaded: dict[str, TestStatus] = {}
        self.running: dict[str, None] = {}  # in the order in which they began
        self.finished = finished
        self.exhaustive = True
        self._repeats: dict[str, int] = {}
        self._id_chars = 0

    def add_test(self, name: str, status: TestStatus) -> str | None:
        """Record a test, and return the id that it got, or None if there is no room for it."""
        return self._add(self._id_of(name), status)

    def begin(self, name: str) -> None:
        if len(self.running) < MAX_RUNNING:
            self.running[self._id_of(name)] = None

    def end(self, name: str) -> None:
        self.running.pop(self._id_of(name), None)

    def _id_of(self, name: str) -> str:
        return _printable(self._tree.relative(name))

    def absorb(self, other: "RunnerResults") -> None:
        self.finished &= other.finished
        self.running |= {} if other.finished else other.running
        self.exhaustive &= other.finished and other.exhaustive
        for name, status in other.tests.items():
            self._add(name, status)
        for name, status in other.unloaded.items():
            self.add_unloaded(name, status)

    def _add(self, name: str, status: TestStatus) -> str | None:
        test_id = name
        if not self._make_room(name):
            return None
        while test_id in self.tests:
            self._repeats[name] = self._repeats.get(name, 1) + 1
            test_id = f"{name} #{self._repeats[name]}"
        self.tests[test_id] = status
        return test_id

    def worsen(self, test_id: str, status: TestStatus) -> None:
        self.tests[test_id] = _worst(self.tests[test_id], status)

    def add_unloaded(self, name: str, status: TestStatus) -> None:
        name = self._id_of(name)
        if self._make_room(name):
            self.unloaded[name] = _worst(self.unloaded.get(name, status), status)

    def _make_room(self, name: str) -> bool:
        self._id_chars += len(name)
        fits = len(self.tests) + len(self.unloaded) < MAX_TESTS and self._id_chars <= MAX_TOTAL_ID_CHARS
        self.exhaustive = self.exhaustive and fits
        return fits


def combine(runs: Iterable[RunnerResults], tree: TreePaths) -> Report | None:
    total = RunnerResults("", tree, finished=True)
    runners = set()
    for run in runs:
        runners.add(run.runner)
        total.absorb(run)
    if not runners:
        return None
    runner = "+".join(sorted(runners))
    return Report(runner, total.tests, total.unloaded, total.finished, total.exhaustive, tuple(total.running))


def _worst(one: TestStatus, other: TestStatus) -> TestStatus:
    return max(one, other, key=_BEST_TO_WORST.index)


def _printable(name: str) -> str:
    return name.encode(errors="backslashreplace").decode().replace("\n", "\\n").replace("\0", "\\0")[:MAX_ID_CHARS]
