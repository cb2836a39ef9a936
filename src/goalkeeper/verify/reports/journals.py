"""Read what the probes wrote down inside the check."""

import json
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Literal

import msgspec

from goalkeeper.kernel.acceptance.report import TestStatus
from goalkeeper.verify.reports.channel import Channel
from goalkeeper.verify.reports.probes.journal import seal
from goalkeeper.verify.reports.reading import MatchingLines, read_chunks
from goalkeeper.verify.reports.results import RunnerResults, TreePaths
from goalkeeper.verify.reports.tap import read_tap

MAX_JOURNALS = 10_000
RUNNERS = ("pytest", "unittest", "jest", "vitest", "playwright", "go", "cargo")

# A word of a path that marks test code: tests/, conftest.py, parser_test.py, testutils.py, testing/, pytest_db/.
_TEST_CODE = re.compile(r"(?:^|[/_.-])(?:(?:conf|py|unit)?test|fixtures?\b)", re.IGNORECASE)


class Record(msgspec.Struct, frozen=True):
    event: Literal["begin", "test", "unloaded", "end", "stop"]
    name: str = ""
    file: str = ""
    status: Literal["passed", "failed", "skipped"] = "failed"
    key: str = ""
    raised_in: str = ""


class Journals:
    def __init__(self, folder: Path, channel: Channel, tree: TreePaths) -> None:
        self._channel = channel
        self._folder = folder
        self._tree = tree

    def runs(self) -> Iterator[RunnerResults]:
        for file, (runner, key) in sorted(self._channel.journals.items()):  # named by the time they began
            if runner in RUNNERS:
                numbers: set[int] = set()
                run = self._read(RunnerResults(runner, self._tree), _records(self._folder / file, key, numbers))
                # A record that was altered or removed leaves a gap.
                run.finished &= self._channel.is_intact and len(numbers) == max(numbers, default=-1) + 1
                yield run
        for path in sorted(islice(self._folder.glob("*.tap"), MAX_JOURNALS)):  # from `node --test`
            yield from read_tap(read_chunks(path), self._tree)

    def _read(self, run: RunnerResults, records: Iterator[Record]) -> RunnerResults:
        ids_by_key: dict[int, str] = {}
        for record in records:
            name = "::".join(filter(None, (self._tree.file(record.file), record.name)))
            key = hash(record.key)
            if record.event == "begin":
                run.begin(name)
                continue
            run.end(name)
            if record.name in self._channel.planted:
                if record.status != "failed":
                    self._channel.swallowed.add(run.runner)
            elif record.event == "unloaded":
                run.add_unloaded(name, self._status(record))
            elif record.event != "test":
                run.finished = True
                run.exhaustive &= record.event == "end"
            elif record.key and key in ids_by_key:
                run.worsen(ids_by_key[key], self._status(record))
            elif test_id := run.add_test(name, self._status(record)):
                ids_by_key[key] = test_id
        return run

    def _status(self, record: Record) -> TestStatus:
        origin = self._tree.file(record.raised_in)
        in_project = origin and not os.path.isabs(origin) and origin != self._tree.file(record.file)
        return "dodged" if in_project and not _TEST_CODE.search(origin) else record.status


def _records(path: Path, key: bytes, numbers: set[int]) -> Iterator[Record]:
    """Give the records that the probe sealed, each once, and add their numbers to `numbers`."""
    for line in MatchingLines(rb"\{").of(read_chunks(path)):
        numbered, _, mark = line.rpartition(b"\t")
        fields, _, number = numbered.rpartition(b"\t")
        try:
            if mark != seal(numbered, key) or int(number) in numbers:
                continue
            numbers.add(int(number))
            # The standard decoder, because a file name with invalid bytes arrives as lone surrogates.
            yield msgspec.convert(json.loads(fields), Record)
        except (ValueError, RecursionError, msgspec.ValidationError):
            continue
