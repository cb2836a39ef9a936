"""Opening the store in PostgreSQL, and looking after it.

A state folder serves one store, since its checkpoints belong to that store's log. Its witness file says which.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Self

from psycopg import errors

from goalkeeper.errors import StoreError
from goalkeeper.store import connection
from goalkeeper.store.home import Home
from goalkeeper.store.postgres import schema
from goalkeeper.store.postgres.pool import pool_for
from goalkeeper.store.postgres.rows import PostgresRows
from goalkeeper.store.records import PRUNED, Key, Reply

_IDLE = "deflated <> ? AND (reused_at IS NULL OR reused_at < now() - interval '1 day')"


class Postgres(PostgresRows):
    def __init__(self, home: Home) -> None:
        super().__init__(pool_for(home.store_url or ""))
        self._home = home

    def open(self) -> Self:
        if not self.exists():
            self.create()
        if not connection.elsewhere(self._home):
            self.bind_home()
        return self

    def exists(self) -> bool:
        if os.path.exists(self._home.database):
            raise StoreError(
                "two_stores",
                f"GOALKEEPER_STORE names {self.name}, and {self._home.path} has a SQLite store.",
                "Move that in with `goalkeeper store move`, or leave it and set another GOALKEEPER_HOME.",
            )
        found, known = self._identity(), connection.elsewhere(self._home)
        if known and found is None:
            raise connection.vanished(self.name)
        if known and found != known.id:
            raise StoreError(
                "other_store",
                f"{self._home.path} belongs to the store that was at {known.name}, and {self.name} holds another.",
                "Correct GOALKEEPER_STORE, or give the old store up with `goalkeeper connect --fresh`.",
            )
        return found is not None

    def create(self) -> None:
        """Makes the tables if they are missing."""
        schema.migrate(self._link, self.name)

    def bind_home(self) -> None:
        """From now on the state folder refuses any other store."""
        self._pool.store_id = None
        connection.bind(self._home, connection.Elsewhere(self._identity() or "", self.name))

    @contextmanager
    def afresh(self, now: datetime) -> Iterator[str | None]:
        """An empty store, which others see only once the block has ended. Gives where the old one is kept."""
        with self.transaction(write=True):
            yield schema.start_afresh(self._link, self.name, now)
        self.bind_home()

    def asks_for_password(self) -> bool:
        with self._pool.apart() as database:
            return database.pgconn.used_password

    def replies(self) -> Iterator[tuple[str, Key, Reply]]:
        for project, key, *reply in self._rows("SELECT * FROM replies"):
            yield project, Key(key.decode(), reply[0]), Reply(*reply)

    def idle_blobs(self) -> dict[str, int]:
        return dict(self._rows(f"SELECT sha256, length(deflated) FROM blobs WHERE {_IDLE}", PRUNED))

    def prune_blob(self, digest: str) -> bool:
        statement = f"UPDATE blobs SET deflated = ?, reused_at = NULL WHERE sha256 = ? AND {_IDLE} RETURNING 1"
        return bool(self._write(statement, PRUNED, digest, PRUNED))

    def reclaim(self) -> None:
        """Only VACUUM FULL shrinks the files.

        It holds up all who use blobs, so it must end long before they give up.
        """
        with self._pool.apart() as database:
            try:
                database.execute("SET statement_timeout = '10s'")
                database.execute("VACUUM FULL blobs")
            except errors.QueryCanceled:
                database.execute("SET statement_timeout = 0")
                database.execute("VACUUM blobs")

    def _identity(self) -> str | None:
        if self._pool.store_id is None:
            self._pool.store_id = schema.identity(self._link, self.name)
        return self._pool.store_id
