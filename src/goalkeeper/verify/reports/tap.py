"""Read the Test Anything Protocol out of a stream that may hold several documents, or none, among other output."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

import msgspec

from goalkeeper.kernel.acceptance.report import TestStatus
from goalkeeper.verify.reports.reading import MatchingLines
from goalkeeper.verify.reports.results import MAX_ID_CHARS, MAX_TESTS, MAX_TOTAL_ID_CHARS, RunnerResults, TreePaths

MAX_INDENT = 128
MAX_HEADING_CHARS = 200

_BEGINNING = rb"[ \t]{0,%d}+(?:ok|not ok|1\.\.|TAP version|Bail out!|---|\.\.\.)|# " % MAX_INDENT
_POINT = re.compile(r"(not )?ok(?: +(\d{1,9}))?(?: +(?:- *)?(.*))?$")
_UNDASHED_POINT = re.compile(r"(not )?ok 1(?: (?!- )|$)")
_PLAN = re.compile(r"1\.\.(\d{1,9}) *(?:#.*)?$")
_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(skip|todo|time=)", re.IGNORECASE)
# `node --test` reports a file that crashed, or declared no tests, as a test of that name.
_SCRIPT = re.compile(r"(?:/.*|\S*)\.[cm]?[jt]s$")
_DECIDING_ORDER: tuple[TestStatus, ...] = ("failed", "passed", "skipped")


class Heading(msgspec.Struct, frozen=True):
    """A comment above some points. The number tells apart two with the same text."""

    number: int
    text: str


class TapPoint(msgspec.Struct):
    indent: int
    name: str
    status: TestStatus
    heading: Heading | None = None


class TapDocument:
    def __init__(self, *, versioned: bool = False) -> None:
        self.versioned = versioned
        self.plan: int | None = None
        self.bailed_out = False
        self.points: list[TapPoint] = []
        self.numbered = 0  # top-level points, with a number and without
        self.unnumbered = 0
        self.counts_from_one = True
        self.heading: Heading | None = None
        self.of_assertions = False  # as tape writes it: a comment names each test, and the points are its assertions

    @property
    def is_tap(self) -> bool:
        return self.versioned or self.plan is not None or (self.numbered > 1 and self.counts_from_one)

    @property
    def finished(self) -> bool:
        return not self.bailed_out and self.plan == self.numbered + self.unnumbered

    def drop_unnumbered(self) -> None:
        """Where points have numbers, an earlier "ok" without one was ordinary output."""
        strays = [index for index, point in enumerate(self.points) if point.indent == 0]
        del self.points[: max(strays, default=-1) + 1]
        self.unnumbered = 0

    def add(self, point: TapPoint, number: str | None) -> None:
        """Subtests come before the point that sums them up, and take its name."""
        for child in reversed(self.points):
            if child.indent <= point.indent:
                break
            child.name = f"{point.name} > {child.name}"[:MAX_ID_CHARS]
        self.points.append(point)
        if point.indent == 0 and number:
            self.numbered += 1
            self.counts_from_one &= int(number) == self.numbered
        elif point.indent == 0:
            self.unnumbered += 1

    def results(self) -> list[TapPoint]:
        """An assertion's name may be its error's text, or a stock phrase, so only its test's name holds."""
        if not self.of_assertions:
            return self.points
        tests = []
        for heading, assertions in groupby(self.points, key=lambda point: point.heading):
            statuses = {point.status for point in assertions}
            if heading == self.heading and self.plan is None:
                statuses.add("failed")  # the process ended inside this test
            tests.append(TapPoint(0, heading.text if heading else "", min(statuses, key=_DECIDING_ORDER.index)))
        return tests


