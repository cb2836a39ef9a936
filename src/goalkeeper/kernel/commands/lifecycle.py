"""The owner starts, stops and configures a goal."""

from msgspec.structs import replace

from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.commands.base import Command, Draft
from goalkeeper.kernel.commands.gates import open_due_gates, withdraw_gates
from goalkeeper.kernel.commands.todos import whole_goal_todo
from goalkeeper.kernel.events.lifecycle import (
    BudgetChanged,
    GoalCancelled,
    GoalPaused,
    GoalResumed,
    GoalStarted,
    HostChanged,
)
from goalkeeper.kernel.events.plan import GateDeclared, TodosAdded
from goalkeeper.kernel.evidence import Check
from goalkeeper.kernel.gate import Gate
from goalkeeper.kernel.spec import DEFAULT_TURNS, Budget, GoalSpec, HostSpec, WallMode
from goalkeeper.kernel.todo import Todo
from goalkeeper.kernel.validate import validate_goal
from goalkeeper.kernel.work import Work


class StartGoal(Command, frozen=True):
    role = "owner"
    goal: str
    spec: GoalSpec
    work: Work
    wall: WallLevel
    checks: dict[str, Check]

    def first_event(self) -> GoalStarted:
        validate_goal(self.spec)
        budget = Budget(turns=DEFAULT_TURNS) if self.spec.budget == Budget() else self.spec.budget
        return GoalStarted(self.goal, replace(self.spec, budget=budget), self.work, self.wall, self.checks)

    def decide(self, draft: Draft) -> None:
        todos = tuple(Todo(t.id, t.title, serves=t.serves, checks=t.checks, after=t.after) for t in self.spec.todos)
        draft.emit(TodosAdded(todos or (whole_goal_todo(draft.goal, "goal", self.spec.objective),)))
        for gate in self.spec.gates:
            draft.emit(GateDeclared(Gate(gate.id, "declared", gate.question, gate.blocks, state="pending")))
        open_due_gates(draft)


class Pause(Command, frozen=True):
    role = "owner"

    def decide(self, draft: Draft) -> None:
        draft.require_unfinished()
        if draft.goal.lifecycle != "paused":
            draft.emit(GoalPaused())


class Resume(Command, frozen=True):
    role = "owner"

    def decide(self, draft: Draft) -> None:
        draft.require_unfinished()
        if draft.goal.lifecycle == "paused":
            draft.emit(GoalResumed())


class Cancel(Command, frozen=True):
    role = "owner"

    def decide(self, draft: Draft) -> None:
        if draft.goal.lifecycle != "cancelled":
            draft.require_unfinished()
            withdraw_gates(draft, draft.goal.open_gates, "the goal was cancelled")
            draft.emit(GoalCancelled())


class ChangeBudget(Command, frozen=True):
    """Sets the limits that are given, as totals, and keeps the others."""

    role = "owner"
    limits: Budget

    def decide(self, draft: Draft) -> None:
        draft.require_unfinished()
        budget = draft.goal.spec.budget.overridden_by(self.limits)
        if budget != draft.goal.spec.budget:
            draft.emit(BudgetChanged(budget))


class ChangeHost(Command, frozen=True):
    role = "owner"
    host: HostSpec
    wall: WallMode

    def decide(self, draft: Draft) -> None:
        draft.require_unfinished()
        if (self.host, self.wall) != (draft.goal.spec.host, draft.goal.spec.wall):
            draft.emit(HostChanged(self.host, self.wall))
