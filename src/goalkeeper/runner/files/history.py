"""How a lane's files came to be as they are, read from the log."""

from collections.abc import Iterator
from typing import NamedTuple

from goalkeeper.kernel.event import Event
from goalkeeper.kernel.lanes.events import LaneLanded, LaneOpened, LaneRebased, MovedToWorktrees
from goalkeeper.kernel.plans.events import PlanTicked
from goalkeeper.kernel.turns.events import AttemptStarted, Validated
from goalkeeper.kernel.upkeep.commands import require_unsealed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.events import OwnerEdited, RolledBack
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git.merge import replay


class CheckpointMove(NamedTuple):
    """From one of a lane's checkpoints to the next."""

    before: Checkpoint
    after: Checkpoint
    event: Event


class TodoChange(NamedTuple):
    todo: str
    turn: int
    before: Checkpoint
    after: Checkpoint


def moves_of(store: Store, ref: GoalRef, lane: str) -> Iterator[CheckpointMove]:
    goal = store.goal(ref)
    require_unsealed(goal)
    latest = goal.lanes[lane].start
    kinds = (Validated, OwnerEdited, RolledBack, LaneOpened, LaneRebased, MovedToWorktrees, LaneLanded, PlanTicked)
    for event in store.events(ref, only=kinds):
        if after := checkpoint_after(event, lane):
            yield CheckpointMove(latest, after, event)
            latest = after


def edits_between_turns(store: Store, ref: GoalRef, *, by_goalkeeper: bool) -> list[tuple[str, str]]:
    """The trunk's trees before and after each edit that Goalkeeper made, or else each that the owner made."""
    return [
        (before.tree, after.tree)
        for before, after, event in moves_of(store, ref, TRUNK)
        if isinstance(event, OwnerEdited) and event.by_goalkeeper == by_goalkeeper
    ]


def changes_by_todos(store: Store, ref: GoalRef) -> list[TodoChange]:
    """Each change that an agent's work made to the goal's trunk."""
    todos = {e.turn: e.todo for e in store.events(ref, only=(AttemptStarted,)) if isinstance(e, AttemptStarted)}
    changes = []
    for before, after, event in moves_of(store, ref, TRUNK):
        if isinstance(event, Validated):
            changes.append(TodoChange(todos[event.turn], event.turn, before, after))
        elif isinstance(event, LaneLanded):
            changes.append(TodoChange(event.lane, event.after_turn, before, after))
    return changes


def checkpoint_after(event: Event, lane: str) -> Checkpoint | None:
    match event:
        case Validated() if event.lane == lane:
            return event.validation.kept
        case OwnerEdited() if event.lane == lane:
            return event.after
        case RolledBack() if event.lane == lane:
            return event.rollback.target
        case LaneOpened() | LaneRebased() if event.lane == lane:
            return event.checkpoint
        case MovedToWorktrees() | LaneLanded() | PlanTicked() if lane == TRUNK:
            return event.checkpoint
    return None


def without_the_goals_work(store: Store, ref: GoalRef, checkpoints: Checkpoints) -> str:
    """The tree that the goal's whole change is measured from: its start, with the owner's edits since."""
    goal = store.goal(ref)
    if goal.course.base:
        return goal.course.base
    edits = () if goal.sealed else edits_between_turns(store, ref, by_goalkeeper=False)
    return replay(checkpoints.objects, goal.work.start.tree, edits)[0]
