"""Being the one worker that tends a shared goal, or that sends its notifications, for as long as that takes."""

import os
import threading
import time
from contextlib import closing, suppress
from typing import Self

from goalkeeper.errors import GoalkeeperError, Tolerating
from goalkeeper.kernel.turns.state import LEASE_TTL_S
from goalkeeper.runner.coordination import TendingLock
from goalkeeper.store.holds import Hold, HoldName
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store

RETRY_S = 0.3


class CoordinatorLease(TendingLock):
    """The caller has the file lock for the same thing, which keeps out this machine's other processes."""

    def __init__(self, store: Store, ref: GoalRef, home: Home, name: HoldName) -> None:
        self._store = store
        self._ref = ref
        self._home = home
        self._name = name
        self.machine = home.machine()
        self.lease_s = home.servers.lease_s if home.servers else LEASE_TTL_S
        self.hold: Hold = Hold(name, "", self.machine, self.lease_s)  # the latest, which is refused once it is released
        self._released = threading.Event()
        self._released.set()
        self._next_try = 0.0

    def __enter__(self) -> Self:
        self._take()
        return self

    @property
    def is_held(self) -> bool:
        return not self._released.is_set()

    def try_again(self) -> bool:
        if time.monotonic() >= self._next_try:
            with Tolerating("held_elsewhere"):
                self._take()
                return True
            self._next_try = time.monotonic() + RETRY_S
        return self.is_held

    def release(self) -> None:
        if self.is_held:
            self._released.set()
            with suppress(GoalkeeperError):  # it expires anyway
                self._store.move_hold(self._ref, "release", self.hold)

    def _take(self) -> None:
        hold = Hold(self._name, os.urandom(24).hex(), self.machine, self.lease_s)
        self._store.move_hold(self._ref, "take", hold)
        self.hold, self._released = hold, threading.Event()
        threading.Thread(target=self._renew, args=(hold, self._released), name="hold", daemon=True).start()

    def _renew(self, hold: Hold, released: threading.Event) -> None:
        """A hold that is lost needs no alarm: the next write under it is refused."""
        with closing(open_store(self._home)) as store:
            while not released.wait(hold.ttl_s / 4):
                with suppress(GoalkeeperError):
                    store.move_hold(self._ref, "renew", hold)
