"""Running a check's command once, in a snapshot or in the live tree, and collecting what its tests reported."""

import re
import threading
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from goalkeeper.errors import Interrupted
from goalkeeper.kernel.acceptance.known_tests import CheckRun
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.gates.network import refusal_of
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.sandbox import offline, process
from goalkeeper.sandbox.capture import KIB, Capture
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.sandbox.network import closed_ports_in
from goalkeeper.sandbox.pipes import Sink
from goalkeeper.sandbox.places import text_of
from goalkeeper.sandbox.proxy import Traffic
from goalkeeper.sandbox.wall import Reach
from goalkeeper.verify import artifacts
from goalkeeper.verify.check_lock import CheckLock
from goalkeeper.verify.environment import CheckEnvironment, Environments
from goalkeeper.verify.hidden import HiddenFiles
from goalkeeper.verify.metric import value_in
from goalkeeper.verify.pins.layout import JAVASCRIPT
from goalkeeper.verify.reports.collector import Collector
from goalkeeper.workspace.snapshot import Snapshot

TICK_S = 0.1
_CODE = (".sh", ".bash", ".bats", ".py", ".rb", ".go", ".rs", ".php", *JAVASCRIPT)
_GENERATED = re.compile(r"generated|do not edit", re.IGNORECASE)


class Execution(NamedTuple):
    run: CheckRun
    output: str
    seconds: float = 0  # that the command took, without its setup
    left: artifacts.LeftFiles = artifacts.LeftFiles()


class RunRequest(NamedTuple):
    check: CheckSpec
    tree: str
    lent: Sequence[str]
    pinned: Collection[str]  # the files that the run may not rewrite
    hidden: HiddenFiles | None
    only: Collection[str]  # test ids as reported, or test files. At least those are run, and perhaps others too


