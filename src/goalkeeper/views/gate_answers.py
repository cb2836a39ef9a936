"""A gate with all that its answer rests on, and what each answer would do."""

from datetime import datetime
from typing import NamedTuple

from goalkeeper.errors import BadInput
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.decide import decide
from goalkeeper.kernel.gates.commands import AnswerGate
from goalkeeper.kernel.gates.events import GateAnswered, GateDeferred
from goalkeeper.kernel.gates.state import Asking, Gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.events import GoalPaused
from goalkeeper.kernel.spec import OnReject
from goalkeeper.kernel.todos.events import TodoDropped, TodoReopened
from goalkeeper.kernel.validate import choices_hint
from goalkeeper.kernel.words import listed
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store

_WAYS: tuple[OnReject, ...] = ("drop", "send_back")


class Rejection(NamedTuple):
    on_reject: OnReject
    label: str
    effect: str


class GivenAnswer(NamedTuple):
    how: str
    choice: str | None
    note: str
    by: str
    at: datetime


def answers_given(store: Store, ref: GoalRef, gate: Gate) -> list[GivenAnswer]:
    """All that was said at a gate, the latest first. It may have been deferred or sent back before it was approved."""
    found, yes = [], "Answered" if gate.kind == "ask" else "Approved"
    for entry in store.rows.entries(ref, types=(GateAnswered.type, GateDeferred.type)):
        event, at = store.decoded(entry), datetime.fromisoformat(entry.at)
        if isinstance(event, GateAnswered) and event.gate == gate.id:
            found.append(GivenAnswer(yes if event.approved else "Rejected", event.choice, event.note, entry.actor, at))
        elif isinstance(event, GateDeferred) and event.gate == gate.id:
            found.append(GivenAnswer("Deferred", None, event.note, entry.actor, at))
    return found[::-1]


def known_gate(goal: Goal, gate_id: str) -> Gate:
    if gate_id not in goal.gates:
        hint = choices_hint(gate_id, [gate.id for gate in goal.gates.values() if gate.unanswered], "open gates")
        raise BadInput("unknown_id", f"Goal {goal.id!r} has no gate {gate_id!r}, or no longer.", hint)
    return goal.gates[gate_id]


def trees_at(goal: Goal, gate: Gate) -> tuple[str, str]:
    """Where the work began, and the tree that the gate asks about."""
    if gate.kind in ("declared", "signoff") and gate.state != "pending":
        return goal.work.start.tree, gate.subject
    lane = goal.lanes.get(goal.lane_of(gate.blocks[0]), goal.work) if gate.blocks else goal.work
    return lane.merge.base if lane.merge else lane.start.tree, lane.checkpoint.tree


def rejections(goal: Goal, gate: Gate, actor: Actor, now: datetime) -> list[Rejection]:
    """Each way to say no, found by trying it on a copy. Raises why, if this actor cannot answer now."""
    found = []
    for way in _WAYS[1:] if gate.asking else sorted(_WAYS, key=lambda way: way != gate.on_reject):
        try:
            events = decide(goal, AnswerGate(gate.id, False, on_reject=way), actor, now)
        except BadInput:  # there is no work to send back
            continue
        dropped = [event.todo for event in events if isinstance(event, TodoDropped)]
        reopened = [event.todo for event in events if isinstance(event, TodoReopened)]
        if gate.asking:
            label, effect = "Send back", _sent_back(gate.asking)
        elif way == "send_back":
            label, effect = "Send back", f"Opens {listed(reopened, 6)} again, with your note."
        elif dropped:
            label, effect = "Reject and drop", f"Drops the {'todos' if dropped[1:] else 'todo'} {listed(dropped, 6)}."
        elif any(isinstance(event, GoalPaused) for event in events):
            label, effect = "Reject and pause", "Pauses the goal."
        else:
            label, effect = "Reject", "The work goes on, and the agent gets your note."
        found.append(Rejection(way, label, effect))
    return found


def _sent_back(asking: Asking) -> str:
    if asking.tree is None:
        return "The drafter tries again, with your note."
    return (
        "The pinned tests are put back, and the agent gets your note."
        if asking.amendments
        else "The agent goes on, with your note."
    )
