"""A goal that a team's workers run, on any of their machines."""

from msgspec import field
from msgspec.structs import replace

from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.team.request import WorkerRequest
from goalkeeper.kernel.workspace.state import TRUNK, Rollback


class GoalShared(Event, frozen=True):
    type = "goal_shared"
    privacy = "public"

    def apply(self, goal: Goal) -> None:
        goal.shared = True
        goal.lanes[TRUNK] = replace(goal.work, worktree=None)
        goal.await_a_workers_verdicts()


class WorkerAsked(Event, frozen=True):
    type = "errand_asked"
    request: WorkerRequest = field(name="errand")

    def apply(self, goal: Goal) -> None:
        goal.worker_requests = tuple(dict.fromkeys([*goal.worker_requests, self.request]))


class WorkerAnswered(Event, frozen=True):
    type = "errand_done"
    request: WorkerRequest = field(name="errand")
    rollback: Rollback | None = None
    files: tuple[str, ...] = ()
    refusal: tuple[str, str, str] | None = None  # its code, message and hint

    def apply(self, goal: Goal) -> None:
        goal.worker_requests = tuple(request for request in goal.worker_requests if request != self.request)
