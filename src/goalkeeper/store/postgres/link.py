"""Statements and transactions that outlive a lost connection.

A transaction remembers its statements and their answers. On a new connection they are made again, and if every answer
is the same, the caller's decisions still stand and it never notices. A commit whose answer was lost is looked up.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg

from goalkeeper.errors import StoreError
from goalkeeper.store.postgres import failures
from goalkeeper.store.postgres.listener import CHANNEL
from goalkeeper.store.postgres.pool import LabelledConnection, Pool

T = TypeVar("T")

LONGEST_REPLAY = 1_000  # statements; a longer transaction is not remembered
RECONNECTIONS = 20  # in one call, for a server that keeps ending its connections

_BEGIN = {False: "BEGIN ISOLATION LEVEL REPEATABLE READ", True: "BEGIN ISOLATION LEVEL READ COMMITTED"}
# NOTIFY comes after the commit: inside it, PostgreSQL would make all writers wait for the disk one by one.
_COMMIT = f"""
INSERT INTO commits VALUES ('{{label}}', {{number}})
ON CONFLICT (connection) DO UPDATE SET number = excluded.number, at = now(); COMMIT; NOTIFY {CHANNEL}
"""
_FORGET_OLD_COMMITS = """
DELETE FROM commits WHERE connection IN
(SELECT connection FROM commits WHERE at < now() - interval '1 hour' FOR UPDATE SKIP LOCKED);
"""
# Row locks are all that there is to commit, and they need not wait for the disk.
_END_UNWRITTEN = "SET LOCAL synchronous_commit = off; COMMIT"
_END_BACKEND = "SELECT pg_terminate_backend(pid, 20000) FROM pg_stat_activity WHERE application_name = %s"


class DatabaseLink:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._connection: LabelledConnection
        self.in_transaction = False
        self._writes = False  # the transaction may write, and so holds locks
        self._has_written = False
        self._made: list[tuple[str, Sequence[object] | None, int | None]] = []
        self._doubt: tuple[str, int] | None = None  # a commit that was sent: its connection and number
        self._lost: list[str] = []  # connections whose other end may still hold locks

    def run(self, statement: str, values: Sequence[object] | None = None, *, varies: bool = False) -> list[Any]:
        """`varies` marks a statement whose answer may differ when it is made again."""
        if not self.in_transaction:
            with self._connected():
                return self._surely(lambda: self._rows(statement, values))
        self._has_written |= not statement.startswith(("SELECT", "BEGIN"))
        rows = self._surely(lambda: self._rows(statement, values))
        if len(self._made) <= LONGEST_REPLAY:
            self._made.append((statement, values, None if varies else hash(tuple(rows))))
        return rows

    @contextmanager
    def transaction(self, write: bool) -> Iterator[None]:
        if self.in_transaction:
            self._writes |= write
            yield
            return
        with self._connected():
            self.in_transaction, self._writes, self._has_written = True, write, False
            try:
                self.run(_BEGIN[write])
                yield
                if self._has_written:
                    self._surely(self._commit)
                    self._pool.listener.note_change()
            finally:
                self.in_transaction, self._made, self._doubt = False, [], None
                if self._connection.pgconn.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                    with suppress(psycopg.Error):  # COMMIT, after a read, keeps the prepared statements
                        self._connection.execute("ROLLBACK" if self._has_written else _END_UNWRITTEN, prepare=False)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        with self._pool.translated_errors():
            self._connection = self._pool.take()
        try:
            yield
        finally:
            self._pool.give_back(self._connection)

    def _rows(self, statement: str, values: Sequence[object] | None = None) -> list[Any]:
        cursor = self._connection.execute(statement, values, binary=values is not None)
        return cursor.fetchall() if cursor.rownumber is not None else []

    def _commit(self) -> None:
        connection = self._connection
        if self._doubt:  # it is still set only if the lost commit was found
            connection.execute(f"NOTIFY {CHANNEL}")
            return
        connection.commits += 1
        self._doubt = connection.label, connection.commits
        script = _COMMIT.format(label=connection.label, number=connection.commits)
        connection.execute(_FORGET_OLD_COMMITS + script if connection.commits == 1 else script, prepare=False)

    def _surely(self, call: Callable[[], T]) -> T:
        try:
            for _ in range(RECONNECTIONS):
                if was_lost := self._connection.closed:
                    self._connection = self._pool.connect()  # which has waited long enough, if it fails
                try:
                    if was_lost:
                        self._recover()
                    return call()
                except psycopg.Error as error:
                    if not (self._connection.broken or isinstance(error, psycopg.errors.DeadlockDetected)):
                        raise
                    self._lost.append(self._connection.label)
                    self._connection.close()
            raise psycopg.OperationalError("the server keeps closing the connection")
        except psycopg.Error as error:
            if self._doubt and self._connection.closed:
                raise _in_doubt(self._pool.name) from error
            raise failures.translated(self._pool.name, error) from error

    def _recover(self) -> None:
        try:
            self._end_the_lost()
            if self._doubt and self._rows("SELECT 1 FROM commits WHERE connection = %s AND number = %s", self._doubt):
                return
            self._doubt = None
            self._replay()
        except BaseException:
            if not self._connection.broken:
                self._connection.close()  # half a transaction must never be committed
            raise

    def _end_the_lost(self) -> None:
        """Ends the server's side of each lost connection. Until it has ended, its commit may yet happen."""
        while self._lost and self._writes:
            if (False,) not in self._rows(_END_BACKEND, self._lost[-1:]):
                self._lost.pop()
        self._lost.clear()

    def _replay(self) -> None:
        if len(self._made) > LONGEST_REPLAY:
            raise failures.busy(self._pool.name, "the connection was lost")
        for statement, values, answer in self._made:
            if answer not in (hash(tuple(self._rows(statement, values))), None):
                raise failures.busy(self._pool.name, "the connection was lost, and another writer came first")


def _in_doubt(name: str) -> StoreError:
    return StoreError(
        "store_unreachable",
        f"The store {name} went away during a commit, so this write may or may not have been made.",
        "When it is back, see `goalkeeper history`. A command with the same --key is safe to repeat.",
    )
