"""Which kind of turn a todo gets next, and on which host."""

from datetime import datetime

from goalkeeper.kernel.base import TurnKind
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import HostAndModel, HostSpec
from goalkeeper.kernel.todos.state import Todo


def next_kind(goal: Goal, todo_id: str) -> TurnKind:
    if retried := goal.turn_on(todo_id):
        return retried.kind
    return goal.todos[todo_id].duty or ("replan" if goal.root_of(todo_id).stall.replan_due else "work")


def next_host(goal: Goal, todo_id: str, now: datetime) -> HostSpec:
    """The first of the todo's hosts that is neither down nor at its limit."""
    return min(hosts_for(goal, todo_id), key=lambda host: free_at(goal, host, now))


def hosts_for(goal: Goal, todo_id: str) -> list[HostSpec]:
    """Who may take the todo's next attempt, best first. A host that the todo or its role names has no stand-in."""
    spec, duty, root = goal.spec, goal.todos[todo_id].duty, goal.root_of(todo_id)
    taken_over_by = spec.host.escalate[: root.escalations][-1:]
    if duty or (root.host and not taken_over_by):
        return [spec.host_for(root.host, duty or "work")]
    racing = spec.race.hosts if spec.race.size > 1 else ()
    place = len(goal.racers(goal.lane_of(todo_id))) % (len(racing) or 1)
    first = [spec.host.named(each) for each in taken_over_by or (*racing[place:], *racing[:place])]
    return [*(first or [spec.host]), *map(spec.host.named, spec.host.fallback)]


def next_to_take_over(goal: Goal, todo: Todo) -> HostAndModel | None:
    return next(iter(goal.spec.host.escalate[todo.escalations :]), None)


def free_at(goal: Goal, host: HostSpec, now: datetime) -> datetime:
    return max(goal.hosts.limited.get(host.name or "", now), now)
