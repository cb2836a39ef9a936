"""What a running server keeps: its connections to the store, its watch for changes and its limits."""

import asyncio
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from anyio import CapacityLimiter

from goalkeeper.errors import StoreError
from goalkeeper.runner.observer import Observer
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.store.store import Store
from goalkeeper.web.limits import Rates
from goalkeeper.web.pages.contents import Dashboard
from goalkeeper.web.runners import Runners

THREADS = 12
SLOW_THREADS = 32  # for requests that wait for a workspace or a check, so that those hold up no others
LOANS = 5_000  # of one connection, which keeps every goal that it has decoded
WATCH_S = 0.5  # how long the watch takes to notice that the server is stopping


class Options(NamedTuple):
    urls: tuple[str, ...] = ()  # by which it is reached, besides loopback
    rate: float = 500  # requests a second for each token


class Service:
    def __init__(self, env: Mapping[str, str], options: Options) -> None:
        self.env = env
        self.options = options
        self.home = Home.from_environment(env)
        self.observer = Observer()  # its `stop` ends the checks and the runners that requests have started
        self.rates = Rates(options.rate)
        self.changes = ChangeCounter(self.home, self.observer.stop)
        self.threads = CapacityLimiter(THREADS)
        self.slow_threads = CapacityLimiter(SLOW_THREADS)
        self.dashboard = Dashboard()
        self.runners = Runners(env, self.observer)
        self._idle: list[tuple[Store, int]] = []
        self._probe: asyncio.Task[bool] | None = None

    @contextmanager
    def store(self) -> Iterator[Store]:
        """Lends a store to one thread. The store that was used last goes first, since it has the most goals decoded."""
        try:
            store, loans = self._idle.pop()
        except IndexError:
            store, loans = open_store(self.home), 0
        is_sound = True
        try:
            yield store
        except StoreError:
            is_sound = False
            self.close_idle()  # what broke one connection, such as a restart of the database, broke them all
            raise
        finally:
            if is_sound and loans < LOANS:
                self._idle.append((store, loans + 1))
            else:
                store.close()

    def close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop()[0].close()

    async def store_answers(self, timeout_s: float) -> bool:
        """All who ask at once share one try, since a store that is away is waited for."""
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(asyncio.to_thread(self._try_store))
        done, _ = await asyncio.wait([self._probe], timeout=timeout_s)
        return any(probe.result() for probe in done)

    def _try_store(self) -> bool:
        try:
            with self.store() as store:
                store.rows.token("")
        except StoreError:
            return False
        return True


class ChangeCounter:
    """Counts writes to the store, by anyone. One connection watches for all the requests that wait."""

    def __init__(self, home: Home, stop: threading.Event) -> None:
        self.count = 0
        self._home = home
        self._stop = stop
        self._changed = asyncio.Event()

    async def wait(self, seen: int, timeout_s: float) -> int:
        """Waits until `count` is no longer `seen`, or the time is up. Read `count` before you read the store."""
        if self.count == seen and not self._stop.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), timeout_s)
        return self.count

    def wake(self) -> None:
        self.count += 1
        self._changed.set()
        self._changed = asyncio.Event()

    def watch(self, loop: asyncio.AbstractEventLoop) -> None:
        """Runs in a thread until the server stops."""
        while not self._stop.is_set():
            try:
                self._watch_one_connection(loop)
            except StoreError:
                self._stop.wait(WATCH_S)
        loop.call_soon_threadsafe(self.wake)

    def _watch_one_connection(self, loop: asyncio.AbstractEventLoop) -> None:
        rows = open_store(self._home).rows
        try:
            while not self._stop.is_set():
                seen = rows.changes()
                loop.call_soon_threadsafe(self.wake)
                self._stop.wait(0.01)  # writes that come in a rush wake the waiters once
                while not (rows.wait_for_change(seen, WATCH_S) or self._stop.is_set()):
                    pass
        finally:
            rows.close()
