"""Read `cargo test` from the check's output, for a script that runs cargo by its full path and so misses the shim."""

from collections.abc import Iterator
from typing import cast

from goalkeeper.kernel.acceptance.report import TestStatus
from goalkeeper.verify.reports.paths import TreePaths
from goalkeeper.verify.reports.probes.libtest import Transcript, plain
from goalkeeper.verify.reports.reading import MatchingLines
from goalkeeper.verify.reports.results import RunnerResults


class CargoOutput:
    def __init__(self, tree: TreePaths) -> None:
        self._tree = tree
        self._lines = MatchingLines(rb"running |test |failures:|successes:|    [\w:]++(?![^\n])")
        self._transcript = Transcript()

    def feed(self, chunk: bytes) -> None:
        for line in self._lines.feed(chunk):
            self._transcript.read(plain(line))

    def runs(self) -> Iterator[RunnerResults]:
        self.feed(b"\n")
        run = RunnerResults("cargo", self._tree, finished=self._transcript.finished)
        for name, status in self._transcript.tests():
            run.add_test(name, cast(TestStatus, status))
        run.exhaustive &= "failed" not in run.tests.values()
        if self._transcript.has_summary and run.tests:  # any script may print "running 3 tests"
            yield run
