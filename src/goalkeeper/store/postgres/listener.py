"""Hearing of writes by LISTEN and NOTIFY. One thread listens for the whole process."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg

CHANNEL = "goalkeeper"
GLANCE_S = 0.5


class ChangeListener:
    def __init__(self, connect: Callable[[bool], psycopg.Connection[Any]]) -> None:
        self._connect = connect
        self._count = 0
        self._changed = threading.Condition()
        self._starting = threading.Lock()
        self._thread: threading.Thread | None = None
        self._closed = threading.Event()

    def changes(self) -> int:
        """The first call returns only once it listens, so that no later write is missed."""
        with self._starting:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, args=[self._listen(True)], daemon=True)
                self._thread.start()
        return self._count

    def wait(self, seen: int, timeout_s: float) -> bool:
        self.changes()
        with self._changed:
            return self._changed.wait_for(lambda: self._count != seen, timeout_s)

    def note_change(self) -> None:
        with self._changed:
            self._count += 1
            self._changed.notify_all()

    def close(self) -> None:
        self._closed.set()

    def _listen(self, patient: bool) -> psycopg.Connection[Any]:
        connection = self._connect(patient)
        connection.execute(f"LISTEN {CHANNEL}")
        return connection

    def _run(self, connection: psycopg.Connection[Any]) -> None:
        while not self._closed.is_set():
            try:
                for _ in connection.notifies(timeout=GLANCE_S):
                    self.note_change()
            except psycopg.Error:
                connection.close()
                with suppress(psycopg.Error):
                    connection = self._listen(False)
                    self.note_change()  # whatever was written meanwhile went unheard
                self._closed.wait(GLANCE_S if connection.closed else 0)
        connection.close()