class Tap:
    def __init__(self, tree: TreePaths) -> None:
        self._tree = tree
        self._lines = MatchingLines(_BEGINNING)
        self._document = TapDocument()
        self._run: RunnerResults | None = None
        self._point_indent: int | None = None  # of the line before, if that was a point
        self._yaml_indent: int | None = None
        self._held_chars = 0

    def feed(self, chunk: bytes) -> None:
        for line in self._lines.feed(chunk):
            self._read(line.decode(errors="replace").rstrip())

    def runs(self) -> Iterator[RunnerResults]:
        self.feed(b"\n")
        self._begin(TapDocument())
        if self._run:
            yield self._run

    def _read(self, line: str) -> None:
        document = self._document
        if line.startswith("#"):
            number = document.heading.number + 1 if document.heading else 1
            document.heading = Heading(number, line[2 : 2 + MAX_HEADING_CHARS])
            return
        text = line.lstrip()
        indent = len(line) - len(text)
        if self._in_yaml(indent, text):
            return
        self._point_indent = None
        if point := _POINT.match(text):
            if document.versioned and document.heading and document.plan is None and not document.points:
                document.of_assertions = bool(_UNDASHED_POINT.match(line))
            self._read_point(indent, *point.groups())
        elif text.startswith("Bail out!"):
            document.bailed_out = True
        elif line.startswith("TAP version "):
            self._begin(TapDocument(versioned=True))
        elif plan := _PLAN.match(line):
            if document.plan is not None or not self._could_close(int(plan[1])):
                self._begin(TapDocument())
            self._document.plan = int(plan[1])

    def _in_yaml(self, indent: int, text: str) -> bool:
        if self._yaml_indent is not None and indent >= self._yaml_indent:
            if text == "..." and indent == self._yaml_indent:
                self._yaml_indent = None
            return True
        opens = text == "---" and self._point_indent is not None and indent > self._point_indent
        self._yaml_indent = indent if opens else None
        return opens

    def _could_close(self, plan: int) -> bool:
        """Say whether this plan ends the document. It does not if the "ok" lines so far were ordinary output."""
        return self._document.is_tap or plan in (self._document.numbered, len(self._document.points))

    def _read_point(self, indent: int, failed: str | None, number: str | None, description: str | None) -> None:
        document = self._document
        if indent == 0 and not number and (document.numbered or document.finished):
            return  # a stray line, such as the "ok" with which prove closes a script
        if indent == 0 and number == "1" and (document.numbered or document.plan == 0):
            self._begin(TapDocument())
        elif indent == 0 and number == "1":
            document.drop_unnumbered()
        name, status = _describe(description or "", failed=bool(failed))
        self._point_indent = indent
        self._held_chars += min(len(name), MAX_ID_CHARS)
        if len(self._document.points) < MAX_TESTS and self._held_chars < MAX_TOTAL_ID_CHARS:
            name = name[:MAX_ID_CHARS] or f"test {number or ''}".strip()
            self._document.add(TapPoint(indent, name, status, self._document.heading), number)

    def _begin(self, following: TapDocument) -> None:
        document, self._document, self._held_chars = self._document, following, 0
        if not document.is_tap:
            return
        run = self._run = self._run or RunnerResults("tap", self._tree, finished=True)
        run.finished &= document.finished
        for point in document.results():
            failed_as_a_whole = point.status == "failed" and point.indent == 0 and not document.of_assertions
            if failed_as_a_whole and _SCRIPT.match(point.name):
                run.add_unloaded(point.name, "failed")
            else:
                run.add_test(point.name, point.status)


def read_tap(chunks: Iterable[bytes], tree: TreePaths) -> Iterator[RunnerResults]:
    tap = Tap(tree)
    for chunk in chunks:
        tap.feed(chunk)
    return tap.runs()


def _describe(description: str, *, failed: bool) -> tuple[str, TestStatus]:
    directive = _DIRECTIVE.search(description) if "#" in description else None
    name = (description[: directive.start()] if directive else description).strip()
    if "\\" in name:
        name = re.sub(r"\\([#\\])", r"\1", name)
    kind = directive[1].lower() if directive else ""
    if failed:
        return name, "skipped" if kind == "todo" else "failed"
    return name, "skipped" if kind == "skip" else "passed"
