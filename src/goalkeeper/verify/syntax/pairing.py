"""Pairing the tests and helpers from before an edit with those after it, wherever they have moved."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from posixpath import basename, dirname
from typing import Literal, NamedTuple, TypeVar

from goalkeeper.verify.syntax.languages import language_of
from goalkeeper.verify.syntax.outline import Test, describe_tests, qualified
from goalkeeper.verify.syntax.scopes import Outline, Scope, Unit
from goalkeeper.workspace.disk import parents

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class Difference(NamedTuple):
    kind: Literal["gone", "changed", "renamed", "helper", "file"]
    path: str
    name: str
    old: str
    new: str
    test: Test | None


def compare_outlines(before: dict[str, Outline], after: dict[str, Outline]) -> list[Difference]:
    """Give the tests that are gone, changed or renamed, and then the changed helpers that they use."""
    return _Comparison(_Side(before), _Side(after)).differences()


def family_of(path: str) -> tuple[str, str]:
    return "conftest" if basename(path) == "conftest.py" else language_of(path), dirname(path)


def families_around(path: str) -> list[tuple[str, str]]:
    """Give the families whose names this file sees: each conftest.py above it, or else its own package."""
    if language_of(path) != "python":
        return [family_of(path)]
    return [("conftest", folder) for folder in (*parents(path), "")]


class _Side:
    """The files before the edit, or after it."""

    def __init__(self, outlines: dict[str, Outline]) -> None:
        self.outlines = outlines
        self.tests = [test for outline in outlines.values() for test in outline.tests]
        self.scopes = [scope for outline in outlines.values() for scope in outline.scopes]
        self.shared: dict[tuple[str, str], Scope] = {}  # what a Go package or a conftest.py gives to other files
        self.chain = cache(Scope.chain)
        for path, outline in outlines.items():
            if (family := family_of(path))[0] in ("go", "conftest"):
                shared = self.shared.setdefault(family, Scope(path))
                for name, units in outline.top.names.items():
                    shared.names.setdefault(name, []).extend(unit for unit in units if _is_shared(unit))
                shared.unnamed += (unit for unit in outline.top.unnamed if family[0] != "go" or unit.role == "loose")

    def around(self, path: str) -> list[Scope]:
        return [self.shared[family] for family in families_around(path) if family in self.shared]

    def unnamed(self, scopes: Iterable[Scope]) -> list[Unit]:
        """Go's `init` and `TestMain` belong to the package, whichever file holds them."""
        return [
            unit for scope in scopes for unit in scope.unnamed if unit.role != "loose" or not scope.path.endswith(".go")
        ]

    def resolve(self, name: str, scope: Scope) -> list[Unit]:
        """Every definition that the name may mean. An attribute can only mean a member of a class."""
        chain = self.chain(scope)
        if name.startswith("."):
            return [unit for each in chain if each.titles for unit in each.names.get(name[1:], ())]
        found = [unit for each in chain for unit in each.names.get(name, ())]
        if found and (found[0].role == "import" or not scope.path.endswith(".go")):
            return found
        return next(filter(None, (each.names.get(name) for each in self.around(scope.path))), [])


def _is_shared(unit: Unit) -> bool:
    if unit.scope.path.endswith(".go"):
        return unit.role != "import"
    return any(name.endswith("fixture") for name in unit.code.uses)


