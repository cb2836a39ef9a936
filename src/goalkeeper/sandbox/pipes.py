"""Moving bytes to and from a child's pipes on one thread, without ever blocking on them."""

import os
import selectors
from collections.abc import Callable
from contextlib import suppress

Sink = Callable[[bytes], None]

_CHUNK_BYTES = 64 * 1024
_LARGEST_PIPE_BYTES = 1024 * 1024
_POLL_S = 0.005


class Pipes:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._sinks: dict[int, Sink] = {}
        self._child_ends: list[int] = []
        self._unsent = memoryview(b"")
        self._wakes_on_exit = False

    def pipe_to(self, sink: Sink) -> int:
        """The child's end of a pipe that it writes to."""
        ours, theirs = os.pipe()
        self._child_ends.append(theirs)
        self._sinks[ours] = sink
        self._watch(ours, selectors.EVENT_READ, self._receive)
        return theirs

    def pipe_from(self, data: bytes) -> int:
        """The child's end of a pipe that gives the data, as fast as it is read, and then ends."""
        theirs, ours = os.pipe()
        self._child_ends.append(theirs)
        self._unsent = memoryview(data)
        self._watch(ours, selectors.EVENT_WRITE, self._send)
        return theirs

    def attach(self, pid: int) -> None:
        """Lets go of the ends that the child now holds, and watches for its exit."""
        self._close_child_ends()
        with suppress(AttributeError, OSError):  # needs Linux 5.3; elsewhere every step is kept short instead
            self._selector.register(os.pidfd_open(pid), selectors.EVENT_READ, lambda _: None)
            self._wakes_on_exit = True

    def step(self, timeout_s: float) -> None:
        for key, _ in self._selector.select(timeout_s if self._wakes_on_exit else _POLL_S):
            key.data(key.fd)

    def drain(self) -> None:
        """Delivers what is in the pipes now, without waiting for a writer that may never close them."""
        for fd in list(self._sinks):
            left_bytes = _LARGEST_PIPE_BYTES
            while left_bytes > 0 and (received_bytes := self._receive(fd)):
                left_bytes -= received_bytes

    def close(self) -> None:
        self._close_child_ends()
        for key in list(self._selector.get_map().values()):
            self._drop(key.fd)
        self._selector.close()

    def _watch(self, fd: int, event: int, on_ready: Callable[[int], object]) -> None:
        os.set_blocking(fd, False)
        self._selector.register(fd, event, on_ready)

    def _drop(self, fd: int) -> None:
        self._sinks.pop(fd, None)
        self._selector.unregister(fd)
        os.close(fd)

    def _close_child_ends(self) -> None:
        while self._child_ends:
            os.close(self._child_ends.pop())

    def _receive(self, fd: int) -> int:
        try:
            chunk = os.read(fd, _CHUNK_BYTES)
        except BlockingIOError:
            return 0
        if chunk:
            self._sinks[fd](chunk)
        else:
            self._drop(fd)
        return len(chunk)

    def _send(self, fd: int) -> None:
        try:
            self._unsent = self._unsent[os.write(fd, self._unsent[:_CHUNK_BYTES]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._drop(fd)
