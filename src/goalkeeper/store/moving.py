"""Moving a state folder's SQLite store into PostgreSQL."""

from contextlib import closing
from datetime import datetime
from pathlib import Path

from goalkeeper.store import backup, opening
from goalkeeper.store.audit import audit
from goalkeeper.store.copying import copy
from goalkeeper.store.home import Home
from goalkeeper.store.records import StoreAudit
from goalkeeper.store.sqlite import Sqlite
from goalkeeper.store.store import Store


def move(home: Home, now: datetime) -> tuple[StoreAudit, Path | None]:
    """Returns where the SQLite store is kept, too. If it is cut short at any point, it can be run again."""
    target = opening.postgres(home)
    # The write lock is held to the end, so that no write is made that the copy lacks.
    with closing(Sqlite(home.database)) as source, source.transaction(write=True):
        audit(Store(source))
        with target.transaction(write=True):
            target.create()
            moved = copy(source, target)
        target.bind_home()
        return moved, backup.set_aside(home, now, "moved")
