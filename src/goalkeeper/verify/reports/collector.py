"""Prepare a check so that its test runners report each test, and gather what they reported."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import cast

from goalkeeper.kernel.acceptance.report import Report, TestStatus
from goalkeeper.verify.reports.channel import Channel
from goalkeeper.verify.reports.files import ReportFiles
from goalkeeper.verify.reports.injection import Injection
from goalkeeper.verify.reports.journals import RUNNERS, Journals
from goalkeeper.verify.reports.probes.libtest import Transcript, plain
from goalkeeper.verify.reports.reading import MatchingLines
from goalkeeper.verify.reports.results import RunnerResults, TreePaths, combine
from goalkeeper.verify.reports.selection import selection
from goalkeeper.verify.reports.tap import Tap

_NAMES_TAP_RUNNER = re.compile(r"\bnode\b[^;&|]* --test\b|(?:^|[\s;&|/(])(?:bats|prove|tape)\s")


class Collector:
    """Make one just before the check, run `command` with `env`, `feed` it the output, and `finish`.

    `root` is the tree that the check runs in, and `seen_as` the path at which the check sees it. `scratch` is an
    empty folder that the check can write, at the same path for both. `report` is a glob for JUnit XML or TAP files.
    `only` holds test ids or test files, if the other tests need not be run.
    """

    def __init__(
        self,
        command: str,
        root: Path,
        scratch: Path,
        env: Mapping[str, str],
        *,
        seen_as: Path | None = None,
        report: str | None = None,
        canary: bool = True,
        only: Collection[str] = (),
    ) -> None:
        injection = Injection(scratch.absolute())
        injection.install(env.get("PATH", os.defpath))
        if only:
            injection.select(selection(only, root, (seen_as or root).absolute()))
        self.command = injection.command(command)
        self.env = injection.environment(env, canary=canary)

        self._tree = TreePaths(root, seen_as or root)
        self._files = ReportFiles(command, self._tree, report)
        self._tap = Tap(self._tree)
        self._cargo = CargoOutput(self._tree)
        self._expects_tap = bool(_NAMES_TAP_RUNNER.search(command))
        self._channel = Channel(injection.channel)
        self._journals = Journals(injection.journals, self._channel, self._tree)

    def feed(self, chunk: bytes) -> None:
        self._tap.feed(chunk)
        self._cargo.feed(chunk)

    def finish(self) -> Report | None:
        """Give the report, or None if no test runner showed itself."""
        self.close()
        return combine(self._runs(), self._tree)

    def close(self) -> None:
        self._channel.close()

    @property
    def swallowed(self) -> tuple[str, ...]:
        """Give the runners that let a planted failing test pass. Call it after `finish`."""
        return tuple(sorted(self._channel.swallowed.intersection([*RUNNERS, "node"])))

    def _runs(self) -> list[RunnerResults]:
        """Gather results from the best source first.

        A later source adds only what is not an earlier one's told again.
        """
        taken = list(self._journals.runs())
        has_native = bool(taken)
        sources: list[ReportFiles | CargoOutput | Tap] = [self._files]
        # Beneath a runner that reports for itself, lines that look like results were printed by its tests.
        if not has_native:
            sources.append(self._cargo)
        if not has_native or self._expects_tap:
            sources.append(self._tap)
        for source in sources:
            runs = list(source.runs())
            if runs and taken:
                known = set().union(*map(_last_words, taken))
                runs = [run for run in runs if not (has_native or known) or _is_mostly_new(run, known)]
            taken += runs
        return taken


def _is_mostly_new(run: RunnerResults, known: set[str]) -> bool:
    words = _last_words(run)
    return len(words - known) > len(words & known)


def _last_words(run: RunnerResults) -> set[str]:
    """Each format spells a test's file and suite its own way, but they agree on how its name ends."""
    return {word for name in run.tests for word in re.findall(r"[^\W\d]\w*", name)[-1:]}


class CargoOutput:
    """Reads `cargo test` from the check's output. A script that runs cargo by its full path misses the shim."""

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
