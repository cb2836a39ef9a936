"""Opening a state folder's store, wherever that is."""

from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_rows
from goalkeeper.store.rows import Rows
from goalkeeper.store.store import Store


def open_store(home: Home, rows: Rows | None = None) -> Store:
    """`rows` are the home's, if they are open already."""
    rows = rows or open_rows(home)
    if home.servers is None:
        return Store(rows)
    from goalkeeper.store.remote.store import RemoteStore

    return RemoteStore(rows)
