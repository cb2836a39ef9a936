"""An agent reshapes its own steps. A change of direction is the owner's to make."""

import pytest

from support.owner import FINISH_TODO, SOLVE, TINKER, by_todo, say, todo

REQUIREMENTS = [{"id": name, "text": f"There is {name}.", "checks": [name]} for name in "ab"]
KEYS = {
    "requirement": REQUIREMENTS,
    "check": [{"id": name, "run": f"test -e {name}.txt"} for name in "ab"],
    "todo": [todo(name, serves=[name], checks=[name]) for name in "ab"],
}


def propose(**delta):
    return say("progress", plan_delta=delta, reason="It is simpler.", evidence_refs=["file:calc.py:1"])


def once(script):
    return by_todo(a=f'if [ "$GOALKEEPER_TURN" = 1 ]; then {script}; else {FINISH_TODO}; fi')


@pytest.mark.parametrize(
    ("delta", "shown"),
    [
        ({"objective": "Less.", "add": [todo("less")]}, '+ objective = "Less."'),
        ({"requirements": [{"id": "a", "text": "Some a."}]}, '+ text = "Some a."'),
        ({"drop_requirements": ["a"]}, "requirement a: removed"),
        ({"scope": ["**"]}, '+ scope = ["**"]'),
        ({"checks": [{"id": "a", "run": "true"}]}, '+ run = "true"'),
        ({"drop_checks": ["a"]}, "check a: removed"),
        ({"drop": ["a"], "add": [todo("mine", serves=["a"])]}, "todo a: removed"),
    ],
)
def test_a_change_of_direction_opens_a_gate_with_the_diff_and_other_work_goes_on(owner, delta, shown):
    owner.start(otherwise=once(propose(**delta)), **KEYS)
    status = owner.run(code=3)
    [gate] = status["gates"]
    assert (gate["kind"], gate["blocks"], status["version"]) == ("direction", ["a"], 1)
    assert shown in gate["context"]
    assert "It is simpler." in gate["context"]
    assert owner.todos() == {"a": "blocked", "b": "verified"}

    owner("gate", "approve", gate["id"])
    [_, version] = owner.json("goal", "log")
    assert (version["author"], version["approved_by"][:6], version["reason"]) == (
        "agent:shell",
        "owner:",
        "It is simpler.",
    )
    assert owner.todos()["b"] == "verified"
    owner("store", "check")


def test_the_goal_and_its_todos_change_together(owner):
    owner.start(
        propose(objective="Only double.", drop=["goal"], add=[todo("double")]), otherwise=f"{SOLVE}; {FINISH_TODO}"
    )
    [gate] = owner.run(code=3)["gates"]
    assert list(owner.todos()) == ["goal"]

    status = owner.json("gate", "approve", gate["id"])
    assert (status["objective"], owner.todos()) == ("Only double.", {"goal": "dropped", "double": "open"})
    assert owner.revise(objective="From the old file.", code=6)["error"]["code"] == "conflict"


def test_a_rejected_change_leaves_the_goal_and_tells_the_agent(owner):
    owner.start(otherwise=once(propose(drop_requirements=["a"])), **KEYS)
    [gate] = owner.run(code=3)["gates"]
    owner("gate", "reject", gate["id"], "--note", "We need a.")
    status = owner.run()

    assert (status["version"], status["assurance"]) == (1, "verified")
    assert "We need a." in owner.prompt(3)


def test_asking_for_more_budget_holds_nothing_back(owner):
    owner.start(propose(budget={"turns": 50}), TINKER, SOLVE, budget={"turns": 2})
    [gate] = owner.run(code=4)["gates"]

    assert owner.json("gate", "approve", gate["id"])["budget"]["turns"] == 50
    assert owner.run()["spent"]["turns"] == 3


def test_a_proposal_lapses_when_the_owner_revises_the_goal(owner):
    owner.start(otherwise=once(propose(scope=["**"])), **KEYS)
    owner.run(code=3)
    lapsed = owner.revise(scope=["*.txt"])["lapsed"]

    assert lapsed == ["the agent's proposal at gate direction-1"]
    assert owner.run()["version"] == 2


@pytest.mark.parametrize(
    ("result", "complaint"),
    [
        (propose(objective="Less."), "needs a change to the todos"),
        (propose(drop=["b"]), "No todo would serve b"),
        (propose(requirements=[{"id": "c", "text": "More."}]), "No todo would serve c"),
        (propose(add=[todo("x"), todo("y", serves=["typo"])]), "not declared"),
        (propose(drop=["nothing"]), "no todo 'nothing'"),
        (propose(budget={"turns": -1}), "above 0"),
        (say("progress", plan_delta={"add": [todo("x")]}, evidence_refs=["file:no.py"]), "must all resolve"),
    ],
)
def test_a_change_that_breaks_the_contract_is_refused_whole(owner, result, complaint):
    owner.start(otherwise=once(result), **KEYS)

    assert owner.run()["version"] == 1
    assert complaint in owner.prompt(2)
    assert list(owner.todos()) == ["a", "b"]


def test_its_own_steps_and_a_repeated_objective_need_no_gate(owner):
    delta = {"objective": "Make the calculator work.", "add": [todo("x"), todo("y")]}
    owner.start(propose(**delta), propose(drop=["y"]), f"{SOLVE}; {say('complete')}")

    assert owner.run()["version"] == 1
    assert [event["reason"] for event in owner.events("plan_changed")] == ["It is simpler."] * 2
    assert "Does the plan still fit?" in owner.prompt(1)


@pytest.mark.parametrize(("replan", "accepted"), [(TINKER, False), (f"{TINKER}; {propose(add=[todo('x')])}", True)])
def test_a_replan_turn_must_change_the_plan_make_progress_or_ask(owner, replan, accepted):
    owner.start(":", ":", replan, budget={"turns": 4})

    assert owner.run(code=4)["spent"]["slots"] == accepted
    assert ("A replan turn must" in owner.prompt(4)) != accepted
