"""The store's rows in PostgreSQL. It knows SQL and nothing of the rules."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from goalkeeper.store import codec
from goalkeeper.store.postgres.link import DatabaseLink
from goalkeeper.store.postgres.pool import Pool
from goalkeeper.store.records import PRUNED, GoalRef, Head, Key, LogEntry, Reply, Standing
from goalkeeper.store.sql import GOAL, SqlRows

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_TODOS = (
    "SELECT coalesce(string_agg(t.state, ',' ORDER BY position), '') FROM todos t"
    " WHERE t.project = g.project AND t.goal = g.goal"
)
# One statement, since each costs a round trip. The rows come as JSON, which Python builds faster than arrays.
_APPEND = """
WITH logged AS (
    INSERT INTO events
    SELECT ?, ?, (e->>0)::bigint, e->>1, (e->>2)::int, e->>3, e->>4, e->>5, (e->>6)::int, e->>7, e->>8
    FROM jsonb_array_elements(?::jsonb) e
), changed AS (
    INSERT INTO todos SELECT ?, ?, key::int, value FROM jsonb_each_text(?::jsonb)
    ON CONFLICT (project, goal, position) DO UPDATE SET state = excluded.state
)
INSERT INTO goals VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (project, goal) DO UPDATE SET
seq = excluded.seq, hash = excluded.hash, at = excluded.at, lifecycle = excluded.lifecycle,
parent = excluded.parent, state = excluded.state
"""


class _Spec(Struct):
    parent: str | None = None


class _Lineage(Struct):
    """The only part of a goal's state that the database needs: its parent."""

    spec: _Spec


class PostgresRows(SqlRows):
    _AGE = "number"

    def __init__(self, pool: Pool) -> None:
        self.name = pool.name
        self._pool = pool
        self._link = DatabaseLink(pool)
        self._locked: set[GoalRef] = set()
        self._heads: dict[GoalRef, Head] = {}  # known without asking, since this transaction has locked their rows

    def close(self) -> None:
        """There is nothing to close, since a connection is held only during a call."""

    @contextmanager
    def transaction(self, *, write: bool = False, lock: GoalRef | None = None) -> Iterator[None]:
        if not self._link.in_transaction:
            self._locked.clear()
            self._heads.clear()
        with self._link.transaction(write or lock is not None):
            if lock and lock not in self._locked:
                self._lock(lock)
                self._locked.add(lock)
            yield

    def _lock(self, ref: GoalRef) -> None:
        """A family has one lock, its eldest's row: parents and children write each other, and would deadlock."""
        while not (rows := self._rows(f"SELECT seq, hash FROM goals WHERE {GOAL} AND parent IS NULL FOR UPDATE", *ref)):
            found = self._rows(f"SELECT parent FROM goals WHERE {GOAL}", *ref)
            if not found:  # a new goal has no row yet
                self._rows("SELECT 1 FROM pg_advisory_xact_lock(hashtext(?), hashtext(?))", *ref)
            elif parent := found[0][0]:
                self._lock(GoalRef(ref.project, parent))
            else:
                continue
            if self._rows(f"SELECT parent FROM goals WHERE {GOAL}", *ref) == found:
                return
        self._heads[ref] = Head(*rows[0])

    def head(self, ref: GoalRef) -> Head:
        return self._heads[ref] if self._link.in_transaction and ref in self._heads else super().head(ref)

    def now(self) -> datetime:
        now: datetime = self._link.run("SELECT clock_timestamp()", (), varies=True)[0][0]
        return now.astimezone(UTC)

    def changes(self) -> int:
        with self._pool.translated_errors():
            return self._pool.listener.changes()

    def wait_for_change(self, seen: int, timeout_s: float) -> bool:
        with self._pool.translated_errors():
            return self._pool.listener.wait(seen, timeout_s)

    def standings(self) -> list[Standing]:
        rows = self._rows("SELECT project, goal, seq, hash, lifecycle, at FROM goals ORDER BY number")
        return [Standing(GoalRef(*row[:2]), Head(*row[2:4]), *row[4:]) for row in rows]

    def state(self, ref: GoalRef) -> tuple[str, str]:
        [(goal, todos)] = self._rows(f"SELECT state, ({_TODOS}) FROM goals g WHERE {GOAL}", *ref)
        return goal, todos

    def states(self, refs: Sequence[GoalRef]) -> list[tuple[GoalRef, Head, str, str]]:
        rows = self._rows(
            f"SELECT project, goal, seq, hash, state, ({_TODOS})"
            " FROM jsonb_array_elements(?::jsonb) r JOIN goals g ON project = r->>0 AND goal = r->>1",
            codec.encode(refs),
        )
        return [(GoalRef(*row[:2]), Head(*row[2:4]), row[4], row[5]) for row in rows]

    def append(
        self, ref: GoalRef, entries: Sequence[LogEntry], lifecycle: str, state: str, todos: dict[int, str]
    ) -> None:
        escaped = [entry._replace(actor=codec.encode(entry.actor)[1:-1]) for entry in entries]
        goal = (*entries[-1].head, entries[-1].at, lifecycle, codec.decode(state, _Lineage).spec.parent, state)
        self._write(_APPEND, *ref, codec.encode(escaped), *ref, codec.encode(todos), *ref, *goal)
        self._heads[ref] = entries[-1].head

    def entries(
        self, ref: GoalRef, *, after: int = 0, turn: int | None = None, types: Collection[str] = ()
    ) -> Iterator[LogEntry]:
        """An actor's name is stored escaped, since it may hold characters that PostgreSQL's text cannot."""
        for entry in super().entries(ref, after=after, turn=turn, types=types):
            yield entry._replace(actor=codec.decode(f'"{entry.actor}"', str)) if "\\" in entry.actor else entry

    def reply(self, project: str, key: Key) -> Reply | None:
        query = "SELECT request, goal, after_seq, last_seq FROM replies WHERE project = ? AND sha256(key) = sha256(?)"
        rows = self._rows(query, project, key.name.encode())
        return Reply(*rows[0]) if rows else None

    def save_reply(self, project: str, key: Key, reply: Reply) -> None:
        self._write("INSERT INTO replies VALUES (?, ?, ?, ?, ?, ?)", project, key.name.encode(), *reply)

    def save_blob(self, digest: str, deflated: bytes) -> None:
        statement = (
            "INSERT INTO blobs VALUES (?, ?) ON CONFLICT (sha256) DO UPDATE"
            " SET deflated = excluded.deflated, reused_at = now()"
            " WHERE blobs.reused_at IS NULL OR blobs.reused_at < now() - interval '1 hour' OR blobs.deflated = ?"
        )
        self._write(statement, digest, deflated, PRUNED)

    def _rows(self, query: str, *values: object) -> list[Any]:
        if any(isinstance(value, str) and _UNSTORABLE.search(value) for value in values):
            return []  # the driver would refuse to ask, and no row has such a name
        return self._link.run(query.replace("?", "%s"), values)

    def _write(self, statement: str, *values: object) -> list[Any]:
        with self.transaction(write=True):
            return self._link.run(statement.replace("?", "%s"), values)
