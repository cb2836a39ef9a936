"""Opening the SQLite file, and noticing when it is damaged. It is never replaced by an empty one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import apsw

from goalkeeper.errors import StoreError
from goalkeeper.store.home import Home
from goalkeeper.whole_files import write_whole

APPLICATION_ID = int.from_bytes(b"GOAL")
MIGRATIONS = Path(__file__).with_name("migrations")
BUSY_TIMEOUT_MS = 30_000
SHRINK_TIMEOUT_MS = 2_000
SHRINK_PAGES = 2_000
RESTORE_HINT = "Nothing was replaced. Bring back a backup with `goalkeeper store restore FILE`."


class Elsewhere(NamedTuple):
    """The store in PostgreSQL that a state folder belongs to."""

    id: str
    name: str


def elsewhere(home: Home) -> Elsewhere | None:
    try:
        store_id, _, name = home.witness.read_text(encoding="utf-8", errors="replace").partition(" ")
    except OSError:
        return None
    return Elsewhere(store_id, name) if store_id else None


def bind(home: Home, store: Elsewhere | None) -> None:
    """Ties the state folder to a store in PostgreSQL or, with None, to its own SQLite store."""
    with translated_errors(home.witness):
        home.make()
        write_whole(home.witness, " ".join(store or ()).encode())


def exists(home: Home) -> bool:
    """Whether there is a store. One that was there and has gone is an error."""
    was_created = os.path.exists(home.witness)  # asked first: it is written last
    if was_created and (store := elsewhere(home)):
        raise StoreError(
            "store_elsewhere",
            f"The goals of {home.path} are in {store.name}, and GOALKEEPER_STORE is not set.",
            "Set it to that database's URL. For a separate SQLite store, set another GOALKEEPER_HOME.",
        )
    if os.path.exists(home.database):
        return True
    if was_created:
        raise vanished(home.database)
    return False


def vanished(name: Path | str) -> StoreError:
    return StoreError(
        "store_vanished",
        f"The store {name} has vanished.",
        f"{RESTORE_HINT} To give up its goals and begin again, run `goalkeeper connect --fresh`.",
    )


def damaged(name: Path | str, how: str) -> StoreError:
    return StoreError("store_damaged", f"The store {name} is damaged: {how}.", RESTORE_HINT)


def too_new(name: Path | str, found: int, known: int) -> StoreError:
    return StoreError(
        "store_too_new",
        f"The store {name} has format {found}, and this Goalkeeper reads up to {known}.",
        "It was left as it is. Upgrade Goalkeeper.",
    )


def create(home: Home) -> None:
    """Build the store aside and link it into place, so that no process ever sees half of one."""
    import tempfile  # slow to import, and needed only this once

    with translated_errors(home.database):
        home.make()
        with tempfile.TemporaryDirectory(dir=home.path) as folder:
            fresh = Path(folder, "store.db")
            fresh.touch(mode=0o600)
            connection = apsw.Connection(str(fresh))
            connection.pragma("auto_vacuum", "incremental")
            connection.pragma("application_id", APPLICATION_ID)
            migrate(connection, fresh)
            connection.pragma("journal_mode", "wal")
            connection.close()
            with suppress(FileExistsError):
                os.link(fresh, home.database)
        home.witness.touch()


def connect(path: Path) -> apsw.Connection:
    with translated_errors(path):
        # SQLite would take an empty file for a new database, and delete the write-ahead log beside it.
        if path.stat().st_size == 0:
            raise damaged(path, "the file is empty")
        connection = apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READWRITE)
        connection.set_busy_timeout(BUSY_TIMEOUT_MS)
        leave_files_on_close(connection, True)
        if connection.pragma("application_id") != APPLICATION_ID:
            raise damaged(path, "it is not a Goalkeeper store")
        if os.path.exists(_doubt(path)):
            _require_whole(connection, path)
        connection.pragma("synchronous", "full")
        migrate(connection, path)
        leave_files_on_close(connection, False)
        return connection


def _doubt(path: Path) -> str:
    """The marker left by a process that saw the store cut short. The write-ahead log can hide that from all others."""
    return f"{path}-doubt"


def _require_whole(connection: apsw.Connection, path: Path) -> None:
    if connection.pragma("quick_check", 1) != "ok":
        raise damaged(path, "it was cut short")
    with suppress(OSError):
        os.unlink(_doubt(path))


def leave_files_on_close(connection: apsw.Connection, leave: bool) -> None:
    """Closing folds the write-ahead log into the file, which must not happen to a store that is in doubt."""
    connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(leave))


def migrate(connection: apsw.Connection, path: Path, folder: Path = MIGRATIONS) -> None:
    """Bring the store up to the newest format, all at once or not at all."""
    scripts = sorted(each for each in folder.iterdir() if each.suffix == ".sql")
    found = connection.pragma("user_version")
    if found > len(scripts):
        raise too_new(path, found, len(scripts))
    if found < len(scripts):
        with transaction(connection, "IMMEDIATE"):
            for script in scripts[connection.pragma("user_version") :]:  # another process may have been first
                connection.execute(script.read_text(encoding="utf-8"))
            connection.pragma("user_version", len(scripts))


def shrink(connection: apsw.Connection, path: Path) -> None:
    """Shrinks the file in short steps, so that others can write. Each step first records how small the file may get."""
    while connection.pragma("auto_vacuum") and connection.pragma("freelist_count"):
        with transaction(connection, "IMMEDIATE"):
            connection.execute(f"PRAGMA incremental_vacuum({SHRINK_PAGES})").fetchall()
            size_bytes = connection.pragma("page_count") * connection.pragma("page_size")
            write_whole(Path(f"{path}-floor"), b"%d" % min(size_bytes, _floor(path)), durable=False)
    connection.set_busy_timeout(SHRINK_TIMEOUT_MS)  # it holds writers up while it waits, and a later one will do
    connection.pragma("wal_checkpoint", "truncate")
    connection.set_busy_timeout(BUSY_TIMEOUT_MS)


def _floor(path: Path) -> float:
    """The smallest size to which pruning has shrunk the file. Anything smaller is damage."""
    try:
        return int(Path(f"{path}-floor").read_text())
    except (OSError, ValueError):
        return float("inf")


@contextmanager
def transaction(connection: apsw.Connection, mode: str) -> Iterator[None]:
    connection.execute(f"BEGIN {mode}")
    try:
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


@contextmanager
def translated_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError) as error:
        raise damaged(path, str(error)) from error
    except apsw.FullError as error:
        raise StoreError(
            "disk_full", f"The disk that holds {path} is full.", "Free some space and run again."
        ) from error
    except apsw.BusyError as error:
        raise StoreError("store_busy", f"Another process keeps {path} locked.", "End it, or try again.") from error
    except (apsw.Error, OSError) as error:
        raise StoreError(
            "store_unreachable",
            f"The store {path} cannot be read or written: {error}.",
            "Check its folder's permissions and free space, or point GOALKEEPER_HOME elsewhere.",
        ) from error


class Watch:
    """Notices a store that is deleted, replaced or cut short while it is open. SQLite would write on, unseen."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._log = f"{home.database}-wal"
        self._file = home.database.stat()
        self._log_inode = _inode_of(self._log)

    def verify(self) -> None:
        path = self._home.database
        try:
            now = path.stat()
        except FileNotFoundError:
            raise vanished(path) from None
        if now.st_ino != self._file.st_ino:
            raise StoreError("store_replaced", f"The store {path} was replaced while in use.", "Run the command again.")
        if now.st_size < self._file.st_size and now.st_size < _floor(path):
            with suppress(OSError):
                Path(_doubt(path)).touch()
            raise damaged(path, "it was cut short while in use")
        if self._log_inode and _inode_of(self._log) != self._log_inode:
            raise damaged(path, "its write-ahead log was removed while in use")
        self._file = now


def _inode_of(file: str) -> int | None:
    try:
        return os.stat(file).st_ino
    except FileNotFoundError:
        return None
