"""Finds the tests, checks and todos that a clause names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from goalkeeper.verify.summaries.facts import Facts
from goalkeeper.verify.summaries.idioms import plain
from goalkeeper.verify.summaries.prose import Clause, items, title
from goalkeeper.verify.summaries.words import FILLER, PASS, vocabulary

_SEPARATOR = re.compile(r"::|[./]")
_LIKE_CODE = re.compile(r"[_\d./:-]|[a-z][A-Z]")
_RUNNING = vocabulary(
    "that checked confirmed verified ran run runs running reran npm make came comes back went goes turned stays remains"
) | {"fixed"}
_OBLIQUE = vocabulary("in of for from to by on at than like versus vs about against around into via under using after")
_SET_ASIDE = vocabulary("skipped skipping deselected excluded disabled ignoring xfailed")
_CONTENT = vocabulary("checks asserts verifies expects ensures 's")  # "test_a checks that a token passes"
_MEMBERS = vocabulary("tests cases everything all test both case specs")
_GLUE = FILLER | vocabulary(", : → marked status")


def is_named(
    name: str, subject: Sequence[str], clause: Clause, kinds: frozenset[str], verdicts: frozenset[str]
) -> bool:
    """Whether the verdict is about `name`. An ordinary word counts only beside its kind, as code, or on its own."""
    words = [token.lower() for token in subject]
    wanted = name.lower()
    if wanted not in words:
        return False
    padded = ["", "", *words, ""]
    for at, word in enumerate(padded):
        if word != wanted:
            continue
        before = padded[at - 2] if padded[at - 1] == ":" else padded[at - 1]
        if padded[at + 1] in kinds and wanted not in FILLER:
            return True
        if before in kinds and (wanted not in FILLER or padded[at + 1] in _GLUE | verdicts | {""}):
            return True
    if name in clause.code or (_LIKE_CODE.search(name) and not name.isdigit()):
        return True
    # "Lint passes" can only be the check, but "the docs are done" need not be the todo.
    if "check" in kinds and wanted not in FILLER:
        parts = items(words) + items(words[words.index(":") :] if ":" in words else [])
        return any(set(part) - verdicts - _GLUE - _RUNNING == {wanted} for part in parts)
    return False


def governed(subject: Sequence[str]) -> list[str]:
    """The tokens that a verdict can be about, which leaves out "the helper of test_a" and "passes, like test_b"."""
    kept: list[str] = []
    for item in items(subject):
        words = [token.lower() for token in item]
        if not _SET_ASIDE.isdisjoint(words):  # all that was named so far
            kept = []
            continue
        is_aside = False
        for at, word in enumerate(words):
            if word in _CONTENT and at and _LIKE_CODE.search(item[at - 1]):
                kept = kept[:-1]
                break
            if word in _OBLIQUE:
                is_aside = not (at and word in ("in", "of", "from", "under") and words[at - 1] in _MEMBERS)
            elif word in ("that", ":", "makes", "made"):
                is_aside = False
            if not is_aside or word in PASS:
                kept.append(item[at])
        kept.append(",")
    return kept


class FailingTests:
    """Looks up failing tests by the short names that people use for them."""

    def __init__(self, facts: Facts, clauses: Sequence[Clause]) -> None:
        self._vocabulary = {word for clause in clauses for word in title(" ".join(clause.words)).split("_")}
        self._facts = facts
        self._seen: dict[str, str | None] = {}

    def named_in(self, subject: Sequence[str], *, groups: bool) -> Iterator[tuple[str, str]]:
        """Pairs of a name and a test that fails under it. `groups` admits the names of files and classes."""
        names = [token for token in subject if _LIKE_CODE.search(token) and not token.isdigit()]
        names += [topic.lower() for topic, noun in pairwise(subject) if noun in ("tests", "suite", "specs")]
        tests = [name for name in names if self._is_test(name)]
        for name in tests or (names if groups else []):
            if test := self._failing_under(name, is_test=bool(tests)):
                yield name, test
        if not self._titles:
            return
        titles = [title(token) or "," for token in subject if token != ">"]
        for start in range(len(titles)):
            for end in range(start + 1, min(start + 16, len(titles)) + 1):
                name = "_".join(titles[start:end])
                test = self._titles.get(name)
                if test and "_" in name and name not in self._passing_titles:
                    yield f'"{name.replace("_", " ")}"', test

    def _is_test(self, name: str) -> bool:
        leaf = _leaf(name)
        return leaf in self._failing or (leaf.lower().startswith("test") and "::" in name and leaf[0] == "t")

    def _failing_under(self, name: str, *, is_test: bool) -> str | None:
        if name not in self._seen:
            self._seen[name] = self._test_called(name) if is_test else self._group_called(name)
        return self._seen[name]

    def _group_called(self, name: str) -> str | None:
        test = self._groups.get(name)
        if test is None and name.endswith(".py"):  # unittest's ids have no folders
            test = self._groups.get(name.rpartition("/")[2])
            return None if test is None or "::" in test else test
        return test

    def _test_called(self, name: str) -> str | None:
        test = next((test for test in self._failing.get(_leaf(name), ()) if _is_called(test, name)), None)
        if test is None:
            return None
        # A namesake in another file passes, so the claim may be about that one.
        namesakes = (other for other in self._passing.get(_leaf(name), ()) if _is_called(other, name))
        return None if any(_bare(other) != _bare(test) for other in namesakes) else test

    @cached_property
    def _failing(self) -> dict[str, list[str]]:
        return _by_leaf(self._facts.failing_tests)

    @cached_property
    def _passing(self) -> dict[str, list[str]]:
        return _by_leaf(self._facts.passing_tests)

    @cached_property
    def _groups(self) -> dict[str, str]:
        groups: dict[str, str] = {}
        for test in self._facts.failing_tests:
            path, *classes = re.split("::| > ", _bare(test))
            if classes:
                file = path.rpartition("/")[2]
                names = [path, file, file.removesuffix(".py"), *classes[:-1], "::".join([path, *classes[:-1]])]
            else:
                names = [path.rpartition(".")[0], *path.split(".")[:-1], path.split(".")[0] + ".py"]
            module = path.rpartition("/")[2 if classes else 0] or path
            names.append(module.partition(".")[0].removeprefix("test_"))  # as in "the parser tests"
            groups.update(dict.fromkeys(names, test))
        return groups

    @cached_property
    def _titles(self) -> dict[str, str]:
        return _by_title(self._facts.failing_tests, self._vocabulary)

    @cached_property
    def _passing_titles(self) -> dict[str, str]:
        return _by_title(self._facts.passing_tests, self._vocabulary)


def _bare(test: str) -> str:
    return test.partition("[")[0]


def _leaf(test: str) -> str:
    return _bare(test).rpartition(":")[2].rpartition("/")[2].rpartition(".")[2]


def _is_called(test: str, name: str) -> bool:
    if "[" in name and test.partition("[")[2] != name.partition("[")[2]:
        return False
    return set(_SEPARATOR.split(_bare(name))) <= set(_SEPARATOR.split(_bare(test)))


def _by_leaf(tests: Iterable[str]) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for test in tests:
        index.setdefault(_leaf(test), []).append(test)
    return index


def _by_title(tests: Iterable[str], used_words: set[str]) -> dict[str, str]:
    """Tests that are named in words, by their own title and with their suite's."""
    index: dict[str, str] = {}
    for test in tests:
        last_word = test.rpartition(" ")[2].lower()
        if " " in test and (last_word in used_words or not last_word.isalnum()) and " " in _bare(test):
            index[title(plain(test))] = index[title(plain(test.rpartition(" > ")[2]))] = test
    return index
