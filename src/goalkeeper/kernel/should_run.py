"""What a goal needs next: a pure function of its state and the time."""

from datetime import datetime
from typing import Literal

from goalkeeper.kernel.base import TurnKind, Value
from goalkeeper.kernel.goal import Goal, Wait
from goalkeeper.kernel.work import RollbackCause

GoalState = Literal["active", "waiting", "needs_owner", "paused", "out_of_budget", "complete", "cancelled"]

_LIMIT_NAMES = {"turns": "turn", "tokens": "token", "usd": "dollar", "time": "time"}


class Decision(Value, frozen=True):
    decision: Literal["run", "ask", "wait", "skip"]
    state: GoalState
    reason: str
    todo: str | None = None
    next_check_at: datetime | None = None


def should_run(goal: Goal, now: datetime) -> Decision:
    if goal.lifecycle != "open":
        return _at_rest(goal)
    turn = goal.turn
    if turn and turn.lease:
        if turn.lease.expires_at > now:
            return Decision("wait", "active", f"Turn {turn.number} is under way.", turn.todo, turn.lease.expires_at)
        return Decision("run", "active", f"Turn {turn.number} was cut off and has to be settled.", turn.todo)

    todo = goal.next_todo()
    if todo is None and goal.open_gates:
        return Decision("ask", "needs_owner", goal.open_gates[0].question)
    if todo is None:
        return Decision("run", "active", "No todo is left, and the goal has yet to be judged.")
    if goal.exhausted:
        limits = " and ".join(_LIMIT_NAMES[limit] for limit in goal.exhausted)
        return Decision("skip", "out_of_budget", f"The {limits} budget is used up.")
    if goal.wait and goal.wait.until > now:
        return Decision("wait", "waiting", _waiting_for(goal.wait), todo.id, goal.wait.until)
    return Decision("run", "active", f"Todo {todo.id!r} is ready.", todo.id)


def next_kind(goal: Goal, todo_id: str) -> TurnKind:
    if goal.turn:
        return goal.turn.kind
    return "replan" if goal.root_of(todo_id).stall.replan_due else "work"


def session_to_resume(goal: Goal, todo_id: str) -> str | None:
    """A replan starts afresh, away from the context that stalled. Its own retries resume it."""
    return None if goal.turn is None and next_kind(goal, todo_id) == "replan" else goal.session


def rollback_due(goal: Goal) -> RollbackCause | None:
    """Why the workspace has to go back to its best checkpoint now, if it has to."""
    regression = goal.work.regression
    if regression is None or goal.lifecycle != "open":
        return None
    if regression.mend_turns >= goal.spec.stall.mend_turns:
        return "regression"
    if goal.exhausted:
        return "budget"
    return "stall" if any(gate.kind == "stall" for gate in goal.open_gates) else None


def _at_rest(goal: Goal) -> Decision:
    if goal.lifecycle == "paused":
        return Decision("skip", "paused", "The owner paused the goal.")
    if goal.lifecycle == "cancelled":
        return Decision("skip", "cancelled", "The owner cancelled the goal.")
    how = "The owner's checks pass on the final tree." if goal.assurance == "verified" else "The owner signed it off."
    return Decision("skip", "complete", how)


def _waiting_for(wait: Wait) -> str:
    if wait.cause.kind == "usage_limit":
        return "The host's usage limit has to reset."
    return f"The host failed ({wait.cause.kind}) and will be tried again."
