"""Removing what a host has kept of one session, so that a later agent cannot read it."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import apsw

from goalkeeper.hosts.base import Host
from goalkeeper.sandbox.places import bytes_of
from goalkeeper.workspace import disk

_SHORTEST_ID = 8  # anything shorter could be part of another file's name
_OPENING_BYTES = 64_000
_PATIENCE_MS = 5_000
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SESSION_COLUMNS = """
    SELECT tables.name, columns.name FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns
    WHERE tables.type = 'table' AND columns.name IN ('id', 'thread_id', 'session_id', 'aggregate_id')
"""


def forget_session(host: Host, env: Mapping[str, str], session: str | None, began_at: datetime) -> None:
    """Hosts name a session's files after it, or name it in the first line, as they do for its sub-agents."""
    if (home := host.home(env)) is None or not session or len(session) < _SHORTEST_ID:
        return
    sessions = {session}
    for folder, folders, files in os.walk(home.folder):
        for path in (Path(folder, name) for name in (*folders, *files)):
            if session in path.name or _opens_with(path, session, began_at):
                sessions.update(_UUID.findall(path.name))
                disk.destroy(str(path))
    for database in (*home.folder.glob("*.sqlite"), *home.folder.glob("*.db")):
        if database.is_file() and not database.is_symlink():
            with suppress(apsw.Error), closing(apsw.Connection(str(database), apsw.SQLITE_OPEN_READWRITE)) as opened:
                _delete_rows(opened, sessions)


def _delete_rows(database: apsw.Connection, sessions: Collection[str]) -> None:
    """Codex and OpenCode also keep their sessions in SQLite. What is deleted is overwritten."""
    database.set_busy_timeout(_PATIENCE_MS)
    database.pragma("trusted_schema", "off")
    database.pragma("secure_delete", "on")
    for table, column in database.execute(_SESSION_COLUMNS).fetchall():
        quoted = str(table).replace('"', '""')
        database.executemany(f'DELETE FROM "{quoted}" WHERE {column!s} = ?', [(each,) for each in sessions])
    database.pragma("wal_checkpoint(truncate)")


def _opens_with(path: Path, session: str, began_at: datetime) -> bool:
    status = disk.status_of(str(path)) if path.suffix == ".jsonl" else None
    if status is None or status.st_mtime < began_at.timestamp():
        return False
    return session.encode() in bytes_of(path, _OPENING_BYTES).partition(b"\n")[0]
