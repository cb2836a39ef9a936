"""Running one command, inside the wall or without it, so that nothing of it is left afterwards."""

import math
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import msgspec

from goalkeeper.kernel.base import Value
from goalkeeper.sandbox.capture import Lines
from goalkeeper.sandbox.pipes import Pipes, Sink
from goalkeeper.sandbox.places import real
from goalkeeper.sandbox.process_tree import ProcessTree, marked
from goalkeeper.sandbox.proxy import Traffic
from goalkeeper.sandbox.wall import HAS_MOUNTS, Wall
from goalkeeper.sandbox.walled_command import WalledCommand

COULD_NOT_START = 127
_TICK_S = 0.1
# SIGINT comes first because some hosts report their usage only then.
_GRACE_S = {signal.SIGINT: 2.5, signal.SIGTERM: 1.5}


class Command(Value, frozen=True):
    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str]
    marker: str  # a random id, recorded before the start, by which `end_marked` finds the processes
    stdin: bytes = b""


class Exit(Value, frozen=True):
    code: int  # as in a shell: 128 + N after signal N, and 127 if the program could not be started
    stopped: bool  # `should_stop` or the time limit ended it
    started: bool = True
    timed_out: bool = False


def bash(script: str) -> tuple[str, ...]:
    """Give the command line for a script of the owner's. The shell never comes from a PATH that a turn could write."""
    return shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh", "-c", script


def run(
    command: Command,
    wall: Wall | None,
    *,
    on_stdout: Sink,
    on_stderr: Sink,
    should_stop: Callable[[], object] = lambda: False,
    timeout_s: float | None = None,
    traffic: Traffic | None = None,
) -> Exit:
    """Run the command until it exits, its time is up, or `should_stop`, asked every 0.1 s, says so.

    However this ends, none of its processes is left. Bubblewrap dies with the thread that started it, which is why
    starting and waiting are one call.
    """
    deadline = time.monotonic() + (timeout_s or math.inf)
    while True:
        hidden = [path for path in (*wall.hidden, *wall.credentials) if os.path.exists(path)] if wall else []
        ended = _run_once(_Child(command, wall, traffic or Traffic()), on_stdout, on_stderr, should_stop, deadline)
        # Bubblewrap cannot cover a path that was removed a moment ago, such as the state folder of a demo.
        if ended.started or all(map(os.path.exists, hidden)):
            return ended


def _run_once(
    child: "_Child", on_stdout: Sink, on_stderr: Sink, should_stop: Callable[[], object], deadline: float
) -> Exit:
    with closing(child.pipes), closing(child):
        try:
            child.start(on_stdout, on_stderr)
        except (OSError, ValueError) as error:
            on_stderr(f"goalkeeper: cannot start {child.command.argv[0]}: {error}\n".encode(errors="replace"))
            return Exit(COULD_NOT_START, stopped=False, started=False)
        stopped = timed_out = False
        while not stopped and not child.exits_within(_TICK_S):
            stopped = bool(should_stop()) or (timed_out := time.monotonic() > deadline)
        if stopped:
            child.ask_to_stop()
        child.pipes.drain()
        child.close()
        child.pipes.drain()
        return Exit(child.exit_code(), stopped, stopped or child.program_started, timed_out)


def end_marked(marker: str) -> int:
    """Ends what a killed runner left behind, and waits until it is gone. Returns the number of processes."""
    return ProcessTree(marker).end()


class _Status(msgspec.Struct, rename="kebab"):
    """A line that bubblewrap reports. It gives an exit code only if the program was started."""

    child_pid: int | None = None
    exit_code: int | None = None


class _Child:
    """One start of a command. Closing it kills whatever is left."""

    _process: subprocess.Popen[bytes]
    _group: int  # the process group of the real program

    def __init__(self, command: Command, wall: Wall | None, traffic: Traffic) -> None:
        self.command = command
        self._wall = wall
        self._traffic = traffic
        self.pipes = Pipes()
        self._own_marker = os.urandom(8).hex()  # commands that share the caller's marker must not end each other
        self._tree = ProcessTree(self._own_marker)
        self.program_started = wall is None or not HAS_MOUNTS
        self._cleanup = ExitStack()
        self._closed = False

    def start(self, on_stdout: Sink, on_stderr: Sink) -> None:
        command = self.command
        cwd = real(command.cwd)
        env = marked({**command.env, "PWD": str(cwd)}, command.marker, self._own_marker)
        argv, extra_fds = list(command.argv), []
        if self._wall:
            status_fd = self.pipes.pipe_to(Lines(self._on_status).write)
            walled = WalledCommand(self._wall, argv, command.cwd, env, self._traffic, status_fd)
            self._cleanup.callback(walled.close)
            argv, cwd, env, extra_fds = walled.argv, walled.cwd, walled.env, walled.fds
        self._process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=self.pipes.pipe_from(command.stdin),
            stdout=self.pipes.pipe_to(on_stdout),
            stderr=self.pipes.pipe_to(on_stderr),
            pass_fds=extra_fds,
            start_new_session=True,
        )
        self._cleanup.callback(self._process.poll)  # collects its exit, so that no zombie stays
        self._group = self._process.pid
        self._tree.adopt(self._process.pid)
        self.pipes.attach(self._process.pid)

    def exits_within(self, timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while self._process.poll() is None and (left_s := deadline - time.monotonic()) > 0:
            self.pipes.step(left_s)
        return self._process.returncode is not None

    def ask_to_stop(self) -> None:
        for request, grace_s in _GRACE_S.items():
            self._tree.survey()
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group, request)
            if self.exits_within(grace_s):
                return

    def close(self) -> None:
        if self._closed:
            return
        with self._cleanup:
            try:
                self._tree.end()
            except KeyboardInterrupt:  # an impatient second Ctrl-C must not leave survivors
                self._tree.end()
                raise
        self._closed = True

    def exit_code(self) -> int:
        code = self._process.poll()
        if code is None:  # not even SIGKILL ended it
            return 128 + signal.SIGKILL
        if code < 0:
            return 128 - code
        return code if self.program_started else COULD_NOT_START

    def _on_status(self, line: bytes) -> None:
        status = msgspec.json.decode(line, type=_Status)
        if status.child_pid is not None:
            self._group = status.child_pid  # it leads the program's group, and ignores the signals sent there
            self._tree.adopt_namespace(status.child_pid)
        if status.exit_code is not None:
            self.program_started = True
