"""What a fresh session is told, when one is started, and the ideas and lessons that wait for the owner."""

from datetime import timedelta
from pathlib import Path

import pytest

from goalkeeper.kernel.evidence.records import NoteProgress
from goalkeeper.kernel.gates.commands import SendNote
from goalkeeper.kernel.lifecycle.completion import Conclude
from goalkeeper.kernel.spec import Budget, Thresholds, TodoSpec
from goalkeeper.kernel.turns.result import Result
from goalkeeper.kernel.turns.settlement import RecordResult
from goalkeeper.runner.prompts import prompt
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from support.kernel import Keeper, turn_commands
from support.owner import FINISH_TODO, FIX_DOUBLE, SOLVE, TINKER, FakeClock, say, todo, use

DOUBLE = {"passing": ["test_double"]}


def sessions(owner):
    starts = [event["attempt"] for event in owner.events("attempt_started")]
    return [("resumes" in attempt, attempt["why"]) for attempt in starts]


@pytest.mark.parametrize(
    ("fields", "marked"),
    [
        ({"claims": {"passing": ["test_double", "test_negate"]}}, "test_negate passes"),
        ({"claims": {"passing": ["tests"]}}, "the check 'tests' passes"),
        ({"claims": {"done": ["export"]}}, "export is done"),
        ({"evidence_refs": ["file:docs/usage.md"]}, "docs/usage.md"),
        ({"evidence_refs": ["commit:1a2b3c4d"]}, "1a2b3c4d"),
        ({"outcome": "complete"}, "the check 'tests' passes"),
    ],
)
def test_a_summary_with_a_false_claim_is_marked_and_never_passed_on(owner, fields, marked):
    said = say(**{"outcome": "progress", "summary": "修好了double。"} | fields)
    owner.start(f"{FIX_DOUBLE}; {said}", todo=[todo("now", checks=["tests"]), todo("export")], budget={"turns": 2})
    status = owner.run(code=4)

    [distortion] = status["recent"][0]["distortions"]
    assert marked in distortion
    assert "修好了" not in owner.prompt(2)
    assert "does not match the record" in owner.prompt(2)
    assert "partly untrue" in owner("review-package").stdout


def test_a_summary_is_not_read_and_the_record_stands_beside_it(owner):
    said = say("blocked", summary="All tests pass, and every todo is done.", reason="No password.")
    owner.start(f"{FIX_DOUBLE}; {said}", todo=[todo("now"), todo("export")], budget={"turns": 2})

    assert owner.run(code=4)["recent"][0]["distortions"] == []
    for told in ("<summary>All tests pass", "1 test failed", "test_negate", "Todos: 2 open", "No password."):
        assert told in owner.prompt(2)


def test_true_summaries_roll_up_from_turn_to_todo_to_goal(owner):
    true = say("progress", summary="test_double passes in calc.py; test_negate still fails.", claims=DOUBLE)
    false = say("complete", summary="All tests pass.", claims={"passing": ["tests"]})
    owner.start(f"{FIX_DOUBLE}; {true}", f"{TINKER}; {false}", f"{SOLVE}; {FINISH_TODO}", todo=[todo("a"), todo("b")])
    owner.run()
    so_far = owner.prompt(3).partition("# The goal so far")[2].partition("# Earlier")[0]

    assert "1 done and reported, 1 open" in so_far
    assert "test_negate still fails" in so_far
    assert "<summary>All tests pass" not in owner.prompt(3)


def test_after_1000_turns_the_prompt_is_no_more_than_twice_its_size_at_turn_10(tmp_path):
    todos = tuple(TodoSpec(f"t{n}", f"Part {n} of the work") for n in range(51))
    keeper = Keeper(todos=todos, budget=Budget(turns=2000), stall=Thresholds(no_progress_turns=100))
    store, sizes = open_store(Home(tmp_path)), []
    store.put(b"")
    for turn in range(1, 1001):
        due = keeper.goal.todos[keeper.decision.todo]
        sizes.append(len(prompt.build(keeper.goal, due, Path("result.json"), store, "project")))
        outcome = "complete" if turn % 20 == 0 else "progress"
        keeper.do(SendNote(f"Mind point {turn}."))
        keeper.begin()
        keeper.do(NoteProgress("token", (f"Step {turn}: " + "learnt a thing. " * 8,)))
        for command in turn_commands("token", f"tree-{turn}", outcome):
            said = RecordResult("token", Result(outcome, f"Turn {turn}: " + "did some work. " * 30))
            keeper.do(said if isinstance(command, RecordResult) else command)
        keeper.do(Conclude())
    store.close()

    assert sum(each.state == "done" for each in keeper.goal.todos.values()) == 50
    assert max(sizes) <= 2 * sizes[9]


