"""Holding an agent between two model requests until the runner has seen what the first one used.

A hook waits by reading a named pipe, so it writes nothing. The runner can tell that a reader is there. It puts a new
pipe in place for later hooks, takes its reading, and then lets this pipe's readers go. If it ends the host instead,
they are never let go. If it is gone, the host's own time-out for hooks frees them.
"""

import os
import stat
import time
from collections import deque
from contextlib import suppress

from goalkeeper.hosts.base import Assignment, Follower, Paced

_SUFFIX = ".barrier"
_PATIENCE_S = 2.0  # for a record that the host has yet to write
_TICKETS = b"\n" * 512
_PIPES_KEPT = 8  # a hook may have found a pipe's name just before it was replaced

# It outlives an interrupt, or the host could take its end for leave to send one more request.
WAIT = f"""
trap '' INT
pipe=${{GOALKEEPER_NEWS:-/dev/null}}{_SUFFIX}
[ ! -p "$pipe" ] || [ -h "$pipe" ] || read -r ticket 2>/dev/null <"$pipe"
"""


class MeteringBarrier:
    """Never waits or fails. An agent that spoils its exchange folder is metered on the runner's next tick instead."""

    def __init__(self, assignment: Assignment, follower: Follower) -> None:
        self._name = assignment.news_file.name + _SUFFIX
        self._follower = follower if isinstance(follower, Paced) else None
        self._folder: int | None = None
        self._pipes: deque[tuple[int, int]] = deque()  # both ends of each, so that its tickets stay in it
        self._held_since_s: float | None = None
        if self._follower:
            with suppress(OSError):
                self._folder = os.open(assignment.exchange, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                self._renew()

    def is_due(self) -> bool:
        """Whether hooks wait, and the next reading will hold every request that came before them."""
        if self._follower is None or self._folder is None:
            return False
        now_s = time.monotonic()
        if self._held_since_s is None:
            if not self._take_in_arrivals():
                return False
            self._held_since_s = now_s
        waited_s = now_s - self._held_since_s
        return self._follower.has_caught_up(waited_s) or waited_s > _PATIENCE_S

    def let_through(self) -> None:
        self._held_since_s = None
        with suppress(OSError):
            os.write(self._pipes[-1][1], _TICKETS)

    def close(self) -> None:
        self._close_pipes(keep=0)
        if self._folder is not None:
            with suppress(OSError):
                os.unlink(self._name, dir_fd=self._folder)
            os.close(self._folder)

    def _take_in_arrivals(self) -> bool:
        with suppress(OSError):  # opening a pipe to write fails unless it has a reader
            if not self._is_in_place():
                self._renew()
            writer = self._open(os.O_WRONLY)
            try:
                self._pipes.append((self._open(os.O_RDONLY), writer))
            except OSError:
                os.close(writer)
                raise
            self._close_pipes(keep=_PIPES_KEPT)
            with suppress(OSError):
                self._renew()
            return True
        return False

    def _is_in_place(self) -> bool:
        try:
            return _is_lone_pipe(os.lstat(self._name, dir_fd=self._folder))
        except FileNotFoundError:
            return False

    def _open(self, mode: int) -> int:
        descriptor = os.open(self._name, mode | os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY, dir_fd=self._folder)
        if not _is_lone_pipe(os.fstat(descriptor)):
            os.close(descriptor)
            raise OSError("something else is in the pipe's place")
        return descriptor

    def _renew(self) -> None:
        fresh = f".{os.urandom(8).hex()}"
        os.mkfifo(fresh, 0o600, dir_fd=self._folder)
        try:
            os.replace(fresh, self._name, src_dir_fd=self._folder, dst_dir_fd=self._folder)
        except OSError:
            os.unlink(fresh, dir_fd=self._folder)
            raise

    def _close_pipes(self, keep: int) -> None:
        while len(self._pipes) > keep:
            for descriptor in self._pipes.popleft():
                os.close(descriptor)


def _is_lone_pipe(status: os.stat_result) -> bool:
    return stat.S_ISFIFO(status.st_mode) and status.st_nlink == 1
