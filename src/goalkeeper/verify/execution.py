"""Running a check's command once, in a snapshot or in the live tree."""

import shutil
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from goalkeeper.errors import Interrupted
from goalkeeper.kernel.acceptance.roster import Run
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.gates.network import refusal_of
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.sandbox import process
from goalkeeper.sandbox.capture import KIB, Capture
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.sandbox.network import closed_ports_in
from goalkeeper.sandbox.proxy import Traffic
from goalkeeper.sandbox.pump import Sink
from goalkeeper.sandbox.wall import Reach
from goalkeeper.verify.company import Company
from goalkeeper.verify.hidden import HiddenFiles
from goalkeeper.verify.metric import value_in
from goalkeeper.verify.rewrites import rewritten
from goalkeeper.verify.stage import Stage, Stages
from goalkeeper.workspace.snapshot import Snapshot


class Execution(NamedTuple):
    run: Run
    output: str
    seconds: float = 0  # that the command took, without its setup


class Executor:
    def __init__(
        self,
        confinement: Confinement,
        level: WallLevel,
        folder: Path,
        keep_going: Callable[[CheckSpec], bool],
        shared: Path | None = None,
        *,
        keeps_no_writes: bool = False,
    ) -> None:
        """`folder` is for scratch files, and `shared` is the same for all whose checks could collide.

        `keep_going` is asked about every 0.1 s while a check runs.
        """
        self._shared = shared or folder
        self._keeps_no_writes = keeps_no_writes
        self.level = level
        self.confinement = confinement
        self._stages = Stages(confinement, folder, walled=level == "enforced")
        self._keep_going = keep_going

    def in_live_tree(self, check: CheckSpec) -> Execution:
        return self._execute(check, self._stages.live())

    def in_snapshot(
        self,
        check: CheckSpec,
        snapshot: Snapshot,
        tree: str,
        lent: Sequence[str],
        pinned: Collection[str],
        hidden: HiddenFiles | None = None,
        *,
        only: Collection[str] = (),
    ) -> Execution:
        """`only` holds test ids as reported, or test files. At least those are run, and perhaps others too."""

        def execute() -> Execution:
            if hidden is None:
                return self._in_export(check, snapshot, tree, lent, pinned, None, only)
            try:
                with snapshot.disposable() as disposable:
                    return self._in_export(check, disposable, tree, lent, pinned, hidden, only)
            finally:
                self._stages.clear()

        company = Company(self._shared, partial(self._require_going, check))
        with company.beside_others() as had_company:
            execution = execute()
            if not (execution.run.has_failed and had_company()):
                return execution
        with company.alone():  # the failure may have been the other check's doing
            return execute()

    def _require_going(self, check: CheckSpec) -> None:
        if not self._keep_going(check):
            raise Interrupted

    def _in_export(
        self,
        check: CheckSpec,
        snapshot: Snapshot,
        tree: str,
        lent: Sequence[str],
        pinned: Collection[str],
        hidden: HiddenFiles | None,
        only: Collection[str],
    ) -> Execution:
        held = {path for path in pinned if not (hidden and hidden.replaces(path))}
        try:
            to_seal, reserved = self._keeps_no_writes or hidden is not None, hidden.targets if hidden else ()
            stage = self._stages.export(
                snapshot, tree, lent, clean=bool(check.setup), to_seal=to_seal, reserved=reserved
            )
            if check.setup and (failure := self._set_up(check, check.setup, stage)):
                return failure
            changed = rewritten(snapshot, held) if check.setup else set()
            if hidden:
                hidden.lay_into(snapshot.path)
            if to_seal:
                stage = self._stages.sealed(stage)
            run, output, seconds = self._execute(check, stage, only)
            changed.update(rewritten(snapshot, held), hidden.altered_in(snapshot.path) if hidden else ())
            return Execution(replace(run, rewritten=tuple(sorted(changed))), output, seconds)
        finally:
            snapshot.release()

    def _set_up(self, check: CheckSpec, setup: str, stage: Stage) -> Execution | None:
        """None if it went well."""
        self._stages.prepare()
        output = _capture()
        ended = self._shell(check, stage.spelled(setup), stage, output.write, output.write, network=True)
        if ended.code == 0 and not ended.stopped:
            return None
        return Execution(Run(ended.code, timed_out=ended.stopped, in_setup=True), output.text())

    def _execute(self, check: CheckSpec, stage: Stage, only: Collection[str] = ()) -> Execution:
        from goalkeeper.verify.reports.collector import Collector  # slow to import, and a claim seldom runs a check

        if not check.setup:
            self._stages.prepare()
        command, output, stdout = stage.spelled(check.run), _capture(), _capture()
        collector = Collector(
            command,
            stage.tree,
            self._stages.fresh_scratch(),
            stage.env,
            seen_as=stage.seen_as,
            report=check.report if isinstance(check.report, str) else None,
            canary=check.canary,
            only=only,
        )

        def on_stdout(chunk: bytes) -> None:
            output.write(chunk)
            stdout.write(chunk)
            collector.feed(chunk)

        if check.report:
            command, stage = collector.command, stage._replace(env=collector.env)
        started = time.monotonic()
        with closing(collector):
            ended = self._shell(check, command, stage, on_stdout, output.write, network=has_network(check))
            seconds = time.monotonic() - started
            report = collector.finish() if check.report else None
        if ended.code and stage.wall and has_network(check):
            output.write(self._closed_ports(f"{check.run}\n{output.text()}").encode())
        value = value_in(stdout.text(), check.metric) if check.metric else None
        run = Run(ended.code, report, timed_out=ended.stopped, value=value, swallowed=collector.swallowed)
        return Execution(run, output.text(), seconds)

    def _closed_ports(self, said: str) -> str:
        reach = self.confinement.network
        closed = closed_ports_in(said, reach) if isinstance(reach, Reach) else []
        unseen = [address for address in closed if refusal_of(address) not in said]
        self.confinement.refused.update(dict.fromkeys(unseen))
        return "".join(f"\n{refusal_of(address)}\n" for address in unseen)

    def _shell(
        self, check: CheckSpec, command: str, stage: Stage, on_stdout: Sink, on_stderr: Sink, *, network: bool
    ) -> process.Exit:
        deadline = time.monotonic() + (check.timeout_s or float("inf"))

        def should_stop() -> bool:
            self._require_going(check)
            return time.monotonic() > deadline

        bash = shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh"
        argv, env = self._stages.started((bash, "-c", command), stage)
        wall = stage.wall and replace(stage.wall, network=network and self.confinement.network)
        if wall is None and not network:
            from goalkeeper.sandbox import offline

            argv = offline.launching(argv)
        shell = process.Command(argv, stage.seen_as, {**env, "PWD": str(stage.seen_as)}, self.confinement.marker)
        traffic = Traffic()
        ended = process.run(
            shell, wall, on_stdout=on_stdout, on_stderr=on_stderr, should_stop=should_stop, traffic=traffic
        )
        self.confinement.reached.update(dict.fromkeys(traffic.reached))
        self.confinement.refused.update(dict.fromkeys(traffic.refused))
        on_stderr("".join(f"\n{refusal_of(address)}\n" for address in traffic.refused).encode())
        return ended


def has_network(check: CheckSpec) -> bool:
    return check.network and not check.hidden


def _capture() -> Capture:
    return Capture(head_bytes=32 * KIB, tail_bytes=96 * KIB)
