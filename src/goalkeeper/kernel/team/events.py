"""A goal that a team's workers run, on any of their machines."""

from msgspec.structs import replace

from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.team.errand import Errand
from goalkeeper.kernel.workspace.state import TRUNK, Rollback


class GoalShared(Event, frozen=True):
    type = "goal_shared"
    privacy = "public"

    def apply(self, goal: Goal) -> None:
        goal.shared = True
        goal.lanes[TRUNK] = replace(goal.work, worktree=None)
        goal.await_a_workers_verdicts()


class ErrandAsked(Event, frozen=True):
    type = "errand_asked"
    errand: Errand

    def apply(self, goal: Goal) -> None:
        goal.errands = tuple(dict.fromkeys([*goal.errands, self.errand]))


class ErrandDone(Event, frozen=True):
    type = "errand_done"
    errand: Errand
    rollback: Rollback | None = None
    files: tuple[str, ...] = ()
    refusal: tuple[str, str, str] | None = None  # its code, message and hint

    def apply(self, goal: Goal) -> None:
        goal.errands = tuple(errand for errand in goal.errands if errand != self.errand)
