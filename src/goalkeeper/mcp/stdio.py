"""Standard input and output as the connection to a host, which a signal ends as cleanly as the host's leaving."""

import os
import select
import signal
from collections.abc import Callable, Mapping, Sequence

from goalkeeper.mcp.catalog import Schema
from goalkeeper.mcp.greeting import greet


def serve(tools: Sequence[Schema], answer: Callable[[Mapping[str, object], Callable[[], bool]], str]) -> None:
    connection = _Connection()
    if handover := greet(tools, connection.read_line, connection.write):
        from goalkeeper.mcp import server

        server.run(tools, answer, handover, connection.read_line, connection.write)


class _Connection:
    def __init__(self) -> None:
        self._unread = bytearray()
        self._outgoing = os.dup(1)
        os.dup2(2, 1)  # whatever else is printed must miss the host
        self._signalled, ring = os.pipe()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: os.write(ring, b"."))

    def read_line(self) -> bytes:
        """Returns nothing once the host has left, or a signal has come."""
        while not (end := self._unread.find(b"\n") + 1):
            ready = select.select([0, self._signalled], [], [])[0]
            if self._signalled in ready or not (chunk := os.read(0, 1 << 20)):
                return b""
            self._unread += chunk
        line = bytes(self._unread[:end])
        del self._unread[:end]
        return line

    def write(self, line: bytes) -> None:
        while line:
            line = line[os.write(self._outgoing, line) :]
