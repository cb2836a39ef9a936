"""What can go wrong between Goalkeeper and PostgreSQL."""

import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from goalkeeper.errors import BadInput, StoreError
from goalkeeper.kernel.lifecycle.commands import Pause
from goalkeeper.runner import observer
from goalkeeper.store import backup
from goalkeeper.store.audit import audit
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.store.postgres import pool, schema
from goalkeeper.store.postgres.link import DatabaseLink
from goalkeeper.store.records import GoalRef
from support.kernel import NOW, start_command
from support.owner import wait_for
from support.postgres import PASSWORD, sql
from support.stores import REF, add_todo, execute


@pytest.fixture
def store_url(database_url):
    return database_url


class Cable:
    """Passes bytes on to the server, and can be cut at the next commit."""

    def __init__(self, port):
        self.cut = None  # "before" the server gets the commit, or "after"
        self.stays_cut = False
        self._port = port
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._open = []
        self.port = self._socket.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        for each in [self._socket, *self._open]:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while client := self._socket.accept()[0]:
                server = socket.create_connection(("127.0.0.1", self._port))
                self._open += [client, server]
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                sent, answered = b"INSERT INTO commits" in data, b"NOTIFY\0" in data
                if (self.cut, True) in (("before", sent), ("after", answered)):
                    client, self.cut = source if sent else target, None
                    if self.stays_cut:
                        self.close()
                    client.shutdown(socket.SHUT_RDWR)  # the server's end stays open, as if it had not noticed
                    return
                target.sendall(data)


@pytest.fixture
def cable(postgres):
    made = Cable(postgres.port)
    yield made
    made.close()


@pytest.fixture
def by_cable(home, postgres, cable):
    return open_store(Home(home.path, home.store_url.replace(f":{postgres.port}/", f":{cable.port}/")))


def end_connections(url):
    others = "datname = current_database() AND application_name LIKE 'goalkeeper %'"
    assert sql(url, f"SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE {others}")


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_commit_whose_answer_is_lost_is_made_exactly_once(store, by_cable, cable, when):
    cable.cut = when

    execute(by_cable, add_todo("Once"))

    assert cable.cut is None
    assert [todo.title for todo in store.goal(REF).todos.values()].count("Once") == 1
    assert audit(store).events == 12


def test_a_commit_that_cannot_be_looked_up_is_said_to_be_in_doubt(store, by_cable, cable, monkeypatch):
    connect, waits = pool.Pool.connect, []
    monkeypatch.setattr(pool.Pool, "connect", lambda self: waits.append(self) or connect(self))
    monkeypatch.setattr(pool, "PATIENCE_S", 0.2)
    cable.cut, cable.stays_cut = "after", True

    with pytest.raises(StoreError, match="may or may not have been made"):
        execute(by_cable, add_todo("Once"), key="k")

    assert len(waits) == 1
    execute(store, add_todo("Once"), key="k")
    assert audit(store).events == 12


def test_a_transaction_and_a_waiter_go_on_across_a_crash_of_the_server(store, home, postgres):
    seen = store.rows.changes()
    with ThreadPoolExecutor() as threads, store.rows.transaction(lock=REF):
        execute(store, add_todo("Before"))
        postgres.stop(crash=True)
        threads.submit(postgres.start)
        execute(store, add_todo("After"))

    assert audit(store).events == 13
    assert store.rows.changes() != seen
    wait_for(lambda: sql(home.store_url, "SELECT 1 FROM pg_stat_activity WHERE query = 'LISTEN goalkeeper'"))


def test_a_transaction_is_not_taken_up_again_if_another_writer_came_between(store, home):
    def overtaken():
        with store.rows.transaction(lock=REF):
            execute(store, add_todo("Mine"))
            end_connections(home.store_url)
            execute(open_store(home), Pause())

    with pytest.raises(StoreError, match="another writer came first"):
        overtaken()

    assert (audit(store).events, len(store.goal(REF).todos), store.goal(REF).lifecycle) == (12, 1, "paused")


