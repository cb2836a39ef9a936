"""What holds for every store. Each test runs on SQLite and on PostgreSQL."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from goalkeeper.errors import BadInput, Refused, StoreError
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.lifecycle.commands import Pause
from goalkeeper.kernel.turns.attempts import StartAttempt
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.store import backup, codec
from goalkeeper.store.audit import audit
from goalkeeper.store.opening import open_store
from goalkeeper.store.records import GoalRef, Key
from support.kernel import EMPTY, NOW, start_command, turn_commands
from support.stores import REF, add_todo, behind_its_back, execute, tamper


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


def add_todos(home, name):
    with closing(open_store(home)) as store:
        for number in range(20):
            execute(store, add_todo("t", f"{name}-{number}"))
            execute(store, add_todo("once"), key="shared")


def test_writers_in_several_processes_lose_nothing(store, home):
    writers = [multiprocessing.get_context("fork").Process(target=add_todos, args=(home, n)) for n in "abcd"]
    store.close()
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()

    with closing(open_store(home)) as reopened:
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
        ("UPDATE blobs SET deflated = (SELECT root FROM projects)", "is altered"),
    ],
)
def test_the_check_names_what_was_tampered_with(home, statement, fault):
    tamper(home, statement)

    with closing(open_store(home)) as store, pytest.raises(StoreError, match=fault):
        audit(store)


def test_a_damaged_backup_is_refused_and_the_store_is_left_alone(store, home, tmp_path):
    file = tmp_path / "backup"
    backup.back_up(home, file)
    with pytest.raises(BadInput, match="already exists"):
        backup.back_up(home, file)
    file.write_bytes(file.read_bytes().replace(b"owner:test", b"owner:evil"))

    with pytest.raises(BadInput, match="hash chain"):
        backup.restore(home, file, NOW)

    assert audit(store).goals == 1


def test_the_log_cannot_be_changed_through_sql(home):
    for statement in ("UPDATE events SET actor = 'x'", "DELETE FROM events"):
        with pytest.raises(Exception, match="append-only"):
            behind_its_back(home, statement)


def test_a_transaction_that_fails_leaves_nothing(store):
    def write_and_fail():
        with store.rows.transaction(lock=REF):
            execute(store, Pause(), key="k")
            store.put(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_fail()

    assert (store.goal(REF).lifecycle, audit(store).blobs) == ("open", 1)
    assert store.recall(REF.project, Key.of("k", Pause())) is None


def test_a_reader_keeps_one_view_while_another_writes(store, home):
    with closing(open_store(home)) as other, store.rows.transaction():
        before = store.rows.head(REF)
        execute(other, Pause())

        assert (store.rows.head(REF), store.goal(REF).lifecycle) == (before, "open")
    assert store.goal(REF).lifecycle == "paused"


def test_a_parent_and_its_children_are_written_at_once_and_the_books_agree(store, home):
    for name, parent in [("top", None), ("middle", "top"), ("leaf", "middle"), ("twig", "top")]:
        execute(store, start_command(name, parent=parent), ref=GoalRef(REF.project, name))

    def take_turns(name):
        with closing(open_store(home)) as own:
            journal = Journal(own, GoalRef(REF.project, name), Actor("owner", "test"), Clock(), Observer())
            for token in "ab":
                journal.write(StartAttempt(token, "goal", "shell", "off", EMPTY))
                for command in turn_commands(token, token):
                    journal.write(command)

    with ThreadPoolExecutor() as threads:
        list(threads.map(take_turns, ["top", "middle", "leaf", "twig"]))

    assert store.goal(GoalRef(REF.project, "top")).spent.turns == 8
    assert audit(store).ok


def test_of_several_who_start_one_goal_at_once_one_succeeds(store, home):
    def start(_):
        with closing(open_store(home)) as own:
            try:
                return bool(execute(own, start_command("new"), ref=GoalRef(REF.project, "new")).events)
            except (Refused, BadInput):
                return False

    with ThreadPoolExecutor(6) as threads:
        assert sorted(threads.map(start, range(6))) == [False] * 5 + [True]


@pytest.mark.parametrize("text", ["nul \0", "lone \udcff", "\\u0000 \\ \" %s ' 🥅 \uffff"], ids=ascii)
def test_any_text_comes_back_with_the_chain_intact(store, home, text):
    actor, key = Actor("owner", text.replace("\udcff", "")), Key.of(text + os.urandom(4000).hex(), "request")
    ref, start = GoalRef(REF.project, "odd"), start_command("odd")
    receipt = store.execute(ref, replace(start, work=replace(start.work, lent=(text,))), actor, NOW, key)
    store.rows.save_project("odd", Path(text.replace("\0", "")))

    with closing(open_store(home)) as again:
        assert again.goal(ref).work.lent == (text,)
        assert again.recall(REF.project, key) == receipt
        assert next(again.rows.entries(ref)).actor == str(actor)
        assert again.get_text(store.put_text(text)) == text
        assert again.rows.projects()["odd"] == Path(text.replace("\0", ""))
        assert again.rows.head(GoalRef(REF.project, "g\0")).seq == 0
        assert audit(again).ok


def test_a_long_log_is_read_in_order_and_by_turn_and_type(store):
    entries = list(store.rows.entries(REF))
    more = [entries[0]._replace(seq=seq, type=f"t{seq % 2}") for seq in range(12, 1201)]
    store.rows.append(REF, more, "open", store.rows.state(REF)[0], {})

    assert list(store.rows.entries(REF)) == entries + more
    assert [entry.seq for entry in store.rows.entries(REF, after=100, types=["t0"])] == list(range(102, 1201, 2))
    assert list(store.rows.entries(REF, turn=1)) == [entry for entry in entries if entry.turn == 1] != []


def test_goals_are_listed_oldest_first_and_read_together(store):
    refs = [REF, GoalRef(REF.project, "z"), GoalRef(REF.project, "a")]
    for ref in refs[1:]:
        execute(store, start_command(ref.goal), ref=ref)
    execute(store, Pause())
    rows = store.rows

    assert list(rows.goals(REF.project).items()) == [("g", "paused"), ("z", "open"), ("a", "open")]
    assert set(rows.open_goals()) == set(refs[1:])
    assert [(each.ref, each.head) for each in rows.standings()] == [(ref, rows.head(ref)) for ref in refs]
    assert rows.standings()[0].at == "2030-01-01T00:00:00.000Z"
    assert set(rows.states([*refs, GoalRef("no", "g")])) == {(ref, rows.head(ref), *rows.state(ref)) for ref in refs}


def test_tokens_and_slots_are_saved_replaced_and_deleted(store):
    rows = store.rows
    for digest, body in [("b", "1"), ("a", "2"), ("b", codec.encode("\0"))]:
        rows.save_token(digest, body)
        rows.save_slot(REF, digest, b"\0" + body.encode())
    rows.save_slot(REF, "b", None)

    assert list(rows.tokens().items()) == [("b", '"\\u0000"'), ("a", "2")]
    assert (rows.token("a"), rows.delete_token("a"), rows.delete_token("a"), rows.token("a")) == (
        "2",
        True,
        False,
        None,
    )
    assert (rows.slot(REF, "a"), rows.slot(REF, "b")) == (b"\x002", None)
    assert (rows.goals_with_slot("a"), rows.goals_with_slot("b")) == ([REF], [])


def test_a_waiter_wakes_when_another_process_writes_and_not_before(store, home):
    writer = multiprocessing.get_context("fork").Process(target=add_todos, args=(home, "a"))
    seen = store.rows.changes()
    assert not store.rows.wait_for_change(seen, 0.05)

    writer.start()

    assert store.rows.wait_for_change(seen, 60)
    writer.join()


def test_a_restore_brings_back_everything_as_it_was(store, home, tmp_path):
    receipt = execute(store, add_todo("Before"), key="k")
    store.rows.save_token("digest", "{}")
    entries = list(store.rows.entries(REF))
    backup.back_up(home, tmp_path / "backup")
    execute(store, Pause())
    store.close()

    backup.restore(home, tmp_path / "backup", NOW)

    with closing(open_store(home)) as restored:
        assert execute(restored, add_todo("Before"), key="k") == receipt
        assert (list(restored.rows.entries(REF)), restored.rows.tokens()) == (entries, {"digest": "{}"})


def test_a_recent_read_is_repeated_but_never_under_the_lock_or_after_a_failed_write(home, store, monkeypatch):
    monkeypatch.setattr("goalkeeper.store.goals.time", SimpleNamespace(monotonic=lambda: 1.0))
    with closing(open_store(home)) as other, store.recent_reads():
        store.goal(REF)
        execute(other, add_todo("Theirs", "theirs"))
        assert "theirs" not in store.goal(REF).todos

        with suppress(KeyError), store.locked(REF):
            assert "theirs" in store.goal(REF).todos
            execute(store, add_todo("Undone", "undone"))
            assert "undone" in store.goal(REF).todos
            raise KeyError
        assert "undone" not in store.goal(REF).todos

        execute(other, add_todo("Later", "later"))
    assert "later" in store.goal(REF).todos
