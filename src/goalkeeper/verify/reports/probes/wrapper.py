"""Stand between the check and `go test` or `cargo test`: ask for every test's name, and print what was asked for."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import sys
from typing import Iterator, Protocol

from .cargo_probe import CargoProbe
from .go_probe import GoProbe
from .journal import Journal, Results

MAX_LINE_BYTES = 65536
POLL_S = 0.2


class Probe(Protocol):
    command: list[str]
    reads_stderr: bool

    def read(self, line: bytes, results: Results) -> bytes:
        """Take in a line of the command's output, and give back what to show of it."""

    def close(self, exit_code: int, results: Results) -> None: ...


def main(command: list[str]) -> None:
    for inherited in (signal.SIGPIPE, signal.SIGINT, signal.SIGXFSZ):
        signal.signal(inherited, signal.SIG_DFL)
    runner = os.path.basename(command[0])
    probe = GoProbe.of(command) if runner == "go" else CargoProbe.of(command)
    journal = probe and Journal.claim(runner)
    if not probe or not journal:
        os.execv(command[0], command)
    exit_code = _run(probe, journal)
    sys.exit(exit_code if exit_code >= 0 else 128 - exit_code)


def _run(probe: Probe, results: Results) -> int:
    source, sink = os.pipe()
    # Descriptors stay open for make's job server.
    process = subprocess.Popen(probe.command, stdout=sink, stderr=sink if probe.reads_stderr else None, close_fds=False)
    os.close(sink)
    for lines in _read_lines(source, process):
        sys.stdout.buffer.write(b"".join(probe.read(line, results) for line in lines))
        sys.stdout.buffer.flush()
    probe.close(process.wait(), results)
    return process.returncode


def _read_lines(source: int, process: subprocess.Popen[bytes]) -> Iterator[list[bytes]]:
    """Stops soon after the process does, even if a server that a test left behind still holds the pipe."""
    rest = b""
    reads_after_exit = 64
    while reads_after_exit:
        exited = process.poll() is not None
        reads_after_exit -= exited
        if not select.select([source], [], [], 0 if exited else POLL_S)[0]:
            continue
        chunk = os.read(source, MAX_LINE_BYTES)
        if not chunk:
            break
        lines = (rest + chunk).splitlines(keepends=True)
        rest = b"" if lines[-1].endswith(b"\n") or len(lines[-1]) > MAX_LINE_BYTES else lines.pop()
        yield lines
    yield [rest] if rest else []
