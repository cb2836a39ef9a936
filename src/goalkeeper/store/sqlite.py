"""The store's rows in SQLite. It knows SQL and nothing of the rules."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from goalkeeper.errors import StoreError
from goalkeeper.store import connection
from goalkeeper.store.home import Home
from goalkeeper.store.records import Entry, GoalRef, Head, Key, Reply

PAGE_ROWS = 500


class Sqlite:
    def __init__(self, path: Path, home: Home | None = None) -> None:
        """`home` is given for the live store, which is then watched for damage."""
        self.path = path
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
    def transaction(self, *, write: bool = False) -> Iterator[None]:
        """One consistent view. With `write` it holds the lock, and is durable once it ends."""
        if self.connection.in_transaction:
            yield
            return
        with self._guarded():
            self._verify()
            with connection.transaction(self.connection, "IMMEDIATE" if write else "DEFERRED"):
                yield
            self._verify()

    def projects(self) -> dict[str, Path]:
        return {project: Path(os.fsdecode(root)) for project, root in self._rows("SELECT id, root FROM projects")}

    def save_project(self, project: str, root: Path) -> None:
        self._write("INSERT OR REPLACE INTO projects VALUES (?, ?)", [(project, os.fsencode(root))])

    def goals(self, project: str) -> dict[str, str]:
        """Each goal's lifecycle, oldest goal first."""
        return dict(self._rows("SELECT goal, lifecycle FROM goals WHERE project = ? ORDER BY rowid", project))

    def open_goals(self) -> list[GoalRef]:
        return [GoalRef(*row) for row in self._rows("SELECT project, goal FROM goals WHERE lifecycle = 'open'")]

    def head(self, ref: GoalRef) -> Head:
        rows = self._rows("SELECT seq, hash FROM goals WHERE project = ? AND goal = ?", *ref)
        return Head(*rows[0]) if rows else Head()

    def state(self, ref: GoalRef) -> tuple[str, str]:
        """The goal, and its todos with commas between, joined here because a row costs far more in Python."""
        [(goal,)] = self._rows("SELECT state FROM goals WHERE project = ? AND goal = ?", *ref)
        in_order = "SELECT state FROM todos WHERE project = ? AND goal = ? ORDER BY position"
        [(todos,)] = self._rows(f"SELECT coalesce(group_concat(state), '') FROM ({in_order})", *ref)
        return goal, todos

    def changes(self) -> int:
        """A number that is different once another connection has written. Asking costs microseconds."""
        [(version,)] = self._rows("PRAGMA data_version")
        return int(version)

    def append(self, ref: GoalRef, entries: Sequence[Entry], lifecycle: str, state: str, todos: dict[int, str]) -> None:
        self._write("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", [(*ref, *row) for row in entries])
        self._write(
            "INSERT INTO goals VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
            " seq = excluded.seq, hash = excluded.hash, lifecycle = excluded.lifecycle, state = excluded.state",
            [(*ref, *entries[-1].head, lifecycle, state)],
        )
        self._write("INSERT OR REPLACE INTO todos VALUES (?, ?, ?, ?)", [(*ref, *todo) for todo in todos.items()])

    def entries(self, ref: GoalRef, *, after: int = 0, turn: int | None = None) -> Iterator[Entry]:
        """Read in pages, so that a long log takes little memory and a slow reader holds no lock."""
        of_turn = "AND turn = ?4" if turn is not None else "AND ?4 IS NULL"
        query = (
            "SELECT seq, type, version, at, actor, privacy, turn, body, hash FROM events"
            f" WHERE project = ?1 AND goal = ?2 AND seq > ?3 {of_turn} ORDER BY seq LIMIT {PAGE_ROWS}"
        )
        while page := self._rows(query, *ref, after, turn):
            yield from map(Entry._make, page)
            after = page[-1][0]

    def reply(self, project: str, key: Key) -> Reply | None:
        query = "SELECT request, goal, after_seq, last_seq FROM replies WHERE project = ? AND key = ?"
        rows = self._rows(query, project, key.name)
        return Reply(*rows[0]) if rows else None

    def save_reply(self, project: str, key: Key, reply: Reply) -> None:
        self._write("INSERT INTO replies VALUES (?, ?, ?, ?, ?, ?)", [(project, key.name, *reply)])

    def blob(self, digest: str) -> bytes | None:
        rows = self._rows("SELECT deflated FROM blobs WHERE sha256 = ?", digest)
        return bytes(rows[0][0]) if rows else None

    def save_blob(self, digest: str, deflated: bytes) -> None:
        self._write("INSERT OR IGNORE INTO blobs VALUES (?, ?)", [(digest, deflated)])

    def blob_ids(self) -> list[str]:
        return [digest for (digest,) in self._rows("SELECT sha256 FROM blobs")]

    def faults(self) -> list[str]:
        """What the database itself finds wrong."""
        pages = [fault for (fault,) in self._rows("PRAGMA integrity_check(10)") if fault != "ok"]
        orphans = self._rows("SELECT project, goal FROM events EXCEPT SELECT project, goal FROM goals")
        return pages + [f"goal {goal!r} has events but no state" for _, goal in orphans]

    def _rows(self, query: str, *values: str | int | None) -> list[Any]:
        with self.transaction():
            return self.connection.execute(query, values).fetchall()

    def _write(self, statement: str, rows: Iterable[tuple[Any, ...]]) -> None:
        with self.transaction(write=True):
            self.connection.executemany(statement, rows)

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