class _Comparison:
    def __init__(self, old: _Side, new: _Side) -> None:
        self._old, self._new = old, new
        self._helpers: dict[tuple[str, str], Difference] = {}
        self._seen: set[Hashable] = set()
        self._scope_pairs: deque[tuple[Scope, Scope]] = deque()
        self._unit_pairs: deque[tuple[Unit, Unit]] = deque()
        self._old_paired: set[Scope] = set()
        self._new_paired: set[Scope] = set()

    def differences(self) -> list[Difference]:
        described = {unit: test for each in self._old.outlines.values() for unit, test in describe_tests(each).items()}
        found = []
        for kind, was, now in self._pair_tests():
            if now:
                self._unit_pairs.append((was, now))
                self._scope_pairs.append((was.scope, now.scope))
            if kind:
                test = described[was]
                found.append(Difference(kind, test.path, test.qualified_name, was.text, now.text if now else "", test))
        self._pair_scopes()
        self._drain()
        self._compare_unpaired()
        self._report_new_effects()
        self._drain()
        order = ("gone", "changed", "renamed")
        return [*sorted(found, key=lambda each: (order.index(each.kind), each.path)), *self._helpers.values()]

    def _pair_tests(self) -> Iterator[tuple[Literal["gone", "changed", "renamed"] | None, Unit, Unit | None]]:
        """Pair old tests with new ones, from the surest match to the least sure. A new test stands for one at most."""
        rounds: list[tuple[Literal["changed", "renamed"] | None, Callable[[Unit], Hashable]]] = [
            (None, lambda test: (_place(test), test.code.digest)),
            ("changed", _place),  # before moves, so that a copy elsewhere does not excuse an edit here
            (None, lambda test: (test.scope.titles, test.name, test.code.digest)),
            (None, lambda test: (test.name, test.code.digest)),
            ("renamed", lambda test: (test.scope.path, test.scope.titles, test.code.digest)),
            ("renamed", lambda test: test.code.digest),
            ("changed", lambda test: (test.scope.titles, test.name, language_of(test.scope.path))),
            ("changed", lambda test: (test.scope.path, test.name)),
        ]
        waiting, free = self._old.tests, dict.fromkeys(self._new.tests)
        pairs = []
        for kind, key in rounds:
            candidates, unmatched = _grouped(reversed(free), key), []
            for test in waiting:
                if same := candidates.get(key(test)):
                    del free[match := same.pop()]
                    pairs.append((kind, test, match))
                else:
                    unmatched.append(test)
            waiting = unmatched
        # In Python a second definition replaces the first.
        seconds = {_place(test): test for test in free if test.scope.path.endswith(".py")}
        for kind, was, now in pairs:
            yield ("changed", was, seconds[_place(now)]) if _place(now) in seconds else (kind, was, now)
        yield from (("gone", test, None) for test in waiting)

    def _pair_scopes(self) -> None:
        """Pair the scopes that stayed where they were. Where two share a title, only their tests tell them apart."""
        old, new = (
            _grouped(side.scopes, lambda scope: (scope.path, scope.titles, scope.is_named))
            for side in (self._old, self._new)
        )
        for key, scopes in old.items():
            if scopes[0].is_named and len(scopes) == len(new.get(key, ())) == 1:
                self._scope_pairs.append((scopes[0], new[key][0]))
        for family in sorted({*self._old.shared, *self._new.shared}):
            was, now = (side.shared.get(family) for side in (self._old, self._new))
            self._compare_unnamed(was.unnamed if was else [], now.unnamed if now else [])

    def _drain(self) -> None:
        while self._scope_pairs or self._unit_pairs:
            if self._scope_pairs and self._is_new(scopes := self._scope_pairs.popleft()):
                self._compare_scopes(*scopes)
            if self._unit_pairs and self._is_new(units := self._unit_pairs.popleft()):
                was, now = units
                for name in sorted(was.code.uses & now.code.uses):
                    self._compare_name(name, was.scope, now.scope, is_local=name in was.code.declares)

    def _is_new(self, key: Hashable) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _compare_name(self, name: str, was: Scope, now: Scope, *, is_local: bool = False) -> None:
        if not self._is_new((name, was, now, is_local)):
            return
        old, new = self._old.resolve(name, was), self._new.resolve(name, now)
        if old or not is_local:
            self._compare_definitions(old, new)

    def _compare_definitions(self, old: Sequence[Unit], new: Sequence[Unit]) -> None:
        """A test that another test calls is reported as a test, if at all."""
        if old and all(unit.role == "test" for unit in [*old, *new]):
            return
        if _digests(old) != _digests(new):
            self._report(old, new)
        by_digest = _grouped(reversed(new), lambda unit: unit.code.digest)
        for was in old if new else ():
            now = same.pop() if (same := by_digest.get(was.code.digest)) else new[-1]
            self._unit_pairs.append((was, now))
            if was.inner and now.inner and self._is_new(("members", was.inner, now.inner)):
                self._scope_pairs.append((was.inner, now.inner))
                self._compare_members(was.inner, now.inner, every=False)

    def _compare_scopes(self, was: Scope, now: Scope) -> None:
        self._old_paired.update(old := self._old.chain(was))
        self._new_paired.update(new := self._new.chain(now))
        if len(old) == len(new):
            self._scope_pairs += zip(old[1:], new[1:], strict=True)
            old, new = [was], [now]
        self._compare_unnamed(self._old.unnamed(reversed(old)), self._new.unnamed(reversed(new)))
        if dirname(was.path) != dirname(now.path):
            outer = [
                [unit for each in side.around(scope.path) for unit in each.unnamed]
                for side, scope in ((self._old, was), (self._new, now))
            ]
            self._compare_unnamed(*outer)
        if (was.path, was.titles) == (now.path, now.titles) or was.bases or was.has_unseen_base:
            self._compare_members(was, now, every=bool(was.has_unseen_base or any(base.tests for base in was.bases)))

    def _compare_members(self, was: Scope, now: Scope, *, every: bool) -> None:
        """Compare the helpers that no test at hand names. Other files may, and so may tests that a class inherits."""
        outline = self._old.outlines[was.path]
        serves_others = not outline.tests or basename(was.path) == "conftest.py"
        for name, old in was.names.items():
            new = now.names.get(name, [])
            if old[0].role == "import":
                brings_tests = name.lower().startswith("test") and was.path.endswith(".py") and name not in outline.uses
                # Rust's code uses a trait without naming it.
                if (new and (serves_others or was.path.endswith(".rs"))) or brings_tests:
                    self._compare_definitions(old, new)
            elif old[0].role not in ("suite", "test") and (new or every or serves_others):
                self._compare_definitions(old, new if was.titles else self._new.resolve(name, now))
        for name, new in now.names.items() if every else ():
            is_inherited = any(name in base.names or f".{name}" in outline.uses for base in was.bases)
            if name not in was.names and (is_inherited or (was.has_unseen_base and new[0].role != "test")):
                self._report([], new)

    def _compare_unnamed(self, old: Sequence[Unit], new: Sequence[Unit]) -> None:
        olds, news = (_grouped(units, lambda unit: unit.code.digest) for units in (old, new))
        lost = [unit for digest, units in olds.items() for unit in units[len(news.get(digest, ())) :]]
        gained = [unit for digest, units in news.items() for unit in units[len(olds.get(digest, ())) :]]
        if not lost and not gained:  # statements act in order, while hooks are sorted by their runner
            steps = ([unit for unit in units if unit.role == "loose"] for units in (old, new))
            swapped = [pair for pair in zip(*steps, strict=False) if pair[0].code.digest != pair[1].code.digest]
            if swapped and not swapped[0][0].scope.path.endswith(".go"):
                self._report(*zip(*swapped, strict=True))
        losses, gains = (_grouped(units, lambda unit: unit.name) for units in (lost, gained))
        for name in {**losses, **gains}:
            self._report(losses.get(name, []), gains.get(name, []))
        self._unit_pairs += (pair for digest in olds for pair in zip(olds[digest], news.get(digest, ()), strict=False))

    def _compare_unpaired(self) -> None:
        """Require that whatever generates tests which cannot be listed is still there."""
        free = _grouped((unit for scope in self._new.scopes for unit in scope.generators), _generator_key)
        kept = Counter(_generator_key(unit) for scope in self._old.scopes for unit in scope.generators)
        added = _grouped(
            (units[0] for key, units in free.items() if key not in kept), lambda unit: (unit.scope.path, unit.name)
        )
        for unit in (unit for scope in self._old.scopes for unit in scope.generators):
            if same := free.get(_generator_key(unit)):
                self._unit_pairs.append((unit, match := same.pop(0)))
                self._scope_pairs.append((unit.scope, match.scope))
            elif unit.scope.path in self._new.outlines or not unit.name.startswith("if __name__"):
                self._report([unit], added.get((unit.scope.path, unit.name), []))
        moved = _grouped(
            (scope for scope in self._new.scopes if scope not in self._new_paired), lambda scope: scope.titles
        )
        for scope in self._old.scopes:
            if scope not in self._old_paired and (scope.has_unseen_base or any(base.tests for base in scope.bases)):
                if same_title := moved.get(scope.titles):
                    self._compare_scopes(scope, same_title.pop(0))
                elif not scope.tests or scope.bases:
                    self._report([Unit("suite", "", scope.text, scope.unnamed[0].code, scope)], [])

    def _report_new_effects(self) -> None:
        """Report new code that reaches beyond itself. A constant that nothing uses is there for what its calls do."""
        old, new = ([unit for scope in side.scopes for unit in _units(scope)] for side in (self._old, self._new))
        known = set(_digests(old))
        used = Counter(name.lstrip(".") for unit in new for name in unit.code.uses)
        for unit in new:
            is_for_others = unit.name.startswith("exports.") or unit.text.startswith("export ") or unit.scope.titles
            if unit.calls and unit.code.digest not in known and used[unit.name] <= 1 and not is_for_others:
                self._report([], [unit])
        for scope in self._new.scopes:
            if scope not in self._new_paired and not scope.path.endswith(".go"):
                # JavaScript's runners keep files apart, except that mocha's `.only` reaches them all.
                is_apart = language_of(scope.path) == "javascript" and scope.path not in self._old.outlines
                for unit in scope.unnamed:
                    if unit.role == "loose" and (not is_apart or unit.name == "only"):
                        self._report([], [unit])

    def _report(self, old: Sequence[Unit], new: Sequence[Unit]) -> None:
        first = (old or new)[0]
        path, name = first.scope.path, qualified(first.scope.path, first.scope.titles, first.name)
        kept = set(_digests(old)) & set(_digests(new))
        if len(kept) > 1 and set(_digests(old)) != set(_digests(new)):  # such as one method of many on a Go type
            old, new = ([unit for unit in units if unit.code.digest not in kept] for units in (old, new))
        was, now = ("\n\n".join(dict.fromkeys(unit.text for unit in units)) for units in (old, new))
        if earlier := self._helpers.get((path, name)):
            was, now = _merged(earlier.old, was), _merged(earlier.new, now)
        self._helpers[path, name] = Difference("helper", path, name, was, now, None)


def _units(scope: Scope) -> Iterable[Unit]:
    named = (unit for units in scope.names.values() for unit in units)
    return dict.fromkeys([*scope.tests, *scope.unnamed, *scope.generators, *named])


def _merged(earlier: str, later: str) -> str:
    return earlier if later in earlier else f"{earlier}\n\n{later}".strip()


def _place(test: Unit) -> Hashable:
    return test.scope.path, test.scope.titles, test.name


def _generator_key(unit: Unit) -> Hashable:
    """A module's declaration or a script's last lines mean something else in another file."""
    return unit.code.digest, unit.scope.path if unit.name in unit.scope.names or unit.scope.path.endswith(".py") else ""


def _digests(units: Iterable[Unit]) -> list[bytes]:
    return [unit.code.digest for unit in units]


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
