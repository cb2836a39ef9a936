"""Choosing the store that an environment names. Each kind is imported only when chosen."""

from __future__ import annotations

from typing import TYPE_CHECKING

from goalkeeper.store import connection
from goalkeeper.store.home import Home, on_the_server
from goalkeeper.store.sqlite import Sqlite

if TYPE_CHECKING:
    from goalkeeper.store.postgres.database import Postgres
    from goalkeeper.store.rows import Database, Rows
    from goalkeeper.store.store import Store


def open_store(home: Home, rows: Rows | None = None) -> Store:
    """Opens the store for writing too. Pass the home's `rows` if they are open already."""
    if home.servers:
        from goalkeeper.team.remote_store import RemoteStore

        return RemoteStore(rows or open_rows(home))
    from goalkeeper.store.store import Store  # a command that only reads never loads the rules for writing

    return Store(rows or open_rows(home))


def open_rows(home: Home) -> Rows:
    """Opens the store for reading, and makes it if this is its first use."""
    if home.servers:
        from goalkeeper.team.remote_rows import RemoteRows

        return RemoteRows(home, home.servers)
    return open_database(home)


def open_database(home: Home) -> Database:
    if home.servers:
        raise on_the_server()
    return postgres(home).open() if home.store_url else Sqlite.open(home)


def exists(home: Home) -> bool:
    """Whether there is a store to read. One that was there and has gone is an error."""
    return bool(home.servers) or (postgres(home).exists() if home.store_url else connection.exists(home))


def name(home: Home) -> str:
    if home.servers:
        return ", ".join(home.servers.urls)
    return postgres(home).name if home.store_url else str(home.database)


def postgres(home: Home) -> Postgres:
    """The PostgreSQL store, which connects when it is first used."""
    try:
        from goalkeeper.store.postgres.database import Postgres
    except ImportError as error:
        from goalkeeper import extras

        raise extras.missing("postgres", "GOALKEEPER_STORE") from error
    return Postgres(home)
