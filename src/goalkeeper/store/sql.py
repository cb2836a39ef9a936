"""The statements that SQLite and PostgreSQL have in common. They know nothing of the rules."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, ClassVar

from goalkeeper.store.records import GoalRef, Head, LogEntry

PAGE_ROWS = 500
GOAL = "project = ? AND goal = ?"


class SqlRows(ABC):
    """Each method is described in `Rows`."""

    _AGE: ClassVar[str]  # the column that orders a table's rows as they were added

    @abstractmethod
    def _rows(self, query: str, *values: Any) -> list[Any]: ...

    @abstractmethod
    def _write(self, statement: str, *values: Any) -> list[Any]: ...

    def projects(self) -> dict[str, Path]:
        rows = self._rows(f"SELECT id, root FROM projects ORDER BY {self._AGE}")
        return {project: Path(os.fsdecode(root)) for project, root in rows}

    def save_project(self, project: str, root: Path) -> None:
        statement = "INSERT INTO projects VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET root = excluded.root"
        self._write(statement, project, os.fsencode(root))

    def goals(self, project: str, *, with_field: str = "") -> dict[str, str]:
        condition, patterns = ("AND state LIKE ?", [f'%"{with_field}":%']) if with_field else ("", [])
        query = f"SELECT goal, lifecycle FROM goals WHERE project = ? {condition} ORDER BY {self._AGE}"
        return dict(self._rows(query, project, *patterns))

    def open_goals(self) -> list[GoalRef]:
        rows = self._rows("SELECT project, goal FROM goals WHERE lifecycle = 'open' ORDER BY project, goal")
        return [GoalRef(*row) for row in rows]

    def head(self, ref: GoalRef) -> Head:
        rows = self._rows(f"SELECT seq, hash FROM goals WHERE {GOAL}", *ref)
        return Head(*rows[0]) if rows else Head()

    def entries(
        self, ref: GoalRef, *, after: int = 0, turn: int | None = None, types: Collection[str] = ()
    ) -> Iterator[LogEntry]:
        of_turn = "" if turn is None else "AND turn = ?"
        of_types = f"AND type IN ({', '.join('?' * len(types))})" if types else ""
        query = (
            "SELECT seq, type, version, at, actor, privacy, turn, body, hash FROM events"
            f" WHERE {GOAL} AND seq > ? {of_turn} {of_types} ORDER BY seq LIMIT {PAGE_ROWS}"
        )
        while True:
            page = self._rows(query, *ref, after, *([] if turn is None else [turn]), *types)
            yield from map(LogEntry._make, page)
            if len(page) < PAGE_ROWS:
                return
            after = page[-1][0]  # a goal's events are numbered under its lock, so they commit in order

    def blob(self, digest: str) -> bytes | None:
        return self._bytes("SELECT deflated FROM blobs WHERE sha256 = ?", digest)

    def blob_ids(self) -> list[str]:
        return [digest for (digest,) in self._rows("SELECT sha256 FROM blobs")]

    def slot(self, ref: GoalRef, name: str) -> bytes | None:
        return self._bytes(f"SELECT value FROM slots WHERE {GOAL} AND name = ?", *ref, name)

    def save_slot(self, ref: GoalRef, name: str, value: bytes | None) -> None:
        if value is None:
            self._write(f"DELETE FROM slots WHERE {GOAL} AND name = ?", *ref, name)
        else:
            replacing = "ON CONFLICT (name, project, goal) DO UPDATE SET value = excluded.value"
            self._write(f"INSERT INTO slots VALUES (?, ?, ?, ?) {replacing}", *ref, name, value)

    def goals_with_slot(self, name: str) -> list[GoalRef]:
        return [GoalRef(*row) for row in self._rows("SELECT project, goal FROM slots WHERE name = ?", name)]

    def token(self, digest: str) -> str | None:
        rows = self._rows("SELECT body FROM tokens WHERE sha256 = ?", digest)
        return str(rows[0][0]) if rows else None

    def tokens(self) -> dict[str, str]:
        return dict(self._rows(f"SELECT sha256, body FROM tokens ORDER BY {self._AGE}"))

    def save_token(self, digest: str, body: str) -> None:
        statement = "INSERT INTO tokens VALUES (?, ?) ON CONFLICT (sha256) DO UPDATE SET body = excluded.body"
        self._write(statement, digest, body)

    def delete_token(self, digest: str) -> bool:
        return bool(self._write("DELETE FROM tokens WHERE sha256 = ? RETURNING 1", digest))

    def faults(self) -> list[str]:
        orphans = self._rows("SELECT project, goal FROM events EXCEPT SELECT project, goal FROM goals")
        return [f"goal {goal!r} has events but no state" for _, goal in orphans]

    def _bytes(self, query: str, *values: object) -> bytes | None:
        rows = self._rows(query, *values)
        return bytes(rows[0][0]) if rows else None
