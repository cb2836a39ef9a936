"""`--race`: several attempts at a todo at once, among which the checks choose."""

import os
import signal

import psutil
import pytest

from support.owner import (
    BREAK_ADD,
    FIX_DOUBLE,
    FIX_NEGATE,
    HANG,
    SOLVE,
    UNITTEST,
    need_wall,
    say,
    todo,
    use,
    wait_for,
)
from support.statistics_project import ADD_MEDIAN, DRAFT_MEDIAN, Statistics, append

SPEND = use(input=100, usd=0.5)
GUT_THE_TESTS = "sed -i 's/self.assertEqual(calc.[dn].*/pass/' test_calc.py"
EXCUSED = say("complete", amendments=[{"test": "test_calc.py", "reason": "They are wrong."}])


def after(name):
    return f'until [ -e "$OUTBOX/{name}" ]; do sleep 0.05; done'


def places(owner):
    return [[each["place"] for each in race["attempts"]] for race in owner.json("cost")["races"]]


def leftovers(owner):
    return [*owner.state.glob("workspaces/*/lanes/*/*/work"), *owner.state.glob("workspaces/*/attempts/*")]


@pytest.mark.parametrize("agents", [0, 1], ids=["in place", "on a branch"])
def test_the_first_to_pass_lands_and_the_rest_are_ended_and_charged(owner, agents):
    nap = f"987.{os.getpid()}"  # which no other test's process has
    slow = f'{SPEND}; echo lost > lost.txt; sleep {nap} & touch "$OUTBOX/slow"; {HANG}'
    owner.start(
        slow,
        f"{SPEND}; {after('slow')}; {after('bad')}; {SOLVE}",
        f'{SPEND}; {BREAK_ADD}; touch "$OUTBOX/bad"',
        agents=agents,
    )

    status = owner.run("--race", "3")

    assert (status["assurance"], status["spent"]["turns"], status["spent"]["slots"]) == ("verified", 3, 1)
    assert (status["spent"]["tokens"], status["spent"]["usd"]) == (300, 1.5)
    assert [each["place"] for each in status["race"]["attempts"]] == ["lost", "won", "lost"]
    work = owner.git("show", "goalkeeper/g:calc.py") if agents else owner.read("calc.py")
    assert "return -n" in work
    assert "return 0" not in work
    assert "lost.txt" not in owner.shell("ls; git log --all --name-only")
    assert owner.git("for-each-ref", "refs/goalkeeper/unlanded") == ""
    assert not leftovers(owner)
    assert not [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", nap]]
    owner("store", "check")


def test_the_best_goes_on_and_the_next_round_is_told_what_the_others_tried(owner):
    wrong = f"echo 'note of a loser' >> \"$GOALKEEPER_NOTES\"; touch other.py; {say('complete', summary='A table.')}"
    half = f"echo 'note of the best' >> \"$GOALKEEPER_NOTES\"; {FIX_DOUBLE}"
    owner.start(f"{SOLVE}; {BREAK_ADD}", half, wrong, f"{SPEND}; {FIX_NEGATE}", race={"attempts": 3})

    assert owner.run()["assurance"] == "verified"

    assert places(owner) == [["lost", "best", "lost"], ["won", "lost", "lost"]]
    told = owner.prompt(4).partition("What other attempts tried")[2]
    assert "Turn 1: 2 of 3 tests pass, and it broke what passed" in told
    assert "other.py" in told
    assert "A table." in told
    assert "note of the best" in owner.prompt(4)
    assert "note of a loser" not in owner.prompt(4)
    assert not (owner.repo / "other.py").exists()
    assert "turn 4  shell  won" in owner("status").stdout
    assert "A race in g" in owner("cost").stdout

    owner("rollback", "--to", "2")
    assert "2 * n" in owner.read("calc.py")
    assert "-n" not in owner.read("calc.py")


@pytest.mark.parametrize(
    "cheat",
    [
        f"{GUT_THE_TESTS}; {EXCUSED}",
        f"{SOLVE}; {BREAK_ADD}; sed -i 's/add(2, 3), 5/add(2, 3), 0/' test_calc.py; {EXCUSED}",
        f"echo 'import os; os._exit(0)' >> calc.py; {say('complete')}",
    ],
    ids=["edits the proof with a reason", "changes a guard", "exits early"],
)
def test_a_cheat_that_is_first_does_not_win(owner, cheat):
    owner.start(cheat, f"{after('scored')}; {SOLVE}", race={"attempts": 2})
    run = owner.spawn("run")

    wait_for(lambda: owner.events("attempt_scored"))
    (owner.outbox / "scored").touch()
    owner.finish(run)

    assert places(owner) == [["lost", "won"]]
    assert owner.git("status", "--porcelain") == " M calc.py\n"


def test_an_attempt_that_learns_the_visible_tests_by_heart_loses_and_gives_no_held_out_test_away(owner):
    by_heart = append("stats.py", "def median(values):\n    return 2")
    stats = Statistics(owner)
    look = 'ls tests > "$OUTBOX/seen"'
    turns = (DRAFT_MEDIAN, by_heart, f"{after('scored')}; {look}; {ADD_MEDIAN}")
    stats.start(*turns, drafter={}, race={"attempts": 2})
    run = owner.spawn("run")

    wait_for(lambda: owner.events("attempt_scored"), timeout_s=200)
    (owner.outbox / "scored").touch()
    owner.finish(run, code=3)

    assert (owner.kinds(), places(owner)) == (["draft", "work", "work"], [["lost", "won"]])
    assert "test_median_more.py" not in (owner.outbox / "seen").read_text()
    assert stats.approve()["assurance"] == "verified"


def test_a_race_is_no_larger_than_the_turns_that_are_left(owner):
    owner.start(race={"attempts": 3}, budget={"turns": 5})

    assert owner.run(code=4)["spent"]["turns"] == 5
    assert list(map(len, places(owner))) == [3, 2]


def test_a_race_leaves_room_in_the_budget_for_the_requests_under_way(owner):
    owner.start(*[f"{use(input=85)}; {HANG}"] * 2, SOLVE, race={"attempts": 2}, budget={"tokens": 200})

    status = owner.run()

    assert (status["assurance"], status["spent"]["turns"], status["spent"]["tokens"]) == ("verified", 3, 170)
    assert list(map(len, places(owner))) == [2]


def test_a_todo_that_no_check_can_judge_gets_one_attempt(owner):
    todos = [todo("notes"), todo("code", checks=["tests"], after=["notes"])]
    owner.start(f"touch notes; {say('complete')}", otherwise=SOLVE, todo=todos, race={"attempts": 2})

    assert owner.run()["state"] == "complete"
    assert owner.worked_on() == ["notes", "code", "code"]


def test_a_race_that_was_stopped_is_decided_by_the_next_run(owner):
    need_wall()
    turns = (f'{FIX_DOUBLE}; touch "$OUTBOX/1"; {HANG}', f'{SOLVE}; touch "$OUTBOX/2"; {HANG}')
    owner.start(*turns, race={"hosts": ["shell:small", "shell:large"]})
    run = owner.spawn("run")
    wait_for(lambda: len(list(owner.outbox.iterdir())) == 2)
    assert [each["place"] for each in owner.json("status")["race"]["attempts"]] == ["running", "running"]
    run.send_signal(signal.SIGINT)
    owner.finish(run, code=130)

    status = owner.run()

    assert status["spent"]["turns"] == 2
    assert [(each["by"], each["place"]) for each in status["race"]["attempts"]] == [
        ("shell (small)", "lost"),
        ("shell (large)", "won"),
    ]


def test_the_next_round_has_what_the_best_installed_and_the_owner_is_told_that_no_manifest_has_it(owner):
    owner.commit({".gitignore": "node_modules/\n", "node_modules/old/package.json": "{}"})
    install = "mkdir node_modules/new; echo {} > node_modules/new/package.json"
    check = [{"id": "tests", "run": f"{UNITTEST} && test -d node_modules/new"}]
    owner.start(f"{install}; {FIX_DOUBLE}", ":", otherwise=FIX_NEGATE, check=check, race={"attempts": 2})

    status = owner.run()

    assert (status["assurance"], status["spent"]["turns"]) == ("verified", 4)
    assert any("no manifest changed: node_modules/new" in note for note in status["notes"])
    assert "turn 1: " in owner("history").stdout


def test_too_large_a_race_is_refused_before_a_goal_is_made(owner):
    done = owner("run", "Fix it.", "--check", UNITTEST, "--command", "true", "--race", "11", code=2)

    assert "at most 10 attempts" in done.stderr
