"""A project's checks run side by side, where they may collide over a port. So one can ask to run alone."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from goalkeeper.workspace.lock import try_to_take

GLANCE_S = 0.02


class Company:
    """Among the threads and processes that use one folder. `while_waiting` may raise to give up."""

    def __init__(self, folder: Path, while_waiting: Callable[[], None]) -> None:
        self._folder = folder
        self._while_waiting = while_waiting

    @contextmanager
    def beside_others(self) -> Iterator[Callable[[], bool]]:
        """Gives a function that tells whether another check has run meanwhile."""
        latest, mine = self._folder / "latest", os.urandom(8)
        with self._opened("room") as room:
            with self._at_the_door():
                was_empty = try_to_take(room, fcntl.LOCK_EX)
                self._wait_for(room, fcntl.LOCK_SH)
                latest.write_bytes(mine)
            yield lambda: not was_empty or latest.read_bytes() != mine

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._opened("room") as room:
            with self._at_the_door():  # so that no newcomer keeps the room from emptying
                self._wait_for(room, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _at_the_door(self) -> Iterator[None]:
        with self._opened("door") as door:
            self._wait_for(door, fcntl.LOCK_EX)
            yield

    def _opened(self, name: str) -> IO[bytes]:
        self._folder.mkdir(parents=True, exist_ok=True)
        return (self._folder / name).open("ab")

    def _wait_for(self, file: IO[bytes], mode: int) -> None:
        while not try_to_take(file, mode):
            self._while_waiting()
            time.sleep(GLANCE_S)
