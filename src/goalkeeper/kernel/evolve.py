"""From events to state."""

from goalkeeper.kernel.acceptance import events as acceptance
from goalkeeper.kernel.budget import events as budget
from goalkeeper.kernel.course import events as course
from goalkeeper.kernel.drift import events as drift
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.evidence import events as evidence
from goalkeeper.kernel.gates import events as gates
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.ideas import events as ideas
from goalkeeper.kernel.lanes import events as lanes
from goalkeeper.kernel.lifecycle import events as lifecycle
from goalkeeper.kernel.plans import events as plans
from goalkeeper.kernel.races import events as races
from goalkeeper.kernel.roles import events as roles
from goalkeeper.kernel.team import events as team
from goalkeeper.kernel.todos import events as todos
from goalkeeper.kernel.turns import events as turns
from goalkeeper.kernel.upkeep import events as upkeep
from goalkeeper.kernel.versions import events as versions
from goalkeeper.kernel.workspace import events as workspace

_MODULES = (
    *(acceptance, evidence, budget, course, drift, gates, ideas, lanes),
    *(lifecycle, plans, races, roles, team, todos, turns, upkeep, versions, workspace),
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
