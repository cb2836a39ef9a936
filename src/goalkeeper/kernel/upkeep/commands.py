"""Letting go of a finished goal's bulk, and going on from a backup."""

from datetime import datetime

from goalkeeper.errors import Refused
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.upkeep.events import Pruned, Restored


class Prune(Command, frozen=True):
    role = "owner"
    idle_since: datetime
    seal: bool = False

    def decide(self, write: PendingWrite) -> None:
        if is_at_rest(write.goal):
            write.emit(Pruned(self.idle_since, self.seal or write.goal.sealed))


class NoteRestored(Command, frozen=True):
    role = "owner"

    def decide(self, write: PendingWrite) -> None:
        goal = write.goal
        actions = (todo for todo in goal.todos.values() if todo.action and not goal.finished)
        if to_come := tuple(todo.id for todo in actions if goal.period or not todo.is_settled):
            write.emit(Restored(to_come))


def is_at_rest(goal: Goal) -> bool:
    return goal.finished and not any(goal.held_turns()) and not goal.work.rolling_back


def require_unsealed(goal: Goal) -> None:
    if goal.sealed:
        raise Refused(
            "goal_sealed",
            f"Goal {goal.id!r} is sealed: the checkpoints of its turns were pruned, and this needs them.",
            "Start a new goal, or restore a backup from before `goalkeeper store prune --seal`.",
        )
