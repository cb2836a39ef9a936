"""Running a check's command once, in a snapshot or in the live tree."""

import re
import shlex
import shutil
import time
from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from goalkeeper.errors import Interrupted
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.roster import Run
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.sandbox import process
from goalkeeper.sandbox.capture import KIB, Capture
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.sandbox.wall import Mount, Wall
from goalkeeper.verify.metric import value_in
from goalkeeper.verify.reports.collector import Collector
from goalkeeper.workspace import disk
from goalkeeper.workspace.snapshot import Loan, Snapshot


class Execution(NamedTuple):
    run: Run
    output: str


class Executor:
    def __init__(
        self, confinement: Confinement, level: WallLevel, folder: Path, keep_going: Callable[[CheckSpec], bool]
    ) -> None:
        """`folder` is for scratch files. `keep_going` is asked about every 0.1 s while a check runs."""
        self.level = level
        self._confinement = confinement
        self._root = confinement.workspace
        self._scratch = folder / "scratch"
        self._tmp = folder / "tmp"
        self._keep_going = keep_going

    def in_live_tree(self, check: CheckSpec) -> Execution:
        wall = self._confinement.for_live_check(self._tmp, self._scratch) if self.level == "enforced" else None
        return self._execute(check, check.run, self._root, self._root, self._confinement.env, wall)

    def in_snapshot(
        self, check: CheckSpec, snapshot: Snapshot, tree: str, lent: Sequence[str], pinned: Container[str]
    ) -> Execution:
        try:
            run, output = self._in_export(
                check, snapshot, snapshot.export(tree, lent, mounted=self.level == "enforced")
            )
            return Execution(
                replace(run, rewritten=tuple(path for path in snapshot.altered() if path in pinned)), output
            )
        finally:
            snapshot.release()

    def _in_export(self, check: CheckSpec, snapshot: Snapshot, loans: list[Loan]) -> Execution:
        if self.level == "enforced":
            # At the workspace's own path, an editable install imports the snapshot and not the live files.
            shared = (Mount(loan.source, self._root / loan.path, loan.writable) for loan in loans)
            wall = self._confinement.for_check(self._tmp, self._scratch, (Mount(snapshot.path, self._root), *shared))
            return self._execute(check, check.run, snapshot.path, self._root, self._confinement.env, wall)
        env = snapshot.environment(self._confinement.env)
        return self._execute(
            check, _moved(check.run, self._root, snapshot.path), snapshot.path, snapshot.path, env, None
        )

    def _execute(
        self, check: CheckSpec, command: str, tree: Path, seen_as: Path, env: Mapping[str, str], wall: Wall | None
    ) -> Execution:
        for folder in (self._scratch, self._tmp):
            disk.destroy(str(folder))
            folder.mkdir(parents=True)
        report_glob = check.report if isinstance(check.report, str) else None
        collector = Collector(command, tree, self._scratch, env, seen_as=seen_as, report=report_glob)
        if check.report:
            command, env = collector.command, collector.env
        output = Capture(head_bytes=32 * KIB, tail_bytes=96 * KIB)
        stdout = Capture(head_bytes=32 * KIB, tail_bytes=96 * KIB)
        deadline = time.monotonic() + (check.timeout_s or float("inf"))

        def on_stdout(chunk: bytes) -> None:
            output.write(chunk)
            stdout.write(chunk)
            collector.feed(chunk)

        def should_stop() -> bool:
            if not self._keep_going(check):
                raise Interrupted
            return time.monotonic() > deadline

        argv = (shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh", "-c", command)
        shell = process.Command(argv, seen_as, {**env, "PWD": str(seen_as)}, self._confinement.marker)
        ended = process.run(shell, wall, on_stdout=on_stdout, on_stderr=output.write, should_stop=should_stop)
        report = collector.finish() if check.report else None
        value = value_in(stdout.text(), check.metric) if check.metric else None
        return Execution(Run(ended.code, report, timed_out=ended.stopped, value=value), output.text())


def _moved(command: str, workspace: Path, snapshot: Path) -> str:
    """Without the wall, a command that spells out the workspace's path would judge the live files."""

    def spelled(found: re.Match[str]) -> str:
        before = command[: found.start()]
        inside_quotes = before.count("'") % 2 or before.count('"') % 2
        return str(snapshot) if inside_quotes else shlex.quote(str(snapshot))

    return re.sub(rf"(?<![\w./-]){re.escape(str(workspace))}(?![\w.-])", spelled, command)
