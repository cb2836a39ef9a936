from datetime import timedelta
from functools import partial

import pytest
from msgspec.structs import astuple

from goalkeeper.errors import Refused
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.decide import decide
from goalkeeper.kernel.gates.commands import AnswerGate, DeferGate
from goalkeeper.kernel.lifecycle.commands import Cancel, ChangeBudget, Pause
from goalkeeper.kernel.lifecycle.completion import Conclude
from goalkeeper.kernel.parts import Part
from goalkeeper.kernel.spec import Budget, GateSpec, TodoSpec
from goalkeeper.kernel.turns.attempts import AdoptTurn, RenewLease
from goalkeeper.kernel.turns.settlement import RecordValidation, SpendSlot
from goalkeeper.kernel.turns.state import LEASE_TTL_S, Validation
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.commands import RecordVerdicts
from goalkeeper.store import codec
from support.kernel import NOW, Keeper, actor_for, turn_commands, verdict

GATED = {
    "todos": (TodoSpec("a", "A"), TodoSpec("b", "B", after=("a",)), TodoSpec("c", "C", after=("b",))),
    "gates": (GateSpec("go", "Go?", blocks=("b",)),),
}


def refusal(keeper, command, actor=None):
    with pytest.raises(Refused) as refused:
        keeper.do(command, actor)
    return refused.value.code


@pytest.mark.parametrize("command", [Pause(), Cancel(), ChangeBudget(Budget(99)), AnswerGate("go", True), Conclude()])
def test_an_agent_has_no_authority_over_the_goal(command):
    assert refusal(Keeper(), command, Actor("agent", "a")) == "no_authority"


def test_not_even_the_owner_can_hand_in_a_verdict():
    passing = RecordVerdicts("", (verdict("start", passed=True),))

    assert refusal(Keeper(), passing, Actor("owner", "o")) == "no_authority"


def test_deciding_leaves_the_goal_as_it_was():
    keeper = Keeper(**GATED)
    before = codec.encode(keeper.goal)

    assert decide(keeper.goal, Cancel(), actor_for(Cancel()), NOW)
    assert codec.encode(keeper.goal) == before


def test_a_copy_of_a_goal_shares_nothing_that_an_event_could_change():
    def changeable(state):
        for value in astuple(state):
            if isinstance(value, dict | list | set | Part):
                yield id(value)
            if isinstance(value, Part):
                yield from changeable(value)

    goal = Keeper(**GATED).goal
    copied = goal.copy()

    assert copied == goal
    assert set(changeable(copied)).isdisjoint(changeable(goal))


def test_a_replaced_or_expired_lease_writes_nothing():
    keeper = Keeper()
    keeper.begin("old")
    keeper.do(AdoptTurn("new", 1))
    assert refusal(keeper, turn_commands("old", "t", "complete")[0]) == "lease_lost"

    keeper.now += timedelta(seconds=LEASE_TTL_S - 1)
    keeper.do(RenewLease("new"))
    keeper.now += timedelta(seconds=LEASE_TTL_S)
    assert refusal(keeper, turn_commands("new", "t", "complete")[0]) == "lease_lost"


def test_phases_come_in_order_and_a_slot_is_spent_once():
    keeper = Keeper()
    keeper.begin()
    assert refusal(keeper, SpendSlot("token")) == "wrong_phase"

    for command in turn_commands("token", "t")[:5]:
        keeper.do(command)
        assert refusal(keeper, command) == "wrong_phase"

    assert keeper.goal.books.ledger.slots == 1


@pytest.mark.parametrize("verdicts", [(), (verdict("another tree", passed=True),)])
def test_a_validation_needs_every_checks_verdict_for_its_own_tree(verdicts):
    keeper = Keeper()
    keeper.begin()
    for command in turn_commands("token", "t")[:2]:
        keeper.do(command)

    assert refusal(keeper, RecordValidation("token", Validation(Checkpoint("t"), "t", verdicts))) == "stale_evidence"


@pytest.mark.parametrize(
    ("outcome", "state"),
    [
        ("complete", "complete"),
        (None, "complete"),
        ("progress", "active"),
        ("blocked", "active"),
        ("ask", "needs_owner"),
    ],
)
def test_passing_checks_complete_a_goal_unless_the_agent_says_it_is_not_done(outcome, state):
    keeper = Keeper()
    keeper.turn("t", outcome, passed=True, gained=1)

    assert keeper.decision.state == state


def test_a_gate_opens_when_its_todo_is_due_and_holds_back_the_claim():
    keeper = Keeper(**GATED)
    assert keeper.goal.open_gates == []

    keeper.turn("t", "complete", passed=True)

    assert (keeper.decision.decision, keeper.goal.lifecycle) == ("ask", "open")
    with pytest.raises(Refused):
        keeper.begin(todo="b")


def test_rejecting_a_gate_drops_its_todo_and_those_after_it():
    keeper = Keeper(**GATED)
    keeper.turn("t", "complete")

    keeper.do(AnswerGate("go", approve=False))

    assert [todo.state for todo in keeper.goal.todos.values()] == ["done", "dropped", "dropped"]


@pytest.mark.parametrize("answer", [partial(AnswerGate, "go", True), partial(DeferGate, "go", 60)])
def test_an_answer_is_refused_if_the_gate_has_opened_anew_since_it_was_read(answer):
    keeper = Keeper(**GATED)
    keeper.turn("t", "complete")
    read = keeper.goal.gates["go"].opened_at
    keeper.do(AnswerGate("go", approve=False, on_reject="send_back"))
    keeper.now += timedelta(minutes=1)
    keeper.turn("other", "complete")

    with pytest.raises(Refused, match="has changed since you read it"):
        keeper.do(answer(opened_at=read))
    keeper.do(answer(opened_at=keeper.goal.gates["go"].opened_at))

    assert keeper.goal.gates["go"].state in ("approved", "deferred")
