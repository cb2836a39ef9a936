"""What each todo's turns did to the goal's own workspace, read from the log."""

from typing import NamedTuple

from goalkeeper.kernel.lanes.events import LaneLanded, MovedToWorktrees
from goalkeeper.kernel.turns.events import AttemptStarted, Validated
from goalkeeper.kernel.upkeep.commands import require_unsealed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.events import OwnerEdited, RolledBack
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store


class Step(NamedTuple):
    todo: str
    turn: int
    before: Checkpoint
    after: Checkpoint


def steps_on_the_trunk(store: Store, ref: GoalRef) -> list[Step]:
    """Each change that an agent's work made to the goal's own workspace."""
    goal = store.goal(ref)
    require_unsealed(goal)
    latest, todos, steps = goal.work.start, {}, []
    for event in store.events(
        ref, only=(AttemptStarted, Validated, LaneLanded, OwnerEdited, RolledBack, MovedToWorktrees)
    ):
        match event:
            case AttemptStarted():
                todos[event.turn] = event.todo
            case Validated() if event.lane == TRUNK:
                steps.append(Step(todos[event.turn], event.turn, latest, latest := event.validation.kept))
            case LaneLanded():
                steps.append(Step(event.lane, event.after_turn, latest, latest := event.checkpoint))
            case OwnerEdited() if event.lane == TRUNK:
                latest = event.after
            case MovedToWorktrees():
                latest = event.checkpoint
            case RolledBack() if event.lane == TRUNK:
                latest = event.rollback.target
    return steps
