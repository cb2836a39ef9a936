"""A project's checks run side by side, where they may collide over a port. This lock lets one of them run alone."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from goalkeeper.workspace.lock import try_to_take

POLL_S = 0.02


class CheckLock:
    """A readers-writer lock among the threads and processes that use one folder.

    Whoever waits for the file `room` holds the file `door` meanwhile, so that later arrivals cannot starve it.
    """

    def __init__(self, folder: Path, while_waiting: Callable[[], None]) -> None:
        """`while_waiting` is called again and again, and may raise to give up."""
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._while_waiting = while_waiting

    @contextmanager
    def shared(self) -> Iterator[Callable[[], bool]]:
        """Give a function that tells whether another check has held the lock at the same time."""
        latest, mine = self._folder / "latest", os.urandom(8)
        with (self._folder / "room").open("ab") as room:
            with self._door():
                was_empty = try_to_take(room, fcntl.LOCK_EX)
                self._wait_for(room, fcntl.LOCK_SH)
                latest.write_bytes(mine)
            yield lambda: not was_empty or latest.read_bytes() != mine

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with (self._folder / "room").open("ab") as room:
            with self._door():
                self._wait_for(room, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _door(self) -> Iterator[None]:
        with (self._folder / "door").open("ab") as door:
            self._wait_for(door, fcntl.LOCK_EX)
            yield

    def _wait_for(self, file: IO[bytes], mode: int) -> None:
        while not try_to_take(file, mode):
            self._while_waiting()
            time.sleep(POLL_S)
