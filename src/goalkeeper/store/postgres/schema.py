"""Making the tables, and bringing them up to the newest format."""

from datetime import datetime
from pathlib import Path

from goalkeeper.errors import StoreError
from goalkeeper.store import connection
from goalkeeper.store.postgres.link import DatabaseLink
from goalkeeper.store.postgres.pool import SCHEMA

MIGRATIONS = Path(__file__).with_name("migrations")
OLDEST_SERVER = 14


def identity(link: DatabaseLink, name: str, folder: Path = MIGRATIONS) -> str | None:
    """The store's id, or None if the database has no store. An older format is migrated."""
    if not _has_tables(link):
        return None
    [(store_id, found)] = link.run("SELECT id, format FROM store")
    if found != len(_scripts(folder)):
        migrate(link, name, folder)
    return str(store_id)


def migrate(link: DatabaseLink, name: str, folder: Path = MIGRATIONS) -> None:
    """Makes the tables or brings them up to the newest format, all at once or not at all."""
    scripts = _scripts(folder)
    with link.transaction(write=True):
        _lock(link)
        found = link.run("SELECT format FROM store")[0][0] if _has_tables(link) else 0
        if found > len(scripts):
            raise connection.too_new(name, found, len(scripts))
        if not found:
            _make_schema(link, name)
        for script in scripts[found:]:
            link.run(script.read_text(encoding="utf-8"))
        link.run("UPDATE store SET format = %s", [len(scripts)])


def start_afresh(link: DatabaseLink, name: str, now: datetime) -> str | None:
    """An empty store takes the place, and the id, of the one that is there. Returns where that one is kept."""
    with link.transaction(write=True):
        _lock(link)
        if not _has_tables(link):
            migrate(link, name)
            return None
        kept = f"{SCHEMA}_replaced_{now:%Y%m%d_%H%M%S_%f}"
        link.run(f"ALTER SCHEMA {SCHEMA} RENAME TO {kept}")
        migrate(link, name)
        link.run(f"UPDATE store SET id = old.id FROM {kept}.store old")
        return f"the schema {kept} of {name}"


def _scripts(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.sql"))


def _lock(link: DatabaseLink) -> None:
    link.run("SELECT 1 FROM pg_advisory_xact_lock(hashtext(%s), 0)", [SCHEMA])


def _has_tables(link: DatabaseLink) -> bool:
    return bool(link.run("SELECT 1 FROM pg_tables WHERE schemaname = %s AND tablename = 'store'", [SCHEMA]))


def _make_schema(link: DatabaseLink, name: str) -> None:
    [(version, encoding, is_there)] = link.run(
        "SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'),"
        " EXISTS (SELECT FROM pg_namespace WHERE nspname = %s)",
        [SCHEMA],
    )
    if version < OLDEST_SERVER or encoding != "UTF8":
        raise StoreError(
            "unsupported",
            f"{name} is a database of PostgreSQL {version} in the encoding {encoding}.",
            f"Use version {OLDEST_SERVER} or newer, and `createdb --encoding UTF8 --template template0`.",
        )
    if not is_there:  # one that was made for this user needs no right to make schemas
        link.run(f"CREATE SCHEMA {SCHEMA}")
