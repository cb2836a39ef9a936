"""A move from SQLite to PostgreSQL that meets trouble."""

from contextlib import closing

import pytest

from goalkeeper.errors import Refused, StoreError
from goalkeeper.kernel.lifecycle.commands import Pause
from goalkeeper.store import backup
from goalkeeper.store.audit import audit
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.store.postgres.database import Postgres
from goalkeeper.store.records import GoalRef
from support.kernel import EMPTY, NOW, start_command
from support.postgres import sql
from support.stores import REF, add_todo, execute, tamper, with_one_turn


@pytest.fixture
def store_url():
    return None


@pytest.fixture
def target(home, database_url):
    return Home(home.path, database_url)


def has_tables(target):
    return bool(sql(target.store_url, "SELECT 1 FROM pg_tables WHERE schemaname = 'goalkeeper'"))


def killed(*_):
    raise KeyboardInterrupt


def test_keys_and_tokens_move_too_and_the_teams_goals_stay(store, target, tmp_path):
    team = open_store(Home(tmp_path / "team", target.store_url))
    team.rows.save_project("theirs", tmp_path)
    team.put(b"")
    execute(team, start_command(), ref=GoalRef("theirs", "g"))
    receipt = execute(store, add_todo("Mine"), key="k")
    store.rows.save_token("digest", "{}")

    moved, _ = backup.move(target, NOW)

    assert (moved.goals, moved.events, audit(team).goals) == (1, 12, 2)
    assert (execute(team, add_todo("Mine"), key="k"), team.rows.tokens()) == (receipt, {"digest": "{}"})
    with pytest.raises(StoreError):
        execute(store, Pause())  # it was open all along


def test_a_damaged_store_is_not_moved(home, target):
    tamper(home, "UPDATE events SET actor = 'owner:x' WHERE seq = 3")

    with pytest.raises(StoreError, match="chain breaks"):
        backup.move(target, NOW)

    assert (home.database.exists(), has_tables(target)) == (True, False)


def test_a_copy_that_came_out_wrong_is_not_committed(store, target, monkeypatch):
    save = Postgres.save_blob
    monkeypatch.setattr(Postgres, "save_blob", lambda rows, digest, _: save(rows, digest, b"garbled"))

    with pytest.raises(StoreError, match=f"blob {EMPTY[:12]} is altered"):
        backup.move(target, NOW)

    assert (audit(store).events, has_tables(target)) == (11, False)


def test_a_goal_with_another_history_stops_the_whole_move(store, target, tmp_path):
    team = open_store(with_one_turn(Home(tmp_path / "team", target.store_url)))
    execute(team, add_todo("Theirs"))
    execute(store, add_todo("Mine"))
    store.put(b"mine")

    with pytest.raises(Refused, match="a different history"):
        backup.move(target, NOW)

    assert (audit(team).blobs, audit(store).blobs) == (1, 2)


def test_a_move_that_was_killed_is_run_again_with_what_was_written_since(home, target, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Postgres, "bind_home", killed)
        with pytest.raises(KeyboardInterrupt):
            backup.move(target, NOW)
    with closing(open_store(home)) as store:
        execute(store, add_todo("Since"))
    with monkeypatch.context() as patch:
        patch.setattr(backup, "set_aside", killed)
        with pytest.raises(KeyboardInterrupt):
            backup.move(target, NOW)
    with pytest.raises(StoreError, match="GOALKEEPER_STORE is not set"):
        open_store(home)

    backup.move(target, NOW)

    assert [todo.title for todo in open_store(target).goal(REF).todos.values()][1:] == ["Since"]
