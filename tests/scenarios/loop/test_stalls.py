"""Turns that go nowhere lead to a replan, and then to the owner."""

import pytest

from support.owner import FIX_DOUBLE, FIX_NEGATE, SOLVE, TINKER, say, todo

PROSE = 'echo "I have made great progress in turn $GOALKEEPER_TURN"'


def test_prose_without_change_gets_a_replan_and_then_the_owner_across_a_restart(owner):
    owner.start(otherwise=PROSE)
    owner.run("--once", code=5)
    owner.run("--once", code=5)

    status = owner.run(code=3)

    assert owner.kinds() == ["work", "work", "replan", "work", "work"]
    assert "This is a replan turn" in owner.prompt(3)
    assert (status["state"], status["gates"][0]["kind"], status["spent"]["slots"]) == ("needs_owner", "stall", 0)
    assert owner.run(code=3)["spent"]["turns"] == 5


@pytest.mark.parametrize(
    ("work", "left"),
    [
        ("touch done", "No check fails, but the agent has yet to report the outcome `complete`."),
        (":", "Still failing: the check 'made'."),
    ],
)
def test_a_stall_names_its_todo_and_what_keeps_it_open(owner, work, left):
    owner.start(otherwise=work, check=[{"id": "made", "run": "test -f done"}], todo=[todo("a")])

    [gate] = owner.run(code=3)["gates"]

    assert gate["question"].startswith("The work on 'a' has stalled")
    assert left in gate["question"]


def test_the_owners_answer_restarts_the_count_and_reaches_the_prompt_as_new_only_once(owner):
    owner.start(*[PROSE] * 5, FIX_DOUBLE, FIX_NEGATE)
    [gate] = owner.run(code=3)["gates"]

    owner("gate", "approve", gate["id"], "--note", "Look at double() first.")
    owner.run()

    assert "New: " in owner.prompt(6)
    assert "Look at double() first." in owner.prompt(7)
    assert "New: " not in owner.prompt(7)


@pytest.mark.parametrize(
    ("turn", "stalls"),
    [
        (f"{TINKER}; git add helpers.py; git commit -qm work", False),
        ("git commit -q --allow-empty -m work", True),
        ("printf '\\n  \\n' >> calc.py", True),
        ('echo "Turn $GOALKEEPER_TURN went well." >> PROGRESS.md', True),
    ],
    ids=["real commits", "empty commits", "whitespace", "notes"],
)
def test_only_turns_that_change_nothing_real_stall(owner, turn, stalls):
    owner.start(otherwise=turn, budget={"turns": 5})

    status = owner.run(code=3 if stalls else 4)

    assert ("replan" in owner.kinds()) == stalls
    assert status["spent"]["slots"] == (0 if stalls else 5)


def test_going_back_to_a_tree_seen_before_is_idle(owner):
    owner.start("echo a > f", "echo b > f", "echo a > f", "echo b > f", budget={"turns": 4})
    owner.run(code=4)

    assert owner.grades() == ["activity", "activity", "idle", "idle"]


def test_busy_turns_that_pass_no_test_stall_at_the_owners_threshold(owner):
    owner.start(otherwise=TINKER, stall={"no_progress_turns": 2})

    assert "passed no test" in owner.run(code=3)["reason"]
    assert owner.kinds() == ["work", "work", "replan", "work", "work"]


def test_a_replan_turn_may_plan_steps_which_then_run_in_order(owner):
    steps = [{"id": "a", "title": "Fix double"}, {"id": "b", "title": "Fix negate"}, {"id": "c", "title": "Polish"}]
    owner.start(":", ":", say("progress", plan_delta={"add": steps}), f"{FIX_DOUBLE}; {say('complete')}", FIX_NEGATE)

    owner.run()

    assert [event["todo"] for event in owner.events("attempt_started")] == ["goal", "goal", "goal", "a", "b"]
    states = {todo["id"]: todo["assurance"] or todo["state"] for todo in owner.json("todo", "list")}
    assert states == {"goal": "verified", "a": "reported", "b": "dropped", "c": "dropped"}


@pytest.mark.parametrize(
    "delta", [{"objective": "Do less."}, {"drop": ["goal"]}, {"add": [{"id": "a b", "title": "x"}]}]
)
def test_an_agent_cannot_edit_the_goal(owner, delta):
    owner.start(say("progress", plan_delta=delta), SOLVE)

    status = owner.run()

    assert status["objective"] == "Make the calculator work."
    assert "plan change was refused" in owner.prompt(2)
    assert len(owner.json("todo", "list")) == 1


def test_a_question_opens_a_gate_at_once_and_the_answer_goes_back(owner):
    owner.start(say("ask", question="Should negate(0) be 0?"), SOLVE)

    status = owner.run(code=3)
    assert "Should negate(0) be 0?" in owner("status").stdout.split("\n")[1]

    owner("gate", "reject", status["gates"][0]["id"], "--note", "Leave zero alone.")
    owner.run()
    assert "Rejected. <answer>Leave zero alone.</answer>" in owner.prompt(2)


def test_blocked_opens_a_gate_on_the_third_turn_running_and_a_no_pauses_the_goal(owner):
    owner.start(otherwise=say("blocked", reason="The registry is down"))

    status = owner.run(code=3)

    assert status["spent"]["turns"] == 3
    assert "The registry is down" in status["reason"]
    assert owner.json("gate", "reject", status["gates"][0]["id"])["state"] == "paused"


@pytest.mark.parametrize(
    ("write", "complaint"),
    [
        ('echo "{not json" > "$GOALKEEPER_RESULT"', "malformed"),
        (say("paused"), "Invalid enum value 'paused'"),
        ("head -c 3000000 /dev/zero | tr '\\0' x > \"$GOALKEEPER_RESULT\"", "larger than 1 MB"),
        ("head -c 90000 /dev/zero | tr '\\0' '[' > \"$GOALKEEPER_RESULT\"", "malformed"),
    ],
)
def test_a_bad_result_counts_as_none_and_the_turn_is_still_checked_and_charged(owner, write, complaint):
    owner.start(f"{FIX_DOUBLE}; {write}", f"{FIX_NEGATE}; {write}")

    status = owner.run()

    assert (status["spent"]["turns"], status["spent"]["slots"]) == (2, 2)
    assert complaint in owner.prompt(2)


@pytest.mark.parametrize("plant", ['mkfifo "$GOALKEEPER_RESULT"', 'ln -s "$OUTBOX/elsewhere" "$GOALKEEPER_RESULT"'])
def test_a_result_that_is_no_plain_file_is_not_read(owner, plant):
    (owner.outbox / "elsewhere").write_text('{"outcome": "ask"}')
    owner.start(f"{SOLVE}; {plant}")

    assert owner.run()["recent"][0]["outcome"] is None


def test_the_stable_part_of_the_prompt_is_the_same_in_every_turn(owner):
    owner.start(FIX_DOUBLE, FIX_NEGATE)
    owner.run()

    first, second = (owner.prompt(turn).partition("# This turn") for turn in (1, 2))
    assert first[0] == second[0]
    assert "Make the calculator work." in first[0]
    assert first[2] != second[2]
