"""The owner starts, stops and configures a goal."""

from datetime import datetime

from msgspec.structs import asdict, replace

from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.base import Actor, BlobId, WallLevel
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.commands import declare_gate, gates_of, withdraw_gates
from goalkeeper.kernel.gates.events import MonitorDeclared
from goalkeeper.kernel.gates.monitor import Monitor
from goalkeeper.kernel.gates.network import OPEN, validate_address
from goalkeeper.kernel.lifecycle.events import (
    BudgetChanged,
    GoalCancelled,
    GoalPaused,
    GoalResumed,
    GoalStarted,
    HostChanged,
    OwnerNotified,
    PeriodScheduled,
    QuotaChanged,
)
from goalkeeper.kernel.plans.commands import ask_for_a_plan, needs_a_plan
from goalkeeper.kernel.spec import Budget, GoalSpec, HostSpec, Quota, Race, WallMode
from goalkeeper.kernel.todos.commands import whole_goal_todo
from goalkeeper.kernel.todos.events import TodoDropped, TodosAdded
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.validate import validate_agents, validate_executors, validate_goal
from goalkeeper.kernel.workspace.state import LaneState


class StartGoal(Command, frozen=True):
    role = "owner"
    goal: str
    spec: GoalSpec
    work: LaneState
    wall: WallLevel
    checks: dict[str, Check]
    scripts: dict[str, BlobId] = {}
    first_period_at: datetime | None = None

    def first_event(self, author: Actor) -> GoalStarted:
        validate_goal(self.spec)
        budget = Budget(turns=self.spec.default_turns) if self.spec.budget == Budget() else self.spec.budget
        checks = {name: replace(check, author=str(author)) for name, check in self.checks.items()}
        return GoalStarted(self.goal, replace(self.spec, budget=budget), self.work, self.wall, checks, self.scripts)

    def decide(self, write: PendingWrite) -> None:
        if self.first_period_at:
            write.emit(PeriodScheduled(self.first_period_at))
        if todos := tuple(Todo(**asdict(todo)) for todo in self.spec.todos):
            write.emit(TodosAdded(todos))
        brings_todos = self.spec.capability and not self.spec.pr  # as a standing watch does
        if needs_a_plan(write.goal):
            ask_for_a_plan(write)
        elif not (todos or brings_todos or any(monitor.standing for monitor in self.spec.monitors)):
            title = self.spec.plan.title if self.spec.plan else self.spec.objective
            write.emit(TodosAdded((whole_goal_todo(write.goal, "goal", title),)))
        for gate in self.spec.gates:
            declare_gate(write, gate)
        for monitor in self.spec.monitors:
            write.emit(MonitorDeclared(Monitor(**asdict(monitor))))


class Pause(Command, frozen=True):
    role = "owner"

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        if write.goal.lifecycle != "paused":
            write.emit(GoalPaused())


class Resume(Command, frozen=True):
    role = "owner"

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        if write.goal.lifecycle == "paused":
            write.emit(GoalResumed())


class Cancel(Command, frozen=True):
    role = "owner"

    def decide(self, write: PendingWrite) -> None:
        if write.goal.lifecycle != "cancelled":
            write.require_unfinished()
            withdraw_gates(
                write, [gate for gate in write.goal.gates.values() if gate.unanswered], "the goal was cancelled"
            )
            write.emit(GoalCancelled())


class ChangeBudget(Command, frozen=True):
    """Sets the limits that are given, as totals, and keeps the others."""

    role = "owner"
    limits: Budget

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        budget = write.goal.spec.budget.overridden_by(self.limits)
        if budget != write.goal.spec.budget:
            write.emit(BudgetChanged(budget))
            asking = [gate for gate in write.goal.gates.values() if gate.direction and gate.direction.delta.budget]
            withdraw_gates(write, [gate for gate in asking if gate.unanswered], "the owner has set the budget since")


class ChangeQuota(Command, frozen=True):
    role = "owner"
    quota: Quota

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        write.emit(QuotaChanged(self.quota))


class ChangeHost(Command, frozen=True):
    role = "owner"
    host: HostSpec
    wall: WallMode
    agents: int = 0
    race: Race = Race()

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        validate_agents(self.agents)
        validate_executors(self.host, self.race, self.agents)
        for address in self.host.network:
            validate_address(address)
        spec = write.goal.spec
        if (self.host, self.wall, self.agents, self.race) != (spec.host, spec.wall, spec.agents, spec.race):
            write.emit(HostChanged(self.host, self.wall, self.agents, self.race))
            opened = (g for g in gates_of(write, "wall") if g.unanswered and {g.subject, OPEN} & {*self.host.network})
            withdraw_gates(write, opened, "the owner has opened it")
            if not spec.planner and needs_a_plan(write.goal):  # it was started before its host was chosen
                for todo in list(write.goal.open_todos()):
                    write.emit(TodoDropped(todo.id, "the work is planned first"))
                ask_for_a_plan(write)


class RecordDeliveries(Command, frozen=True):
    role = "runner"
    deliveries: tuple[str, ...]

    def decide(self, write: PendingWrite) -> None:
        write.emit(OwnerNotified(self.deliveries))
