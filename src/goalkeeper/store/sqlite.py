"""The store's rows in SQLite. It knows SQL and nothing of the rules."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from goalkeeper.errors import StoreError
from goalkeeper.store import codec, connection
from goalkeeper.store.home import Home
from goalkeeper.store.records import PRUNED, GoalRef, Head, Key, LogEntry, Reply, Standing
from goalkeeper.store.sql import SqlRows

GLANCE_S = 0.02

_IDLE = "deflated != ? AND coalesce(reused_at, 0) < unixepoch('now', '-1 day')"


class Sqlite(SqlRows):
    _AGE = "rowid"

    def __init__(self, path: Path, home: Home | None = None) -> None:
        """`home` is given for the live store, which is then watched for damage."""
        self.path = path
        self.name = str(path)
        self.connection = connection.connect(path)
        self._watch = connection.Watch(home) if home else None

    @classmethod
    def open(cls, home: Home) -> "Sqlite":
        """The user's store, made on first use."""
        if not connection.exists(home):
            connection.create(home)
        return cls(home.database, home)

    def close(self) -> None:
        with suppress(StoreError), self._guarded():
            self._verify()
        self._watch = None
        self.connection.close()

    @contextmanager
    def transaction(self, *, write: bool = False, lock: GoalRef | None = None) -> Iterator[None]:
        """A writer locks the whole file, and so every goal."""
        if self.connection.in_transaction:
            yield
            return
        with self._guarded():
            self._verify()
            with connection.transaction(self.connection, "IMMEDIATE" if write or lock else "DEFERRED"):
                yield
            self._verify()

    def standings(self) -> list[Standing]:
        rows = self._rows(
            "SELECT project, goal, seq, g.hash, lifecycle, at"
            " FROM goals g CROSS JOIN events USING (project, goal, seq) ORDER BY g.rowid"
        )
        return [Standing(GoalRef(*row[:2]), Head(*row[2:4]), *row[4:]) for row in rows]

    def state(self, ref: GoalRef) -> tuple[str, str]:
        [(goal,)] = self._rows("SELECT state FROM goals WHERE project = ? AND goal = ?", *ref)
        in_order = "SELECT state FROM todos WHERE project = ? AND goal = ? ORDER BY position"
        [(todos,)] = self._rows(f"SELECT coalesce(group_concat(state), '') FROM ({in_order})", *ref)
        return goal, todos

    def states(self, refs: Sequence[GoalRef]) -> list[tuple[GoalRef, Head, str, str]]:
        in_order = "SELECT state FROM todos WHERE project = g.project AND goal = g.goal ORDER BY position"
        rows = self._rows(
            f"SELECT project, goal, seq, hash, state, (SELECT coalesce(group_concat(state), '') FROM ({in_order}))"
            " FROM json_each(?) CROSS JOIN goals g ON project = value ->> 0 AND goal = value ->> 1",
            codec.encode(refs),
        )
        return [(GoalRef(*row[:2]), Head(*row[2:4]), row[4], row[5]) for row in rows]

    def now(self) -> None:
        return None

    def changes(self) -> int:
        [(version,)] = self._rows("PRAGMA data_version")
        return int(version)

    def wait_for_change(self, seen: int, timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while self.changes() == seen:
            if (left_s := deadline - time.monotonic()) <= 0:
                return False
            time.sleep(min(left_s, GLANCE_S))
        return True

    def append(
        self, ref: GoalRef, entries: Sequence[LogEntry], lifecycle: str, state: str, todos: dict[int, str]
    ) -> None:
        with self.transaction(write=True):
            write_all = self.connection.executemany
            write_all("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", [(*ref, *row) for row in entries])
            write_all("INSERT OR REPLACE INTO todos VALUES (?, ?, ?, ?)", [(*ref, *todo) for todo in todos.items()])
            self.connection.execute(
                "INSERT INTO goals VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
                " seq = excluded.seq, hash = excluded.hash, lifecycle = excluded.lifecycle, state = excluded.state",
                (*ref, *entries[-1].head, lifecycle, state),
            )

    def reply(self, project: str, key: Key) -> Reply | None:
        query = "SELECT request, goal, after_seq, last_seq FROM replies WHERE project = ? AND key = ?"
        rows = self._rows(query, project, key.name)
        return Reply(*rows[0]) if rows else None

    def save_reply(self, project: str, key: Key, reply: Reply) -> None:
        self._write("INSERT INTO replies VALUES (?, ?, ?, ?, ?, ?)", project, key.name, *reply)

    def save_blob(self, digest: str, deflated: bytes) -> None:
        statement = (
            "INSERT INTO blobs VALUES (?, NULL, ?) ON CONFLICT DO UPDATE"
            " SET deflated = excluded.deflated, reused_at = unixepoch()"
            " WHERE coalesce(reused_at, 0) < unixepoch('now', '-1 hour') OR deflated = ?"
        )
        self._write(statement, digest, deflated, PRUNED)

    def faults(self) -> list[str]:
        if pages := [fault for (fault,) in self._rows("PRAGMA integrity_check(10)") if fault != "ok"]:
            raise connection.damaged(self.name, "; ".join(pages))  # its rows may hold anything, so none is read
        return super().faults()

    def replies(self) -> Iterator[tuple[str, Key, Reply]]:
        for project, key, *reply in self._rows("SELECT * FROM replies"):
            yield project, Key(key, reply[0]), Reply(*reply)

    def idle_blobs(self) -> dict[str, int]:
        return dict(self._rows(f"SELECT sha256, length(deflated) FROM blobs WHERE {_IDLE}", PRUNED))

    def prune_blob(self, digest: str) -> bool:
        with self.transaction(write=True):  # an update would leave its page as good as empty, and not free
            if gone := self._rows(f"DELETE FROM blobs WHERE sha256 = ? AND {_IDLE} RETURNING 1", digest, PRUNED):
                self.save_blob(digest, PRUNED)
            return bool(gone)

    def reclaim(self) -> None:
        with self._guarded():
            connection.shrink(self.connection, self.path)

    def _rows(self, query: str, *values: str | bytes | int | None) -> list[Any]:
        if not self.connection.in_transaction:
            with self.transaction():
                return self._rows(query, *values)
        try:
            return self.connection.execute(query, values).fetchall()
        except UnicodeDecodeError as error:  # SQLite keeps no checksum of a page
            raise connection.damaged(self.name, "a row holds bytes that are not text") from error

    def _write(self, statement: str, *values: str | bytes | int | None) -> list[Any]:
        with self.transaction(write=True):
            return self._rows(statement, *values)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with connection.translated_errors(self.path):
                yield
        except StoreError:
            connection.leave_files_on_close(self.connection, True)
            raise

    def _verify(self) -> None:
        if self._watch:
            self._watch.verify()
