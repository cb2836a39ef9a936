"""From events to state."""

from goalkeeper.kernel.events import (
    acceptance,
    authority,
    budgets,
    course,
    drift,
    gates,
    ideas,
    lanes,
    lifecycle,
    plans,
    roles,
    sharing,
    todos,
    turns,
    upkeep,
    versions,
    workspace,
)
from goalkeeper.kernel.events.base import Event
from goalkeeper.kernel.goal import Goal

_MODULES = (
    *(acceptance, authority, budgets, course, drift, gates, ideas, lanes),
    *(lifecycle, plans, roles, sharing, todos, turns, upkeep, versions, workspace),
)
EVENT_TYPES: dict[str, type[Event]] = {
    member.type: member
    for module in _MODULES
    for member in vars(module).values()
    if isinstance(member, type) and issubclass(member, Event) and "type" in vars(member)
}


def evolve(goal: Goal | None, event: Event) -> Goal:
    """The state after `event`. The goal is changed in place: pass a copy to keep the old one."""
    if isinstance(event, lifecycle.GoalStarted):
        return event.first_state()
    if goal is None:
        raise ValueError(f"{event.type} comes before its goal was started")
    event.apply(goal)
    return goal
