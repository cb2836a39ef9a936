"""What all commands have in common, and the pending write that they add their events to."""

from datetime import datetime
from typing import ClassVar

from goalkeeper.errors import Refused
from goalkeeper.kernel.base import Actor, Role, Value
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.evolve import evolve
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.workspace.state import TRUNK


class PendingWrite:
    """The events of one command so far, and a private copy of the goal on which each has taken effect."""

    def __init__(self, goal: Goal, actor: Actor, now: datetime) -> None:
        self.goal = goal.copy()
        self.actor = actor
        self.now = now
        self.events: list[Event] = []

    def emit(self, event: Event) -> None:
        self.events.append(event)
        evolve(self.goal, event)

    def require_unfinished(self) -> None:
        if self.goal.finished:
            raise Refused(
                "goal_finished",
                f"Goal {self.goal.id!r} is {self.goal.lifecycle}.",
                "Start a new one with `goalkeeper run` or `goalkeeper start-goal`.",
            )

    def require_lane(self, lane: str) -> None:
        """Refuses if the lane is closed. The owner may have dropped its todo since the runner looked."""
        if lane not in self.goal.lanes:
            raise Refused("lane_closed", f"The lane of {lane!r} is closed.", "See `goalkeeper status`.")

    def require_between_turns(self, lane: str = TRUNK) -> None:
        self.require_lane(lane)
        for turn in self.goal.held_turns(lane):
            hint = "Let it finish, or have its holder run `goalkeeper todo release`."
            raise Refused("turn_open", f"Turn {turn.number}, on {turn.todo!r}, is not settled yet.", hint)


class Command(Value, frozen=True):
    role: ClassVar[Role | None]  # none: anyone, or whoever holds the lease that it names

    def decide(self, write: PendingWrite) -> None:
        """Emit this command's events, or raise to refuse it."""
        raise NotImplementedError

    def is_approved(self, goal: Goal) -> bool:
        """Whether the owner has said yes to this very thing, so that a worker may carry it out."""
        return False
