"""A planning turn turns an objective into todos, which bind the executor."""

import pytest

from support.owner import FINISH_TODO, FIX_DOUBLE, FIX_NEGATE, SOLVE, TINKER, say, todo
from support.roles import answer, by_kind, plan

REQUIREMENTS = [{"id": name, "text": f"{name} works.", "checks": ["tests"]} for name in ("double", "negate")]
PLAN = plan(todo("b", serves=["negate"], after=["a"], checks=["tests"]), todo("a", serves=["double"]))


def test_the_planner_has_its_own_command_and_model_and_its_order_is_kept(owner):
    planner = {"command": f'[ "$GOALKEEPER_MODEL" = deep ] && {{ {PLAN}; }}', "model": "deep"}
    owner.start(":", f"{FIX_DOUBLE}; {FINISH_TODO}", FIX_NEGATE, requirement=REQUIREMENTS, planner=planner)

    assert owner.run()["assurance"] == "verified"
    assert (owner.kinds(), owner.worked_on()) == (["plan", "work", "work"], ["plan", "a", "b"])
    assert owner.todos() == {"b": "verified", "a": "reported"}


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        (plan(todo("a", serves=["double"])), "No todo serves negate"),
        (plan(todo("a", serves=["double", "negate"], checks=["mine"])), "not declared"),
        (plan(todo("a", serves=["double"], after=["b"]), todo("b", serves=["negate"], after=["a"])), "each other"),
        (answer(outcome="complete", plan_delta={"objective": "Less.", "add": [todo("a")]}), "may only add"),
        ("echo 'First, I would…'", "malformed"),
    ],
)
def test_a_bad_plan_is_refused_whole_and_then_the_owner_is_asked(owner, bad, complaint):
    owner.start(otherwise=bad, requirement=REQUIREMENTS, planner={"rounds": 2})

    assert "no usable plan" in owner.run(code=3)["reason"]
    assert complaint in owner.prompt(2)
    assert owner.todos() == {"plan": "blocked"}


def test_the_executor_cannot_drop_a_planned_todo(owner):
    shirk = f"{SOLVE}; {say('progress', plan_delta={'drop': ['b'], 'add': [todo('c', serves=['negate'])]})}"
    owner.start(PLAN, shirk, otherwise=f"{TINKER}; {FINISH_TODO}", requirement=REQUIREMENTS, planner={})
    [gate] = owner.run(code=3)["gates"]
    owner("gate", "reject", gate["id"])
    owner.run()

    assert gate["kind"] == "direction"
    assert owner.worked_on() == ["plan", "a", "a", "b"]


def test_a_planner_may_ask_and_the_answer_reaches_the_executor_too(owner):
    owner.start(answer(outcome="ask", question="Which style?"), plan(todo("a")), f"{SOLVE}; {FINISH_TODO}", planner={})
    [gate] = owner.run(code=3)["gates"]
    owner("gate", "approve", gate["id"], "--note", "Plain functions.")
    owner.run()

    assert all("Plain functions." in owner.prompt(turn) for turn in (2, 3))


def test_declared_todos_wait_for_the_plan_and_parallel_agents_share_it(owner):
    script = by_kind(
        plan=plan(todo("b", serves=["negate"])), work=f'[ "$GOALKEEPER_TODO" = b ] && {{ {SOLVE}; }}; {FINISH_TODO}'
    )
    owner.start(otherwise=script, requirement=REQUIREMENTS, planner={}, todo=[todo("a", serves=["double"])], agents=2)

    assert owner.run()["assurance"] == "verified"
    assert owner.worked_on() == ["plan", "a", "b"]
