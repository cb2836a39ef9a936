from datetime import UTC, datetime

import msgspec
import pytest

from goalkeeper.importing.mapping import translate
from goalkeeper.importing.names import usable_ids
from goalkeeper.importing.records import LoopxGoal, LoopxTodo
from goalkeeper.kernel.validate import validate_goal


def work(name, **fields):
    return {"todo_id": name, "role": "agent", "status": "open", "text": f"Do {name}"} | fields


def gate(name, **fields):
    return work(name, role="user", task_class="user_gate") | fields


def scope(granularity, key):
    return {"kind": "production", "granularity": granularity, "scope_key": key}


def translated(*items):
    made = translate(LoopxGoal("g", "Ship it.", msgspec.convert(items, tuple[LoopxTodo, ...])), "g")
    validate_goal(made.spec)
    return made


def after(made):
    return {todo.id: todo.after for todo in made.spec.todos if todo.after}


def test_a_gate_blocks_its_target_and_what_its_decision_covers():
    made = translated(
        work("linked"),
        work("covered", required_decision_scopes=[scope("action", "release")]),
        work("free"),
        gate("ask", unblocks_todo_id="linked", decision_scope=scope("goal", "*")),
    )
    assert [(each.id, each.blocks) for each in made.spec.gates] == [("ask", ("linked", "covered"))]


@pytest.mark.parametrize(
    "fields", [{}, {"unblocks_todo_id": "finished"}, {"unblocks_todo_id": "a", "global_gate": True}]
)
def test_a_gate_that_is_global_or_names_no_open_work_holds_the_whole_goal(fields):
    made = translated(work("a"), work("finished", status="done"), gate("ask", **fields))
    assert [each.blocks for each in made.spec.gates] == [()]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"status": "blocked"}, "was blocked"),
        ({"status": "deferred"}, "was deferred"),
        ({"status": "deferred", "resume_when": "pr_merged:#5"}, "waited for pr_merged:#5"),
        ({"status": "deferred", "resume_when": "todo_done:gone"}, "waited for todo_done:gone"),
        ({"required_decision_scopes": [scope("action", "release")]}, "needed the decision production:action:release"),
        ({"task_repository": "git:example/other"}, "belonged to the repository git:example/other"),
    ],
)
def test_what_loopx_held_back_stays_held_back(fields, words):
    refused = gate("refused", status="done", decision_scope=scope("action", "release"))
    made = translated(work("a", **fields), refused)
    [held] = made.spec.gates
    assert held.blocks == ("a",)
    assert words in held.question
    assert made.past.finished == ()


def test_a_date_becomes_a_timer():
    made = translated(work("a", status="deferred", resume_when="resume_at:2030-09-14T01:30:00Z"))
    assert [(each.at, each.blocks) for each in made.spec.monitors] == [
        (datetime(2030, 9, 14, 1, 30, tzinfo=UTC), ("a",))
    ]
    assert made.spec.gates == ()


def test_dependencies_follow_a_superseded_todo_and_ignore_a_successors_link_back():
    made = translated(
        work("old", status="done", superseded_by="new", successor_todo_ids=["new"]),
        work("new"),
        work("waits", status="deferred", resume_when="todo_done:old"),
        work("stuck", status="blocked"),
        work("frees", unblocks_todo_id="stuck"),
        work("first", successor_todo_ids=["meanwhile"]),
        work("meanwhile", unblocks_todo_id="first"),
    )
    assert after(made) == {"waits": ("new",), "stuck": ("frees",)}
    assert (made.spec.gates, made.past.finished) == ((), ())


def test_a_circle_is_broken_and_named():
    made = translated(work("a", unblocks_todo_id="b"), work("b", unblocks_todo_id="a"))
    assert len(after(made)) == 1
    assert "closed a circle" in made.left_behind[0]


def test_what_has_no_counterpart_is_listed():
    made = translated(
        work("a", claimed_by="a1", required_capabilities=["shell", "network"], required_write_scopes=["src/**"]),
        work("ci", task_class="continuous_monitor"),
        gate("read", task_class="user_action"),
        gate("old", status="done"),
    )
    assert [(todo.id, todo.needs, todo.scope) for todo in made.spec.todos] == [("a", ("network",), ())]
    assert made.left_behind == (
        "a monitor: Do ci",
        "a reminder: Do read",
        "a closed gate: Do old",
        "a1's claim of a",
        "the required write scopes (src/**) of a",
    )


def test_a_title_is_cut_between_characters_and_kept_whole_in_the_note():
    made = translated(work("a", text="[P1] " + "界" * 400, priority="P1"))
    assert made.spec.todos[0].title == "界" * 332 + "…"
    assert "界" * 400 in made.past.notes["a"]


def test_mapped_ids_never_collide():
    long = "todo_" + "x" * 64
    assert usable_ids(["a b", "a-b", "???", long]) == {"a b": "a-b-2", "a-b": "a-b", "???": "imported", long: long[:56]}
    made = translated(work(long), work("b", status="deferred", resume_when=f"todo_done:{long}"))
    assert (made.renamed, after(made)) == ({long: long[:56]}, {"b": (long[:56],)})