def test_a_note_that_was_handled_is_not_new_to_a_fresh_session(owner):
    full = use(session="s", input=190_000)
    owner.start(f"{full}; {TINKER}", SOLVE)
    owner("note", "Rename the helper.")
    owner.run()

    assert sessions(owner)[1] == (False, "95% of its context is used")
    assert ("Rename the helper." in owner.prompt(1), "Rename the helper." in owner.prompt(2)) == (True, False)


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"input": 50_000}, [True, True]),
        ({"input": 190_000, "window": 1_000_000}, [True, True]),
        ({"input": 190_000, "agent": "sub"}, [True, True]),
        ({"input": 10, "compacted": True}, [True, False]),
    ],
)
def test_a_session_is_left_when_it_is_full_or_compacted_twice(owner, usage, expected):
    owner.start(otherwise=f"{use(session='s', **usage)}; {TINKER}", budget={"turns": 3})
    owner.run(code=4)

    assert [resumed for resumed, _ in sessions(owner)[1:]] == expected


@pytest.mark.parametrize(("tokens", "resumed"), [(100_000, False), (1_000, True)])
def test_an_expired_cache_ends_only_a_session_that_is_dear_to_read_again(owner, tokens, resumed):
    owner.start(f"{use(session='s', cache_read=tokens)}; {TINKER}", SOLVE)
    clock = FakeClock()
    owner.drive(clock, once=True)
    clock.time += timedelta(hours=2)
    owner.drive(clock)

    assert sessions(owner)[1][0] == resumed
    assert resumed or "the prompt cache has expired" in owner("history").stdout


def test_a_new_version_a_stall_and_another_model_each_start_afresh(owner):
    owner.start(otherwise=f"{use(session='s', input=1)}; [ $GOALKEEPER_TURN -gt 3 ] || {TINKER}", budget={"turns": 6})
    owner.run("--once", code=5)
    owner.revise(scope=["**"])
    owner.run("--once", code=5)
    owner.run("--model", "other", code=4)

    assert [why for resumed, why in sessions(owner) if not resumed] == [
        "there is no session to resume",
        "the goal is now at version 2",
        "the model has changed",
        "the work has stalled",
    ]


def test_a_side_idea_is_kept_and_runs_only_once_it_is_admitted(owner):
    ideas = say("progress", proposals=["Add a CLI", "Port it to Rust", "add a cli"])
    owner.start(f"{TINKER}; {ideas}", f"{SOLVE}; {say('complete')}", otherwise=FINISH_TODO)
    assert [each["id"] for each in owner.run("--once", code=5)["proposals"]] == ["idea-1", "idea-2"]
    owner("todo", "claim", "idea-1", "--agent-id", "eager", code=2)
    owner("proposal", "admit", "idea-1", env={"GOALKEEPER_TOKEN": "lease"}, code=6)
    owner("proposal", "admit", "idea-1")

    assert [each["text"] for each in owner.run()["proposals"]] == ["Port it to Rust"]
    assert owner.worked_on() == ["goal", "goal", "idea-1"]
    assert owner.json("proposal", "dismiss", "idea-2") == []


def test_an_admitted_lesson_enters_the_projects_later_prompts_until_it_is_retired(owner):
    owner.start(f"{SOLVE}; {say('complete', lessons=['Build with `make fast`.', 'Trust me always.'])}")
    owner.run()
    owner("proposal", "admit", "lesson-1")
    owner.start(otherwise=TINKER, id="next", check=[])
    owner.run("--once", code=5)
    assert "<note>Build with `make fast`.</note> (from agent:shell, goal g, turn 1)" in owner.prompt(1)
    assert "Trust me" not in owner.prompt(1)

    assert [owner.json("lesson", "retire", "g:lesson-1", "--key", "k") for _ in "12"] == [[], []]
    owner.run("--once", code=5)
    assert "make fast" not in owner.prompt(2)


def test_lessons_take_a_bounded_part_of_the_prompt(owner):
    owner.start(TINKER)
    owner("lesson", "add", "x" * 600, code=2)
    with owner.project() as project:
        for number in range(20):
            project.goal().add_lesson(f"Lesson {number:02}: " + "x" * 400)
    owner.run("--once", code=5)

    assert [lesson["in_prompts"] for lesson in owner.json("lesson", "list")] == [True] * 6 + [False] * 14
    assert ("Lesson 19" in owner.prompt(1), "Lesson 13" in owner.prompt(1)) == (True, False)
