"""What came of the work that a custom runner handed in."""

from collections.abc import Iterable, Iterator

from goalkeeper.kernel.base import Assurance
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.turns import events as turns
from goalkeeper.kernel.turns.state import Grade
from goalkeeper.views.base import View
from goalkeeper.views.narration import narrate


class Delivery(View, frozen=True):
    goal: str
    todo: str
    turn: int
    grade: Grade | None
    slots: int  # 1 if the writeback was accepted
    closed: bool
    assurance: Assurance | None
    refused: bool  # it regressed, or it said `complete` and the todo is not
    reason: str


def delivery_of(goal: Goal, turn: Iterable[Event]) -> Delivery:
    events = list(turn)
    [*_, started] = [event for event in events if isinstance(event, turns.AttemptStarted)]
    recap = next((event.recap for event in events if isinstance(event, turns.TurnSettled)), None)
    closed = recap is not None and recap.closed
    refused = recap is not None and (recap.grade == "regressed" or (recap.outcome == "complete" and not closed))
    story = [clause.removesuffix(".") for clause in _clauses(events)]
    story += ["it goes to the reviewer, whom `goalkeeper run` starts"] * (goal.todos[started.todo].duty == "review")
    gates = [
        gate.id for gate in goal.gates.values() if gate.unanswered and started.todo in (gate.blocks or [started.todo])
    ]
    return Delivery(
        goal=goal.id,
        todo=started.todo,
        turn=started.turn,
        grade=recap.grade if recap else None,
        slots=sum(event.slots for event in events if isinstance(event, turns.QuotaSpent)),
        closed=closed,
        assurance=goal.todos[started.todo].assurance if closed else None,
        refused=refused,
        reason="; ".join([*story, *(f"it is behind gate {gate}" for gate in gates if refused)])
        or "It is being checked.",
    )


def _clauses(events: list[Event]) -> Iterator[str]:
    checks: list[str] = []
    for event in events:
        if isinstance(event, turns.Validated):
            checks = [verdict.check for verdict in event.validation.verdicts]
        if isinstance(event, turns.Validated | turns.WrittenBack):
            yield from narrate(event)
        elif isinstance(event, turns.ClaimRefused):
            [refusal] = narrate(event)
            what, _, why = refusal.partition(": ")
            repeats_a_verdict = why.startswith(tuple(f"{check} fails (" for check in checks))
            clause = what if repeats_a_verdict else refusal
            yield clause[:1].lower() + clause[1:]
