"""What holds for the SQLite file alone."""

import shutil
from contextlib import closing

import apsw
import pytest

from goalkeeper.errors import StoreError
from goalkeeper.kernel.lifecycle.commands import Pause
from goalkeeper.store import backup, connection
from goalkeeper.store.audit import audit
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from support.kernel import NOW
from support.stores import REF, add_todo, execute, tamper


@pytest.fixture
def store_url():
    return None


def test_commits_are_durable_and_private(store, home):
    settings = [store.rows.connection.pragma(name) for name in ("journal_mode", "synchronous")]

    assert settings == ["wal", 2]
    assert (home.path.stat().st_mode & 0o777, home.database.stat().st_mode & 0o777) == (0o700, 0o600)


def test_a_write_touches_only_the_todos_that_it_changes(store):
    for number in range(50):
        execute(store, add_todo(f"Todo {number}"))
    before = store.rows.connection.total_changes()

    execute(store, add_todo("One more"))

    assert store.rows.connection.total_changes() - before == 3  # the event, the goal, the todo


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda home: home.database.write_bytes(b""), "store_damaged"),
        (lambda home: home.database.write_bytes(b"not a database" * 500), "store_damaged"),
        (lambda home: tamper(home, "PRAGMA application_id = 7"), "store_damaged"),
        (lambda home: tamper(home, "PRAGMA user_version = 999"), "store_too_new"),
        (lambda home: home.database.unlink(), "store_vanished"),
    ],
)
def test_a_store_that_cannot_be_used_is_reported_and_kept(home, spoil, code):
    spoil(home)
    before = home.database.exists() and home.database.read_bytes()

    with pytest.raises(StoreError) as error:
        open_store(home)

    assert error.value.code == code
    assert (home.database.exists() and home.database.read_bytes()) == before


def test_a_migration_is_applied_whole_or_not_at_all(store, home, tmp_path):
    folder = shutil.copytree(connection.MIGRATIONS, tmp_path / "migrations")
    database, format_now = store.rows.connection, store.rows.connection.pragma("user_version")
    (folder / "9999_next.sql").write_text("CREATE TABLE extra (x); SELECT * FROM nowhere;")
    with pytest.raises(apsw.SQLError):
        connection.migrate(database, home.database, folder)
    assert (database.pragma("user_version"), database.table_exists(None, "extra")) == (format_now, False)

    (folder / "9999_next.sql").write_text("CREATE TABLE extra (x);")
    connection.migrate(database, home.database, folder)

    assert (database.pragma("user_version"), database.table_exists(None, "extra")) == (format_now + 1, True)
    assert audit(store).events == 11


def test_a_restore_brings_back_the_backup_and_keeps_the_store_that_was_there(store, home, tmp_path):
    backup.back_up(home, tmp_path / "backup")
    execute(store, Pause())
    store.close()

    _, previous = backup.restore(home, tmp_path / "backup", NOW)

    with closing(open_store(home)) as restored, closing(open_store(Home(previous))) as kept:
        assert (restored.goal(REF).lifecycle, kept.goal(REF).lifecycle) == ("open", "paused")
