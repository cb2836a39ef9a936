"""Backing a store up, restoring it, and moving it into PostgreSQL.

A backup is one SQLite file: the store, and a table with the checkpoints' files.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import apsw

from goalkeeper.errors import BadInput, StoreError
from goalkeeper.store import connection, opening
from goalkeeper.store.audit import audit
from goalkeeper.store.copying import copy
from goalkeeper.store.home import Home
from goalkeeper.store.records import StoreAudit
from goalkeeper.store.sqlite import Sqlite
from goalkeeper.store.store import Store

PIECE_BYTES = 8 * 1024 * 1024
_CHECKPOINT_FILES = ("*/git/HEAD", "*/git/config", "*/git/let-go", "*/git/objects/??/*", "*/git/objects/pack/pack-*")


def back_up(home: Home, target: Path) -> StoreAudit:
    """It is safe to call while goals run. The copy is checked before it gets its name."""
    if os.path.lexists(target) or not target.parent.is_dir():
        why = "already exists" if os.path.lexists(target) else "is in a folder that does not exist"
        raise BadInput("bad_target", f"{target} {why}.", "Name a new file in an existing folder.")
    with connection.translated_errors(target), tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = _snapshot(home, Home(Path(folder)))
        with closing(Sqlite(draft)) as backup:
            found = audit(Store(backup))
            with backup.transaction(write=True):  # after the log, so that all that it names is there
                backup.connection.execute("CREATE TABLE checkpoint_files (path TEXT, start INTEGER, piece BLOB)")
                backup.connection.executemany("INSERT INTO checkpoint_files VALUES (?, ?, ?)", _pieces(home))
        draft.rename(target)
    return found


def restore(home: Home, source: Path, now: datetime) -> tuple[StoreAudit, Path | str | None]:
    """Nothing is touched until the backup has passed its check. Returns where the old store was put, too."""
    if not source.is_file():
        raise BadInput("no_file", f"There is no file {source}.", "Name a file that `goalkeeper store backup` wrote.")
    with connection.translated_errors(home.database):
        home.make()
        with tempfile.TemporaryDirectory(dir=home.path) as folder:
            draft = Path(folder, "store.db")
            draft.touch(mode=0o600)
            shutil.copyfile(source, draft)
            found = _unpack(draft, source, home)
            if home.store_url:
                database = opening.postgres(home)
                with closing(Sqlite(draft)) as backup, database.afresh(now) as schema:
                    copy(backup, database)
                return found, schema
            old = set_aside(home, now)
            draft.rename(home.database)
        connection.bind(home, None)
    return found, old


def start_afresh(home: Home, now: datetime) -> Path | str | None:
    """Make an empty store. Returns where the one that was there is kept."""
    if home.store_url:
        with opening.postgres(home).afresh(now) as schema:
            return schema
    kept = set_aside(home, now)
    connection.create(home)
    return kept


def set_aside(home: Home, now: datetime, why: str = "replaced") -> Path | None:
    """Move the store's files into a folder of their own, where they are kept."""
    files = list(home.path.glob(f"{home.database.name}*"))
    if not files:
        return None
    folder = Path(tempfile.mkdtemp(prefix=f"{why}-{now:%Y%m%d-%H%M%S}-", dir=home.path))
    for file in files:
        file.rename(folder / file.name)
    return folder


def _snapshot(home: Home, scratch: Home) -> Path:
    """One SQLite file with all that the store held at one moment."""
    if home.store_url:
        connection.create(scratch)
        with closing(Sqlite(scratch.database)) as file:
            file.connection.pragma("journal_mode", "delete")
            copy(opening.open_database(home), file)
    else:
        scratch.database.touch(mode=0o600)
        with connection.translated_errors(home.database), closing(Sqlite.open(home)) as live:
            live.connection.execute("VACUUM INTO ?", [str(scratch.database)])
    return scratch.database


def _pieces(home: Home) -> Iterator[tuple[str, int, bytes]]:
    for file in (file for pattern in _CHECKPOINT_FILES for file in home.workspaces.glob(pattern)):
        with suppress(FileNotFoundError), file.open("rb") as opened:  # git's temporary files come and go
            while piece := opened.read(PIECE_BYTES):
                yield file.relative_to(home.workspaces).as_posix(), opened.tell() - len(piece), piece


def _unpack(draft: Path, source: Path, home: Home) -> StoreAudit:
    try:
        with closing(Sqlite(draft)) as backup:
            found = audit(Store(backup))
            database = backup.connection
            if database.table_exists(None, "checkpoint_files"):
                _write_checkpoint_files(database, draft.parent / "files", home)
                database.execute("DROP TABLE checkpoint_files; VACUUM")
            database.pragma("journal_mode", "wal")
            return found
    except StoreError as error:
        if error.code not in ("store_damaged", "store_too_new"):
            raise
        cause = error.message.replace(f"The store {draft}", f"The backup {source}")
        raise BadInput("bad_backup", cause, "The present store was left as it is. Use another backup.") from error


def _write_checkpoint_files(database: apsw.Connection, staging: Path, home: Home) -> None:
    """Git objects are named by their content, so the backup's can be added to those that are there."""
    for path, start, piece in database.execute("SELECT path, start, piece FROM checkpoint_files ORDER BY rowid"):
        relative = Path(str(path))
        if not relative.is_absolute() and ".." not in relative.parts and isinstance(piece, bytes):
            (staging / relative).parent.mkdir(parents=True, exist_ok=True)
            with (staging / relative).open("ab" if start else "wb") as file:
                file.write(piece)
    for staged in [path for path in staging.rglob("*") if path.is_file()]:
        relative = staged.relative_to(staging)
        (home.workspaces / relative.parts[0] / "git" / "refs").mkdir(parents=True, exist_ok=True)
        (home.workspaces / relative).parent.mkdir(parents=True, exist_ok=True)
        staged.replace(home.workspaces / relative)


def move(home: Home, now: datetime) -> tuple[StoreAudit, Path | None]:
    """Moves the SQLite store into PostgreSQL, and also returns where it is kept. If cut short, it can be run again."""
    target = opening.postgres(home)
    # The write lock is held to the end, so that no write is made that the copy lacks.
    with closing(Sqlite(home.database)) as source, source.transaction(write=True):
        audit(Store(source))
        with target.transaction(write=True):
            target.create()
            moved = copy(source, target)
        target.bind_home()
        return moved, set_aside(home, now, "moved")
