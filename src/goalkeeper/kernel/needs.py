"""What a goal needs from its owner, in words that give nothing away."""

from datetime import datetime
from typing import NamedTuple

from goalkeeper.kernel.gate import GateKind
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.should_run import should_run

_WHAT: dict[GateKind, str] = {
    "declared": "an approval is due",
    "ask": "the agent has a question",
    "blocked": "the agent is blocked",
    "stall": "the work has stalled",
    "host": "the host cannot run",
    "unpriced": "its cost cannot be metered",
    "branch": "the workspace is on another branch",
    "repin": "pinned files have changed",
    "signoff": "the work is ready for your sign-off",
    "monitor": "a wait has reached its deadline",
    "action": "an action's outcome is unknown",
    "drift": "the work has drifted",
    "direction": "the agent proposes a change of direction",
    "fit": "a check has to be confirmed for a new text",
    "merge": "work cannot be merged",
    "step": "a step outside waits for your word",
    "acceptance": "tests wait for your approval",
    "draft": "no acceptance tests could be drafted",
    "review": "the reviewer has not approved",
    "untracked": "the branch needs files that you have not committed",
}


class Need(NamedTuple):
    id: str  # another one each time that the owner is asked
    what: str


def needs_of(goal: Goal, now: datetime) -> list[Need]:
    if goal.lifecycle != "open":
        return []
    needs = [Need(f"{gate.id}@{gate.opened_at}", _WHAT[gate.kind]) for gate in goal.open_gates]
    if should_run(goal, now).state == "out_of_budget":
        needs.append(Need(f"budget@{goal.ledger.turns}", "its budget is used up"))
    return needs