class CommandRunner:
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
        self._folder = folder
        self._shared = shared or folder
        self._keeps_no_writes = keeps_no_writes
        self.level = level
        self.confinement = confinement
        self._environments = Environments(confinement, folder, walled=level == "enforced")
        self._keep_going = keep_going

    def in_live_tree(self, check: CheckSpec, only: Collection[str] = ()) -> Execution:
        return self._execute(check, self._environments.live(), only)

    def in_snapshot(self, snapshot: Snapshot, request: RunRequest) -> Execution:
        """Run the check on a copy of the tree. If it fails beside another check, run it again alone."""

        def execute() -> Execution:
            if request.hidden is None:
                return self._in_export(snapshot, request)
            try:
                with snapshot.disposable() as disposable:
                    return self._in_export(disposable, request)
            finally:
                self._environments.clear()

        lock = CheckLock(self._shared, partial(self._require_going, request.check))
        with lock.shared() as overlapped:
            execution = execute()
            if not (execution.run.has_failed and overlapped()):
                return execution
        with lock.exclusive():  # the failure may have been the other check's doing
            return execute()

    @property
    def can_keep_apart(self) -> bool:
        return self._environments.has_mounts and self.confinement.network is not True

    def side_by_side(
        self, snapshot: Snapshot, requests: Sequence[RunRequest], passes: Callable[[int, CheckRun], bool]
    ) -> list[Execution]:
        """Run checks at once, with all that they share read-only. It gives nothing as soon as one does not pass."""
        over, keep_going = threading.Event(), partial(self._require_going, requests[0].check)
        with (
            CheckLock(self._shared, keep_going).shared(),
            ThreadPoolExecutor(len(requests)) as pool,
            ExitStack() as end,
        ):
            started: list[tuple[Snapshot, RunRequest, Environments, Future[Execution]]] = []
            for number, request in enumerate(requests):
                own, folder = snapshot.beside(number), self._folder / str(number)
                end.callback(own.release)
                end.callback(over.set)
                runner = CommandRunner(self.confinement, self.level, folder, lambda _: not over.is_set())
                where = runner._environments.apart(own, request.tree, request.lent)
                started.append((own, request, runner._environments, pool.submit(runner._execute, request.check, where)))
            # Only this thread may use the checkpoints and the store.
            pending = {future: number for number, (*_, future) in enumerate(started)}
            while pending:
                keep_going()
                for future in wait(pending, TICK_S, FIRST_COMPLETED).done:
                    if not passes(pending.pop(future), future.result().run):
                        return []
            return [
                _with_traces(future.result(), _rewritten(own, request.pinned), artifacts.collect(places.artifacts))
                for own, request, places, future in started
            ]

    def _require_going(self, check: CheckSpec) -> None:
        if not self._keep_going(check):
            raise Interrupted

    def _in_export(self, snapshot: Snapshot, request: RunRequest) -> Execution:
        """Export the tree, run the setup, add the hidden files, run the command, and see what it rewrote."""
        check, tree, lent, pinned, hidden, only = request
        held = {path for path in pinned if not (hidden and hidden.replaces(path))}
        try:
            to_seal, reserved = self._keeps_no_writes or hidden is not None, hidden.targets if hidden else ()
            where = self._environments.export(
                snapshot, tree, lent, clean=bool(check.setup), to_seal=to_seal, reserved=reserved
            )
            if check.setup and (failure := self._set_up(check, check.setup, where)):
                return failure
            changed = _rewritten(snapshot, held) if check.setup else set()
            if hidden:
                hidden.lay_into(snapshot.path)
            if to_seal:
                where = self._environments.sealed(where)
            execution = self._execute(check, where, only)
            changed.update(_rewritten(snapshot, held), hidden.altered_in(snapshot.path) if hidden else ())
            # Whatever ran beside hidden files could have copied them, so nothing that it left is kept.
            left = artifacts.LeftFiles() if hidden else artifacts.collect(self._environments.artifacts)
            return _with_traces(execution, changed, left)
        finally:
            snapshot.release()

    def _set_up(self, check: CheckSpec, setup: str, where: CheckEnvironment) -> Execution | None:
        """Run the check's setup, with the network. Returns the failure, or None if it went well."""
        self._environments.prepare()
        output = _capture()
        ended = self._shell(check, where.spelled(setup), where, output.write, output.write, network=True)
        if ended.code == 0 and not ended.stopped:
            return None
        return Execution(CheckRun(ended.code, timed_out=ended.stopped, in_setup=True), output.text())

    def _execute(self, check: CheckSpec, where: CheckEnvironment, only: Collection[str] = ()) -> Execution:
        if not check.setup:
            self._environments.prepare()
        command, output, stdout = where.spelled(check.run), _capture(), _capture()
        where = where._replace(env={**where.env, artifacts.VARIABLE: str(self._environments.artifacts)})
        collector = Collector(
            command,
            where.tree,
            self._environments.fresh_scratch(),
            where.env,
            seen_as=where.seen_as,
            report=check.report if isinstance(check.report, str) else None,
            canary=check.canary,
            only=only,
        )

        def on_stdout(chunk: bytes) -> None:
            output.write(chunk)
            stdout.write(chunk)
            collector.feed(chunk)

        if check.report:
            command, where = collector.command, where._replace(env=collector.env)
        started = time.monotonic()
        with closing(collector):
            ended = self._shell(check, command, where, on_stdout, output.write, network=has_network(check))
            seconds = time.monotonic() - started
            report = collector.finish() if check.report else None
        if ended.code and where.wall and has_network(check):
            output.write(self._closed_ports(f"{check.run}\n{output.text()}").encode())
        value = value_in(stdout.text(), check.metric) if check.metric else None
        run = CheckRun(ended.code, report, timed_out=ended.stopped, value=value, swallowed=collector.swallowed)
        return Execution(run, output.text(), seconds)

    def _closed_ports(self, said: str) -> str:
        """Explain each local port that the output names and that the wall keeps closed."""
        reach = self.confinement.network
        closed = closed_ports_in(said, reach) if isinstance(reach, Reach) else []
        unseen = [address for address in closed if refusal_of(address) not in said]
        self.confinement.refused.update(dict.fromkeys(unseen))
        return "".join(f"\n{refusal_of(address)}\n" for address in unseen)

    def _shell(
        self,
        check: CheckSpec,
        command: str,
        where: CheckEnvironment,
        on_stdout: Sink,
        on_stderr: Sink,
        *,
        network: bool,
    ) -> process.Exit:
        argv, env = self._environments.started(process.bash(command), where)
        wall = where.wall and replace(where.wall, network=network and self.confinement.network)
        if wall is None and not network:
            argv = offline.launching(argv)
        shell = process.Command(argv, where.seen_as, {**env, "PWD": str(where.seen_as)}, self.confinement.marker)
        traffic = Traffic()
        should_stop = partial(self._require_going, check)  # it raises, so that the check is killed at once
        sinks = {"on_stdout": on_stdout, "on_stderr": on_stderr}
        ended = process.run(shell, wall, **sinks, should_stop=should_stop, timeout_s=check.timeout_s, traffic=traffic)
        self.confinement.reached.update(dict.fromkeys(traffic.reached))
        self.confinement.refused.update(dict.fromkeys(traffic.refused))
        on_stderr("".join(f"\n{refusal_of(address)}\n" for address in traffic.refused).encode())
        return ended


def has_network(check: CheckSpec) -> bool:
    return check.network and not check.hidden


def _with_traces(execution: Execution, rewritten: Collection[str], left: artifacts.LeftFiles) -> Execution:
    return execution._replace(run=replace(execution.run, rewritten=tuple(sorted(rewritten))), left=left)


def _capture() -> Capture:
    return Capture(head_bytes=32 * KIB, tail_bytes=96 * KIB)


def _rewritten(snapshot: Snapshot, pinned: Collection[str]) -> set[str]:
    """Give the pinned files that a run has changed, and the code that it wrote to and then put back.

    Data and generated code are often written anew with the same content, so for them only the content counts.
    """
    altered = set(snapshot.altered(pinned))
    code = (path for path in pinned if path.endswith(_CODE) and path not in altered)
    by_hand = (path for path in snapshot.written(code) if not _GENERATED.search(text_of(snapshot.path / path, 1000)))
    return altered | {f"{path} (and put it back)" for path in by_hand}
