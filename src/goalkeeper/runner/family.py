"""Goals that spend one budget. Each has its own log, so every write keeps the others' books in its transaction."""

from collections.abc import Iterator
from datetime import datetime

from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.budget.commands import ChargeChild, HoldForAncestor
from goalkeeper.kernel.goal import Goal
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store

_KEEPER = Actor("runner", "family")


def ancestors(store: Store, ref: GoalRef) -> Iterator[Goal]:
    """The goals above this one, nearest first."""
    goal = store.goal(ref)
    while goal.spec.parent:
        goal = store.goal(GoalRef(ref.project, goal.spec.parent))
        yield goal


def keep_books(store: Store, ref: GoalRef, now: datetime) -> None:
    goal = store.goal(ref)
    while goal.spec.parent:
        above = GoalRef(ref.project, goal.spec.parent)
        if store.goal(above).books.children.get(goal.id) != goal.spent:
            store.execute(above, ChargeChild(goal.id, goal.spent), _KEEPER, now)
        goal = store.goal(above)
    _hold_below(store, ref.project, goal, now)


def _hold_below(store: Store, project: str, parent: Goal, now: datetime) -> None:
    held_by = parent.books.held_by or (parent.id if parent.exhausted and not parent.finished else None)
    for ref in (GoalRef(project, name) for name in parent.books.children):
        if store.goal(ref).books.held_by != held_by:
            store.execute(ref, HoldForAncestor(held_by), _KEEPER, now)
        _hold_below(store, project, store.goal(ref), now)