def test_a_lock_holds_up_its_own_family_and_no_other_goal(store, home):
    child, stranger = GoalRef(REF.project, "child"), GoalRef(REF.project, "stranger")
    execute(store, start_command("child", parent=REF.goal), ref=child)
    execute(store, start_command("stranger"), ref=stranger)

    with ThreadPoolExecutor() as threads, store.rows.transaction(lock=child):
        held_up = threads.submit(execute, open_store(home), Pause())
        execute(open_store(home), Pause(), ref=stranger)
        wait_for(lambda: sql(home.store_url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
        assert not held_up.done()
    assert held_up.result().events


def test_many_threads_share_a_few_connections(home):
    with ThreadPoolExecutor(40) as threads:
        list(threads.map(lambda number: execute(open_store(home), add_todo(f"Todo {number}")), range(40)))

    [(connections,)] = sql(
        home.store_url, "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()"
    )
    assert connections <= pool.SIZE
    assert len(open_store(home).goal(REF).todos) == 41


def test_a_machine_whose_clock_is_wrong_goes_by_the_databases(store, monkeypatch):
    class AnHourFast(datetime):
        @staticmethod
        def now(zone):
            return datetime.now(zone) + timedelta(hours=1)

    monkeypatch.setattr(observer, "datetime", AnHourFast)
    clock = observer.Clock()

    clock.set_by(store.rows.now())

    assert abs(clock.now() - datetime.now(UTC)) < timedelta(minutes=10)


@pytest.mark.parametrize(
    ("statement", "code"),
    [
        ("DROP SCHEMA goalkeeper CASCADE", "store_vanished"),
        ("UPDATE store SET format = 999", "store_too_new"),
        ("UPDATE store SET id = 'another'", "other_store"),
    ],
)
def test_a_store_that_cannot_be_used_is_reported_and_never_made_anew(home, statement, code):
    sql(home.store_url, statement)
    for _ in range(2):
        pool.close_all()
        with pytest.raises(StoreError) as error:
            open_store(home)
        assert error.value.code == code


def test_a_database_that_cannot_hold_all_text_is_refused(postgres, tmp_path):
    url = postgres.new_database("ENCODING LATIN1 TEMPLATE template0")

    with pytest.raises(StoreError, match="in the encoding LATIN1"):
        open_store(Home(tmp_path, url))


def test_several_first_users_at_once_make_one_store(store_url, tmp_path):
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda name: open_store(Home(tmp_path / name, store_url)), "abcd"))

    assert len({(tmp_path / name / "store.created").read_text() for name in "abcd"}) == 1


def test_a_migration_is_applied_whole_or_not_at_all(store, home, tmp_path):
    folder, link = (
        shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations"),
        DatabaseLink(pool.pool_for(home.store_url)),
    )
    (folder / "9999_next.sql").write_text("CREATE TABLE extra (x int); SELECT 1 / 0;")
    found = "SELECT format, to_regclass('extra') IS NOT NULL FROM store"
    [(format_now, _)] = link.run(found)
    with pytest.raises(StoreError, match="division by zero"):
        schema.identity(link, "the store", folder)
    assert link.run(found) == [(format_now, False)]

    (folder / "9999_next.sql").write_text("CREATE TABLE extra (x int);")
    schema.identity(link, "the store", folder)

    assert link.run(found) == [(format_now + 1, True)]
    assert audit(store).events == 11


def test_a_restore_keeps_the_store_that_was_there(store, home, tmp_path):
    backup.back_up(home, tmp_path / "backup")
    execute(store, Pause())

    _, kept = backup.restore(home, tmp_path / "backup", NOW)

    assert sql(home.store_url, f"SELECT lifecycle FROM {kept.split()[2]}.goals") == [("paused",)]
    assert store.goal(REF).lifecycle == "open"


@pytest.mark.parametrize(
    ("url", "error", "cause"),
    [
        ("postgresql://goalkeeper:x{secret}@{at}/postgres", StoreError, "password authentication failed"),
        ("postgresql://goalkeeper@{at}/nowhere?password={secret}", StoreError, '"nowhere" does not exist'),
        ("postgresql://goalkeeper:x@{secret}@{at}/postgres", BadInput, "%40 for @"),
        ("postgresql://goalkeeper:1/{secret}@{at}/postgres", BadInput, "%2F for /"),
        ("postgresql://goalkeeper:%{secret}%zz@{at}/postgres", BadInput, "%25 for %"),
        ("postgresql://goalkeeper:{secret}", BadInput, "not a PostgreSQL URL"),
        ("mysql://goalkeeper:{secret}@{at}/postgres", BadInput, "not a PostgreSQL URL"),
    ],
)
def test_a_bad_url_gets_its_cause_and_its_password_is_not_shown(postgres, tmp_path, url, error, cause):
    with pytest.raises(error, match=cause) as raised:
        open_store(Home(tmp_path, url.format(secret=PASSWORD, at=f"127.0.0.1:{postgres.port}")))

    assert PASSWORD[2:] not in f"{raised.value} {raised.value.__cause__} {raised.value.__context__}"
