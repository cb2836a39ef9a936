"""Where each unticked item of the owner's plan stands."""

from collections.abc import Iterator

from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.plans.state import Placement, PlanItem

OPTIONAL = "The plan marks it as optional."


def placed(goal: Goal) -> Iterator[tuple[PlanItem, Placement | None]]:
    """Each item with its place, or None while it waits for the planner, whose word goes before the plan's layout."""
    for item in goal.spec.plan.items if goal.spec.plan else ():
        todo = goal.todos.get(item.todo)
        if item.wording in goal.placements:
            yield item, goal.placements[item.wording]
        elif item.optional:
            yield item, Placement((item.id,), left=OPTIONAL)
        else:
            yield item, Placement((item.id,), todo=item.todo) if todo and todo.origin == "owner" else None


def unplaced(goal: Goal) -> list[PlanItem]:
    return [item for item, placement in placed(goal) if placement is None]


def of_todo(goal: Goal, todo_id: str) -> list[PlanItem]:
    return [item for item, placement in placed(goal) if placement and placement.todo == todo_id]


def required(goal: Goal) -> list[PlanItem]:
    """The items that are no piece of work, but must hold for all of it."""
    return [item for item, placement in placed(goal) if placement and placement.requirement]


def left(goal: Goal) -> list[tuple[PlanItem, str]]:
    """The items that no agent is to do, each with the reason."""
    found = []
    for item, placement in placed(goal):
        if placement and placement.left:
            found.append((item, placement.left))
        elif placement and placement.todo and goal.todos[placement.todo].state == "dropped":
            found.append((item, f"Its todo, {placement.todo}, was dropped."))
    return found


def done(goal: Goal) -> set[str]:
    """The items to tick, once the goal is complete."""
    return {item.id for item, placement in placed(goal) if placement} - {item.id for item, _ in left(goal)}


def ticks_are_due(goal: Goal) -> bool:
    has_boxes = goal.spec.plan is not None and bool(goal.spec.plan.files and goal.spec.plan.items)
    is_as_completed = goal.lifecycle == "complete" and goal.work.checkpoint.tree == goal.closing.tree
    return has_boxes and is_as_completed and not (goal.closing.plan_ticked or goal.sealed)
