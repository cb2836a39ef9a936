"""Which kind of turn a todo gets next, and on which host."""

from datetime import datetime

from goalkeeper.kernel.base import TurnKind
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import HostSpec


def next_kind(goal: Goal, todo_id: str) -> TurnKind:
    if retried := goal.turn_on(todo_id):
        return retried.kind
    return goal.todos[todo_id].duty or ("replan" if goal.root_of(todo_id).stall.replan_due else "work")


def next_host(goal: Goal, todo_id: str, now: datetime) -> HostSpec:
    """The first of the goal's hosts that is neither down nor at its limit, unless the todo or its role names one."""
    duty, named = goal.todos[todo_id].duty, goal.root_of(todo_id).host
    if duty or named:
        return goal.spec.host_for(named, duty or "work")
    return min(
        [goal.spec.host, *map(goal.spec.host.named, goal.spec.host.fallback)], key=lambda host: free_at(goal, host, now)
    )


def free_at(goal: Goal, host: HostSpec, now: datetime) -> datetime:
    return max(goal.hosts.limited.get(host.name or "", now), now)
