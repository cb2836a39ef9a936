import multiprocessing
import shutil
from contextlib import closing

import apsw
import pytest

from goalkeeper.errors import BadInput, Refused, StoreError
from goalkeeper.kernel.commands.attempts import StartAttempt
from goalkeeper.kernel.commands.lifecycle import Pause
from goalkeeper.kernel.commands.todos import AddTodo
from goalkeeper.kernel.spec import TodoSpec
from goalkeeper.store import backup, connection
from goalkeeper.store.audit import audit
from goalkeeper.store.home import Home
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.store.store import Store
from support.kernel import EMPTY, NOW, actor_for, start_command, turn_commands

REF = GoalRef("project", "g")


def add_todo(title, todo_id=""):
    return AddTodo(TodoSpec(todo_id, title))


def execute(store, command, key=None):
    return store.execute(REF, command, actor_for(command), NOW, Key.of(key, command))


@pytest.fixture
def home(tmp_path):
    """A store with a goal that has had one turn."""
    made = Home(tmp_path / "state")
    with closing(Store.open(made)) as store:
        store.rows.save_project(REF.project, tmp_path)
        store.put(b"")
        for command in [start_command(), StartAttempt("t", "goal", "shell", "off", EMPTY), *turn_commands("t", "tree")]:
            execute(store, command)
    return made


@pytest.fixture
def store(home):
    with closing(Store.open(home)) as opened:
        yield opened


def tamper(home, statement):
    with closing(apsw.Connection(str(home.database))) as database:
        database.execute(f"DROP TRIGGER events_are_not_changed; DROP TRIGGER events_are_not_deleted; {statement}")


def test_commits_are_durable_and_private(store, home):
    settings = [store.rows.connection.pragma(name) for name in ("journal_mode", "synchronous")]

    assert settings == ["wal", 2]
    assert (home.path.stat().st_mode & 0o777, home.database.stat().st_mode & 0o777) == (0o700, 0o600)


def test_the_same_key_gives_the_stored_reply_and_another_request_is_a_conflict(store):
    first = execute(store, add_todo("Write docs"), key="k")
    execute(store, add_todo("Later"))

    assert execute(store, add_todo("Write docs"), key="k") == first
    assert len(store.goal(REF).todos) == 3
    with pytest.raises(Refused, match="different request"):
        execute(store, add_todo("Something else"), key="k")


def test_a_refused_command_writes_nothing_and_does_not_use_up_its_key(store):
    head = store.rows.head(REF)
    with pytest.raises(BadInput):
        execute(store, add_todo("x" * 1001), key="k")

    assert store.rows.head(REF) == head
    assert execute(store, add_todo("short"), key="k").events


def test_the_log_cannot_be_changed_through_sql(store):
    for statement in ("UPDATE events SET actor = 'x'", "DELETE FROM events"):
        with pytest.raises(apsw.ConstraintError, match="append-only"):
            store.rows.connection.execute(statement)


def test_a_write_touches_only_the_todos_that_it_changes(store):
    for number in range(50):
        execute(store, add_todo(f"Todo {number}"))
    before = store.rows.connection.total_changes()

    execute(store, add_todo("One more"))

    assert store.rows.connection.total_changes() - before == 3  # the event, the goal, the todo


def add_todos(path, name):
    with closing(Store.open(Home(path))) as store:
        for number in range(20):
            execute(store, add_todo("t", f"{name}-{number}"))
            execute(store, add_todo("once"), key="shared")


def test_writers_in_several_processes_lose_nothing(store, home):
    writers = [multiprocessing.get_context("fork").Process(target=add_todos, args=(home.path, n)) for n in "abcd"]
    store.close()
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()

    with closing(Store.open(home)) as reopened:
        assert len(reopened.goal(REF).todos) == 1 + 4 * 20 + 1
        assert audit(reopened).ok


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("UPDATE events SET actor = 'owner:x' WHERE seq = 3", "chain breaks at event 3"),
        ("DELETE FROM events WHERE seq = 2", "chain breaks at event 2"),
        ("DELETE FROM events WHERE seq = 11", "log ends at event 10"),
        ("""UPDATE goals SET state = replace(state, '"slots":1', '"slots":0')""", "does not give its stored state"),
        ("DELETE FROM todos", "does not give its stored state"),
        ("DELETE FROM goals", "has events but no state"),
        ("DELETE FROM blobs", "names a blob that is missing"),
        ("UPDATE blobs SET deflated = x'00'", "is altered"),
    ],
)
def test_the_check_names_what_was_tampered_with(home, statement, fault):
    tamper(home, statement)

    with closing(Store.open(home)) as store, pytest.raises(StoreError, match=fault):
        audit(store)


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
        Store.open(home)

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
    backup.back_up(store, home, tmp_path / "backup")
    execute(store, Pause())
    store.close()

    _, previous = backup.restore(home, tmp_path / "backup", NOW)

    with closing(Store.open(home)) as restored, closing(Store.open(Home(previous))) as kept:
        assert (restored.goal(REF).lifecycle, kept.goal(REF).lifecycle) == ("open", "paused")


def test_a_damaged_backup_is_refused_and_the_store_is_left_alone(store, home, tmp_path):
    file = tmp_path / "backup"
    backup.back_up(store, home, file)
    with pytest.raises(BadInput, match="already exists"):
        backup.back_up(store, home, file)
    file.write_bytes(file.read_bytes().replace(b"owner:test", b"owner:evil"))

    with pytest.raises(BadInput, match="hash chain"):
        backup.restore(home, file, NOW)

    assert audit(store).goals == 1
