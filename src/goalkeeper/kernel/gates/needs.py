"""What a goal needs from its owner, in words that give nothing away."""

from datetime import datetime
from typing import NamedTuple

from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.should_run import should_run


class Need(NamedTuple):
    id: str  # another one each time that the owner is asked
    what: str


def needs_of(goal: Goal, now: datetime) -> list[Need]:
    if goal.lifecycle != "open":
        return []
    needs = [Need(f"{gate.id}@{gate.opened_at}", gate.rules.reason) for gate in goal.open_gates]
    if should_run(goal, now).state == "out_of_budget":
        needs.append(Need(f"budget@{goal.books.ledger.turns}", "its budget is used up"))
    return needs
