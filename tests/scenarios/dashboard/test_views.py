"""The board, a goal's course and its graph, from logs that the kernel writes."""

import random
from contextlib import closing
from datetime import timedelta

import pytest
from msgspec.structs import replace

from goalkeeper.kernel.drift.state import DriftLimits, Footprint, Lines
from goalkeeper.kernel.spec import Budget, GateSpec, TodoSpec
from goalkeeper.kernel.turns.attempts import StartAttempt
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.store.records import GoalRef
from goalkeeper.views.metrics import metrics_of
from goalkeeper.views.timeline import Replay
from goalkeeper.views.todo_graph import plan_of
from goalkeeper.views.todos import todo_views
from goalkeeper.web.pages import diffs, graph
from goalkeeper.web.pages.contents import Dashboard
from support.kernel import EMPTY, NOW, Keeper, actor_for, start_command, turn_commands

REF = GoalRef("p", "g")


@pytest.fixture
def store(tmp_path):
    with closing(open_store(Home(tmp_path / "state"))) as opened:
        yield opened


def write(store, *commands, ref=REF):
    for command in commands:
        store.execute(ref, command, actor_for(command), NOW)


def turn(store, tree, **judged):
    write(store, StartAttempt(tree, "goal", "shell", "off", EMPTY), *turn_commands(tree, tree, **judged))


def test_the_board_reads_no_event_and_decodes_only_the_goals_that_changed(store, monkeypatch):
    dashboard, asked, states = Dashboard(), [], store.rows.states
    for name in "ghi":
        write(store, start_command(name), ref=GoalRef("p", name))
    write(store, start_command(), ref=GoalRef("hidden", "g"))
    monkeypatch.setattr(store.rows, "entries", None)
    monkeypatch.setattr(store.rows, "states", lambda refs: asked.append(len(refs)) or states(refs))

    dashboard.board(store, ["p"])
    turn(store, "one")
    board = dashboard.board(store, ["p"])

    assert asked == [3, 1]
    assert {card.ref.goal: card.spent.turns for card in [*board.running, *board.waiting]} == {"g": 1, "h": 0, "i": 0}


def test_a_goal_stops_running_when_its_lease_runs_out_with_nothing_written(store, monkeypatch):
    dashboard = Dashboard()
    write(store, start_command(), StartAttempt("token", "goal", "shell", "off", EMPTY))

    def running_after(**time):
        monkeypatch.setattr(store.rows, "now", lambda: NOW + timedelta(**time))
        return dashboard.board(store, ["p"]).totals.running

    assert [running_after(minutes=1), running_after(hours=1)] == [1, 0]


def test_a_course_that_is_carried_on_equals_one_read_at_once(store):
    replay = Replay()
    write(store, start_command(budget=Budget(turns=4)))
    turn(store, "one")
    replay.course(store, REF)
    turn(store, "two", passed=True, gained=1)

    course = replay.course(store, REF)

    assert course == Replay().course(store, REF)
    assert course.metrics == metrics_of(store.goal(REF), store.events(REF))
    assert [(p.turn, p.tests, p.budget_used) for p in course.points] == [
        (0, (0, 1), 0),
        (1, (0, 1), 0.25),
        (2, (1, 1), 0.5),
    ]


def test_a_course_has_each_turns_drift_as_a_share_of_its_limit(store):
    write(store, start_command(drift=DriftLimits(stray_changes=0.8)))
    for tree in ("one", "two"):
        commands = turn_commands(tree, tree)
        strayed = replace(commands[2].validation, footprint=Footprint(Lines(stray=9)))
        commands[2] = replace(commands[2], validation=strayed)
        write(store, StartAttempt(tree, "goal", "shell", "off", EMPTY), *commands)

    assert [point.drift for point in Replay().course(store, REF).points] == [0, 0.25, 0.5]


def test_a_course_begins_anew_when_another_log_takes_its_place(store, tmp_path):
    replay = Replay()
    write(store, start_command())
    turn(store, "one")
    replay.course(store, REF)

    with closing(open_store(Home(tmp_path / "restored"))) as restored:
        write(restored, start_command())
        assert [point.turn for point in replay.course(restored, REF).points] == [0]


@pytest.mark.parametrize(("seed", "size"), [(1, 8), (2, 30), (3, 200), (4, 450)])
def test_in_any_graph_no_boxes_overlap_and_work_flows_to_the_right(seed, size):
    rng, todos = random.Random(seed), []
    for number in range(size):
        after = tuple(each.id for each in rng.sample(todos, min(rng.randrange(3), number)))
        todos.append(TodoSpec(f"t{number}", "Work", after=after))
    todos += [TodoSpec(f"part{n}", "Part", parent=rng.choice(todos).id) for n in range(3)]
    gates = tuple(GateSpec(f"t{n}", "Go?", tuple(each.id for each in rng.sample(todos[:8], 2))) for n in range(3))
    goal = Keeper(todos=tuple(todos), gates=gates).goal

    plan = plan_of(goal, todo_views(goal, NOW))
    drawn = graph.of(plan)

    assert len({(box.x, box.y) for box in drawn.boxes}) == len(todos) + len(gates) - plan.left_out
    assert all(0 <= box.y < drawn.height and box.x < drawn.width for box in drawn.boxes)
    steps = {box.item.id: box.x for box in drawn.boxes if box.kind == "todo"}
    assert all(steps[first] < steps[each.id] for each in todos if each.id in steps for first in each.after)


def test_a_diff_numbers_its_lines_shows_what_would_hide_and_says_when_it_is_cut(owner):
    owner.commit({"a b/é.txt": "one\n-- two\nthree\n"})
    owner.write({"a b/é.txt": "one\n++ 2\u202e\nthree\n", "big": "x\n" * 4000, "blob": "\0\1"})

    diff = diffs.parsed(owner.shell("git add -A && git -c core.quotePath=false diff --cached --binary"))

    small, big, blob = diff.files
    assert (small.path, small.added, small.removed) == ("a b/é.txt", 1, 1)
    assert small.lines[1:4] == [("same", " one", 1), ("removed", "--- two", 2), ("added", "+++ 2\\u202e", 2)]
    assert (diff.is_whole, big.added, big.left_out > 1000) == (False, 4000, True)
    assert blob.lines[-1].text == "a binary file"
