"""Where in a tree each part of a goal points: by its tests and their imports, its paths, its scope and past gains."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice
from posixpath import basename, dirname
from typing import NamedTuple

import msgspec

from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.drift.measures import is_met
from goalkeeper.kernel.goal import Goal
from goalkeeper.runner.drift.imports import Imports, Reader, stem
from goalkeeper.verify.pins.globs import matcher

FEW_FILES = 30  # a scope or a name that covers more does not say where the work lies
MOST_NAMED_TESTS = 40
MOST_NAMED_PATHS = 50

_TOKEN = re.compile(r"[\w./-]+", re.ASCII)  # any other letter ends it, since some languages leave no spaces
_LIKE_A_PATH = re.compile(r"\w/|\w\.\w|^(README|CHANGELOG)\b")
_NAME_PART = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}|[^\x00-\x7f]+")
_LAYOUT = {"src", "lib", "app", "pkg", "test", "tests", "spec"}


class Scene(NamedTuple):
    """A goal as it stood before a turn, and the tree after it."""

    goal: Goal
    lane: str
    todo: str
    paths: Collection[str]
    tests: Collection[str]  # the pinned ones
    added: Collection[str]  # since the goal began
    read: Reader
    failing: Callable[[Verdict], Collection[str]]  # all the tests, of which a verdict names only a sample


class Bearing(msgspec.Struct):
    requirement: str | None  # none: the owner's todo
    is_open: bool
    owed: set[str] = set()  # files that its failing tests reach, or that it names
    finished: set[str] = set()  # files that only its passing tests reach
    scope: Sequence[str] = ()
    is_sure: bool = False  # enough is known of where its work lies to call other places stray

    def points_to(self, path: str) -> bool:
        return path in self.owed or any(_matching(self.scope, [path]))


def _name_parts(path: str) -> set[str]:
    return {part.lower() for part in _NAME_PART.findall(path)} - _LAYOUT


def _matching(scope: Sequence[str], paths: Iterable[str]) -> Iterable[str]:
    return filter(matcher(scope), paths) if scope else ()


class Compass:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._goal = scene, scene.goal
        self.imports = Imports(scene.paths, scene.read)
        self._tests = {path for path in scene.tests if path in scene.paths}
        self._by_stem: dict[str, set[str]] = defaultdict(set)
        self._by_folder: dict[str, set[str]] = defaultdict(set)
        for path in self._tests:
            self._by_stem[stem(path)].add(path)
            self._by_folder[basename(dirname(path))].add(path)
        verdicts = self._goal.lanes[scene.lane].verdicts
        self._failing: dict[str, set[str]] = {}
        self._proofs: dict[str, set[str]] = {}
        self._located: dict[str, bool] = {}
        self._namesakes: dict[str, set[str]] = {}
        for spec in self._goal.spec.checks:
            check = self._goal.checks[spec.id]
            verdict = verdicts.get(spec.id, check.baseline)
            named = {path for path in self._named(spec.run) if path in self._tests}
            at_first, now = self._failing_files(check.baseline), self._failing_files(verdict)
            self._proofs[spec.id] = (at_first or named) if check.proof else set()
            self._failing[spec.id] = set() if verdict.passed else now or named or self._tests
            self._located[spec.id] = verdict.passed or (bool(now or named) and not spec.hidden)
        # All at once, and the failing tests first, since each read starts a process and the reads are limited.
        for seeds in (self._failing, self._proofs):
            self._reach(path for paths in seeds.values() for path in paths)

    def bearings(self) -> list[Bearing]:
        goal, found = self._goal, []
        for each in goal.spec.all_requirements:
            found.append(self._bearing(each.id, each.text, each.checks, not is_met(goal, each, self._scene.lane)))
        todo = goal.root_of(self._scene.todo)
        if todo.origin == "owner" or todo.is_from_outside:  # the owner asked for it, whatever it serves
            served = (name for each in goal.spec.all_requirements if each.id in todo.serves for name in each.checks)
            found.append(self._bearing(None, todo.title, todo.checks or tuple(served), True, todo.scope))
        return found

    def pointed_to_by_the_objective(self) -> set[str]:
        spec = self._goal.spec
        scoped = set(islice(_matching(spec.scope, self._scene.paths), FEW_FILES + 1))
        named = self._named(spec.objective) if spec.requirements else set()
        return named | (scoped if len(scoped) <= FEW_FILES else set())

    def _bearing(
        self, requirement: str | None, text: str, checks: Iterable[str], is_open: bool, scope: Sequence[str] = ()
    ) -> Bearing:
        checks = [name for name in checks if name in self._failing]
        tests = {path for name in checks for path in self._failing[name]}
        named = self._named(text)
        ground = self._goal.drift.ground.items()
        learned = {path for path, each in ground if requirement in each.requirements or not each.requirements}
        finished = self._reach(path for name in checks for path in self._proofs[name])
        if not is_open:
            return Bearing(requirement, False, finished=finished | named | learned)
        owed = self._reach(tests) | self.imports.reach(named - finished) | learned
        traced = bool(tests) and all(map(self._located.get, checks)) and all(map(self._leads_to_source, tests))
        return Bearing(requirement, True, owed, finished - owed, scope, traced or bool(named or scope))

    def _leads_to_source(self, test: str) -> bool:
        return self.imports.has_read(test) and bool(self._reach([test]) - self._tests)

    def _reach(self, tests: Iterable[str]) -> set[str]:
        return self.imports.reach(path for test in sorted(tests) for path in (test, *self._named_like(test)))

    def _named_like(self, test: str) -> set[str]:
        """`test_billing.py` is about `billing/` and `billing_rules.py`, whether or not it imports them."""
        if test not in self._namesakes and len(self._namesakes) < MOST_NAMED_TESTS:
            parts = _name_parts(stem(test))
            longest = max(parts, key=len, default="\0")
            others = (path for path in self._scene.paths if longest in path and path not in self._tests)
            found = set(islice((path for path in others if parts <= _name_parts(path)), FEW_FILES + 1))
            self._namesakes[test] = found if len(found) <= FEW_FILES else set()
        return self._namesakes.get(test, set())

    def _failing_files(self, verdict: Verdict) -> set[str]:
        """Found from the tests' names. None, if one of them names no file."""
        names = verdict.failing if verdict.tests.failed <= len(verdict.failing) else self._scene.failing(verdict)
        found: set[str] = set()
        for name in {name.partition("::")[0] for name in names}:
            words = re.findall(r"[\w-]+", name)
            files = {name} & self._tests
            for index in (self._by_stem, self._by_folder):  # Go names a test by its package
                files = files or next((index[word] for word in reversed(words) if word in index), set())
            if not files:
                return set()
            found |= files
        return found

    def _named(self, text: str) -> set[str]:
        """The files that a text names, itself or by their folder."""
        found = set() if text.isascii() else {path for path in self._scene.paths if not path.isascii() and path in text}
        for token in islice(filter(_LIKE_A_PATH.search, dict.fromkeys(_TOKEN.findall(text))), MOST_NAMED_PATHS):
            name = token.removeprefix("./").rstrip("./")
            if name in self._scene.paths:
                found.add(name)
            elif "/" in token and (inside := [path for path in self._scene.paths if path.startswith(f"{name}/")]):
                found.update(inside)
            else:
                found.update(self.imports.named(name))
        return found
