"""Trying a new check in the owner's checkout, which shows whether a snapshot judges it as the owner would.

A large suite is not run whole in both. The checkout runs one test file first, and later what did not pass in the
snapshot. Only if that goes otherwise there does the rest follow.
"""

import tempfile
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path

from goalkeeper.kernel.acceptance.known_tests import CheckRun
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.verify.command import CommandRunner, Execution
from goalkeeper.verify.finding.folder import Folder
from goalkeeper.verify.pins import layout
from goalkeeper.verify.pins.globs import select
from goalkeeper.verify.target import runs_selected_tests
from goalkeeper.workspace.git.repository import Repository

MANY_TEST_FILES = 20  # with fewer, the whole suite is likely to take no longer than one more start of its runner
FILES_CONSIDERED = 500


class LiveRuns:
    def __init__(
        self, start: Folder, confinement: Confinement, level: WallLevel, keep_going: Callable[[CheckSpec], bool]
    ) -> None:
        self._start = start
        self._confinement = confinement
        self._level = level
        self._keep_going = keep_going
        self.whole: dict[str, CheckRun] = {}  # by command

    def first(self, check: CheckSpec) -> Execution:
        """Run enough of the check to see that it works, and to build what it builds."""
        only = self._sample if check.report and not check.metric else ()
        execution = self._execute(check, only)
        if only and execution.run.report and runs_selected_tests(execution.run.report.runner):
            if execution.run.having("passed"):
                return execution
            execution = self._execute(check)
        self.whole[check.run] = execution.run
        return execution

    def beside(self, check: CheckSpec, snapshot: CheckRun) -> CheckRun:
        """Give the check's run in the checkout, or the snapshot's run where the checkout bears that out."""
        if check.run not in self.whole:
            if self._bears_out(check, snapshot):
                return snapshot
            self.whole[check.run] = self._execute(check).run
        return self.whole[check.run]

    def _bears_out(self, check: CheckSpec, snapshot: CheckRun) -> bool:
        if not snapshot.having("passed") or snapshot.has_failed != bool(snapshot.having("failed")):
            return False
        doubtful = snapshot.having("failed", "skipped", "dodged")
        again = self._execute(check, doubtful).run.entries if doubtful else {}
        return all(again.get(name) == snapshot.entries[name] for name in doubtful)

    @cached_property
    def _sample(self) -> tuple[str, ...]:
        """The smallest test file, if there are many."""
        root, repository = self._start.root, Repository.at(self._start.root)
        paths = repository.git.fields("ls-files", "-z", "--", "*test*", "*spec*") if repository else ()
        near = [path for path in paths if path.startswith(self._start.name)][:FILES_CONSIDERED]
        files = [path for path in select([*layout.TEST_NAMES, *layout.NOT_FOREIGN], near) if (root / path).is_file()]
        if len(files) < MANY_TEST_FILES:
            return ()
        return (min(sorted(files), key=lambda path: (root / path).stat().st_size),)

    def _execute(self, check: CheckSpec, only: Collection[str] = ()) -> Execution:
        with tempfile.TemporaryDirectory(prefix="goalkeeper-", ignore_cleanup_errors=True) as folder:
            runner = CommandRunner(self._confinement, self._level, Path(folder), self._keep_going)
            return runner.in_live_tree(check, only)
