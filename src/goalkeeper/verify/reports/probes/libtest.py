"""Read what Rust's test harness prints."""

from __future__ import annotations

import re
from typing import Iterator

MAX_ENTRIES = 200_000

_COLOUR = re.compile(r"\x1b(?:\[[0-9;]*m|\(B)")
_OPENING = re.compile(r"running (\d{1,9}) tests?$")
_SUMMARY = re.compile(r"test result: \w+\. (\d{1,9}) passed; (\d{1,9}) failed; (\d{1,9}) ignored; (\d{1,9}) measured")
_TEST = re.compile(r"test (\S{1,999}|\S.{0,999}? - .{0,999}?\(line \d{1,9}\))(?: - [a-z ]{1,20})? +\.\.\. ?(.*)")
_DOCTEST = re.compile(r"(.+?) - (.*?) ?\(line (\d{1,9})\)$")


def plain(line: bytes) -> str:
    return _COLOUR.sub("", line.decode(errors="replace")).rstrip()


class Block:
    """From "running 3 tests" to "test result:"."""

    def __init__(self, target: str, size: int) -> None:
        self.target = target
        self.size = size
        self.tests: dict[str, str] = {}
        self.unanswered: set[str] = set()  # with --nocapture, a test's own output comes before its verdict
        self.section = ""  # past the verdicts come the output and the names of the "successes:" and "failures:"
        self.closed = False

    def read(self, text: str) -> None:
        if text in ("failures:", "successes:") and len(self.tests) >= self.size:
            self.section = text
        elif not self.section:
            self._read_verdict(text)
        elif self.section == "failures:" and text.startswith("    ") and text[4:] in self.unanswered:
            self.tests[text[4:]] = "failed"

    def _read_verdict(self, text: str) -> None:
        line = _TEST.match(text) or _TEST.match(text, max(text.rfind("test "), 0))
        if not line:
            return
        name, verdict = line.groups()
        skipped = verdict == "ignored" or verdict.startswith("ignored, ")
        self.tests[name] = "skipped" if skipped else "failed" if verdict == "FAILED" else "passed"
        if not skipped and verdict not in ("ok", "FAILED"):
            self.unanswered.add(name)


class Transcript:
    def __init__(self) -> None:
        self.target = ""
        self._blocks: list[Block] = []
        self._open: list[Block] = []
        self._entries = 0

    @property
    def has_summary(self) -> bool:
        return any(block.closed for block in self._blocks)

    @property
    def finished(self) -> bool:
        return not self._open

    def read(self, text: str) -> None:
        opening, summary = _OPENING.match(text), _SUMMARY.match(text)
        if summary:
            self._close(sum(map(int, summary.groups())))
        elif self._entries > MAX_ENTRIES:
            return
        elif opening:
            self._entries += 1
            self._blocks.append(Block(self.target, int(opening[1])))
            self._open.append(self._blocks[-1])
        elif self._open:
            known = len(self._open[-1].tests)
            self._open[-1].read(text)
            self._entries += len(self._open[-1].tests) - known

    def tests(self) -> Iterator[tuple[str, str]]:
        """Doctests lose their line numbers, which only put those of one item in order."""
        doctests = []
        for block in self._blocks:
            for name, status in block.tests.items():
                doctest = _DOCTEST.match(name)
                if doctest:
                    doctests.append((doctest[1], doctest[2], int(doctest[3]), status))
                elif block.closed or name not in block.unanswered:
                    yield (f"{block.target}::{name}" if block.target else name), status
        for file, item, _, status in sorted(doctests):
            yield (f"{file}::{item} (doc)" if item else f"{file} (doc)"), status

    def _close(self, size: int) -> None:
        """Whatever opened inside the block that closes was printed by one of its tests."""
        block = next((block for block in reversed(self._open[-8:]) if block.size == size), None)
        if block:
            block.closed = True
            self.target = block.target
            while self._open[-1] is not block:
                self._open.pop()
            self._open.pop()
            while self._blocks[-1] is not block:
                self._blocks.pop()
