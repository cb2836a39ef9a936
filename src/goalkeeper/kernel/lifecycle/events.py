"""A goal's start and end, its periods, and the owner's settings."""

from datetime import datetime

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.base import Assurance, BlobId, WallLevel
from goalkeeper.kernel.budget.ledger import Ledger
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal, Period
from goalkeeper.kernel.parts import ChangedFiles
from goalkeeper.kernel.spec import Budget, GoalSpec, HostSpec, Quota, Race, WallMode
from goalkeeper.kernel.todos.state import Stall
from goalkeeper.kernel.workspace.state import TRUNK, LaneState


class GoalStarted(Event, frozen=True):
    type = "goal_started"
    goal: str
    spec: GoalSpec
    work: LaneState
    wall: WallLevel
    checks: dict[str, Check]
    scripts: dict[str, BlobId] = {}

    def first_state(self) -> Goal:
        # Todos, gates and monitors arrive by their own events and live in the state, not in the spec.
        spec = replace(self.spec, todos=(), gates=(), monitors=())
        work = replace(self.work, verdicts={name: check.baseline for name, check in self.checks.items()})
        return Goal(self.goal, spec, {TRUNK: work}, self.wall, checks=dict(self.checks), scripts=self.scripts)


class GoalPaused(Event, frozen=True):
    type = "goal_paused"
    privacy = "public"

    def apply(self, goal: Goal) -> None:
        goal.lifecycle = "paused"
        goal.hosts.limited = {}
        goal.hosts.wait = None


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
        goal.hosts.wait = None


class GoalCompleted(Event, frozen=True):
    type = "goal_completed"
    assurance: Assurance
    tree: str
    remarks: tuple[str, ...] = ()
    standings: dict[str, Assurance | None] = {}
    changed: ChangedFiles = ChangedFiles()

    def apply(self, goal: Goal) -> None:
        goal.lifecycle = "complete"
        goal.closing.assurance = self.assurance
        goal.closing.tree = self.tree
        goal.closing.remarks = self.remarks
        goal.closing.changed = self.changed
        goal.closing.standings = self.standings
        goal.hosts.wait = None


class GoalReopened(Event, frozen=True):
    type = "goal_reopened"
    privacy = "public"

    def apply(self, goal: Goal) -> None:
        goal.lifecycle = "open"
        goal.closing.assurance = goal.closing.tree = None
        goal.closing.plan_ticked = False
        goal.closing.remarks, goal.closing.changed = (), ChangedFiles()


class PeriodScheduled(Event, frozen=True):
    type = "period_scheduled"
    privacy = "public"
    next_at: datetime
    missed: int = 0

    def apply(self, goal: Goal) -> None:
        goal.period = replace(goal.period, next_at=self.next_at) if goal.period else Period(self.next_at)


class PeriodBegun(Event, frozen=True):
    """All that the owner declared is to be done again, on a fresh budget."""

    type = "period_begun"
    privacy = "public"
    number: int
    due_at: datetime
    next_at: datetime
    missed: int = 0

    def apply(self, goal: Goal) -> None:
        last = goal.period.last_assurance if goal.period else None
        goal.period = Period(self.next_at, self.number, running=True, before=goal.spent, last_assurance=last)
        goal.reports.claim = "progress"  # last period's word does not finish this one
        goal.lanes[TRUNK] = replace(goal.work, recheck="period")
        goal.books.accounts = {}
        goal.course = replace(goal.course, look_at=None, rested=None, finding=None)
        goal.evidence.judgements, goal.evidence.confirmed, goal.evidence.judged_turn = {}, {}, goal.work.at_turn
        for todo in [
            todo for todo in goal.todos.values() if (todo.is_binding or todo.id == "goal") and not todo.orphaned
        ]:
            goal.todos[todo.id] = replace(
                todo,
                state="open",
                assurance=None,
                closed_in=None,
                session=None,
                stall=Stall(),
                act=None,
                duty=None,
                evidence=(),
                doubt=None,
                sent_back=False,
                proved=(),
            )
        for todo in [todo for todo in goal.todos.values() if todo.spent != Ledger()]:  # a judge's and a repair's too
            goal.todos[todo.id] = replace(todo, spent=Ledger())
        goal.gates = {name: replace(g, state="pending") for name, g in goal.gates.items() if g.kind == "declared"}
        goal.monitors = {name: replace(m, state="pending", last=None) for name, m in goal.monitors.items()}


class PeriodEnded(Event, frozen=True):
    type = "period_ended"
    privacy = "public"
    assurance: Assurance | None = None  # none: it ran out of budget

    def apply(self, goal: Goal) -> None:
        goal.period = goal.period and replace(goal.period, running=False, last_assurance=self.assurance)


class BudgetChanged(Event, frozen=True):
    type = "budget_changed"
    privacy = "public"
    budget: Budget

    def apply(self, goal: Goal) -> None:
        goal.spec = replace(goal.spec, budget=self.budget)


class QuotaChanged(Event, frozen=True):
    type = "quota_changed"
    privacy = "public"
    quota: Quota

    def apply(self, goal: Goal) -> None:
        goal.spec = replace(goal.spec, quota=self.quota)


class HostChanged(Event, frozen=True):
    type = "host_changed"
    host: HostSpec
    wall: WallMode
    agents: int = 0
    race: Race = Race()

    def apply(self, goal: Goal) -> None:
        if self.host.name != goal.spec.host.name:
            goal.hosts.wait = None
            goal.hosts.failures = 0
        goal.spec = replace(goal.spec, host=self.host, wall=self.wall, agents=self.agents, race=self.race)


class OwnerNotified(Event, frozen=True):
    type = "owner_notified"
    deliveries: tuple[str, ...]  # all that have been made for what still needs the owner

    def apply(self, goal: Goal) -> None:
        goal.inbox.notified = self.deliveries
