"""A goal's start and end, and the owner's settings."""

from msgspec.structs import replace

from goalkeeper.kernel.base import Assurance, WallLevel
from goalkeeper.kernel.events.base import Event
from goalkeeper.kernel.evidence import Check
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import Budget, GoalSpec, HostSpec, WallMode
from goalkeeper.kernel.work import Work


class GoalStarted(Event, frozen=True):
    type = "goal_started"
    goal: str
    spec: GoalSpec
    work: Work
    wall: WallLevel
    checks: dict[str, Check]

    def first_state(self) -> Goal:
        # Todos and gates arrive by their own events and live in the state, not in the spec.
        return Goal(self.goal, replace(self.spec, todos=(), gates=()), self.work, self.wall, checks=dict(self.checks))


class GoalPaused(Event, frozen=True):
    type = "goal_paused"
    privacy = "public"

    def apply(self, goal: Goal) -> None:
        goal.lifecycle = "paused"
        goal.wait = None


class GoalResumed(Event, frozen=True):
    type = "goal_resumed"
    privacy = "public"

    def apply(self, goal: Goal) -> None:
        goal.lifecycle = "open"


class GoalCancelled(Event, frozen=True):
    type = "goal_cancelled"
    privacy = "public"

    def apply(self, goal: Goal) -> None:
        goal.lifecycle = "cancelled"
        goal.wait = None


class GoalCompleted(Event, frozen=True):
    type = "goal_completed"
    assurance: Assurance
    tree: str
    remarks: tuple[str, ...] = ()

    def apply(self, goal: Goal) -> None:
        goal.lifecycle = "complete"
        goal.assurance = self.assurance
        goal.final_tree = self.tree
        goal.remarks = self.remarks
        goal.turn = goal.wait = None


class GoalReopened(Event, frozen=True):
    type = "goal_reopened"
    privacy = "public"

    def apply(self, goal: Goal) -> None:
        goal.lifecycle = "open"
        goal.assurance = goal.final_tree = None
        goal.remarks = ()


class BudgetChanged(Event, frozen=True):
    type = "budget_changed"
    privacy = "public"
    budget: Budget

    def apply(self, goal: Goal) -> None:
        goal.spec = replace(goal.spec, budget=self.budget)


class HostChanged(Event, frozen=True):
    type = "host_changed"
    host: HostSpec
    wall: WallMode

    def apply(self, goal: Goal) -> None:
        if self.host.name != goal.spec.host.name:
            goal.session = goal.wait = None
            goal.host_failures = 0
        goal.spec = replace(goal.spec, host=self.host, wall=self.wall)
