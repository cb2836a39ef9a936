"""The state of one goal: its live work, and no history."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

import msgspec
from msgspec import field

from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft
from goalkeeper.kernel.base import Assurance, BlobId, Value, WallLevel
from goalkeeper.kernel.budget.ledger import Ledger, Limit, limits_reached
from goalkeeper.kernel.course.state import Course, Finding
from goalkeeper.kernel.drift.state import Drift
from goalkeeper.kernel.gates.kinds import GateKind
from goalkeeper.kernel.gates.monitor import Monitor
from goalkeeper.kernel.gates.state import Gate
from goalkeeper.kernel.parts import AgentReports, Books, Closing, Evidence, HostRecord, Inbox, LastRevision, Part
from goalkeeper.kernel.plans.state import Placement
from goalkeeper.kernel.races.state import home_lane
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.team.request import WorkerRequest
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns.result import Outcome
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.kernel.workspace.state import TRUNK, LaneState

Lifecycle = Literal["open", "paused", "complete", "cancelled"]


class Period(Value, frozen=True):
    """Where a recurring goal is in its schedule."""

    next_at: datetime
    number: int = 0
    running: bool = False
    before: Ledger = Ledger()  # what the earlier periods spent
    last_assurance: Assurance | None = None


class Pruning(Value, frozen=True):
    turns: int  # those up to this one may have lost their prompts, logs and outputs
    idle_since: datetime  # the last event before it
    sealed: bool  # they have lost their checkpoints too


class Goal(Part, forbid_unknown_fields=True):
    """Only `evolve` changes a goal, and it does so in place, so that replaying a long log stays linear."""

    id: str
    spec: GoalSpec
    lanes: dict[str, LaneState]
    wall: WallLevel  # the level of the latest turn, or of the first checks
    version: int = 1
    lifecycle: Lifecycle = "open"
    period: Period | None = None
    pruned: Pruning | None = None

    # What is to be done, and how it is known to be done.
    todos: dict[str, Todo] = {}
    placements: dict[str, Placement] = {}  # where a planner put each item of the owner's plan, by its wording
    checks: dict[str, Check] = {}
    drafts: dict[str, AcceptanceDraft] = {}  # by todo
    scripts: dict[str, BlobId] = {}  # the pins of each command that runs outside the wall

    # What is under way, and what it waits for.
    turns: dict[int, Turn] = {}  # those that are not settled yet
    turns_begun: int = 0
    gates: dict[str, Gate] = {}
    monitors: dict[str, Monitor] = {}

    # Where the work lands.
    branch: str | None = None  # once the goal works in worktrees
    branch_has_uncommitted: bool = False  # it began with a commit of what the owner had not committed
    shared: bool = False  # a team's workers run it, and its files travel through a git remote
    worker_requests: tuple[WorkerRequest, ...] = field(default=(), name="errands")

    books: Books = field(default_factory=Books)
    hosts: HostRecord = field(default_factory=HostRecord)
    reports: AgentReports = field(default_factory=AgentReports)
    evidence: Evidence = field(default_factory=Evidence)
    inbox: Inbox = field(default_factory=Inbox)
    revision: LastRevision = field(default_factory=LastRevision)
    closing: Closing = field(default_factory=Closing)
    drift: Drift = Drift()
    course: Course = Course()

    @property
    def work(self) -> LaneState:
        return self.lanes[TRUNK]

    @property
    def finished(self) -> bool:
        return self.lifecycle in ("complete", "cancelled")

    @property
    def sealed(self) -> bool:
        return self.pruned is not None and self.pruned.sealed

    @property
    def spent(self) -> Ledger:
        """The ledger, with what child goals and running hosts have used so far."""
        spent = sum(self.books.children.values(), self.books.ledger)
        for turn in self.turns.values():
            spent = spent.plus(usage=turn.meter.usage, seconds=turn.meter.seconds) if turn.running else spent
        return spent

    @property
    def charged(self) -> Ledger:
        """What counts against the budget, which a recurring goal gets anew each period."""
        return (self.spent.since(self.period.before) if self.period else self.spent).less_waived()

    @property
    def exhausted(self) -> list[Limit]:
        return limits_reached(self.spec.budget, self.charged)

    @property
    def can_land(self) -> bool:
        """Say whether its work is on a branch that the owner takes with `land`, and not by a pull or a pull request."""
        return bool(self.branch) and not (self.shared or self.spec.capability)

    @property
    def has_proof(self) -> bool:
        return any(check.proof for check in self.checks.values())

    @property
    def live_drafts(self) -> list[AcceptanceDraft]:
        return [each for each in self.drafts.values() if self.todos[each.todo].state != "dropped"]

    @property
    def unapproved_drafts(self) -> list[AcceptanceDraft]:
        return [each for each in self.live_drafts if each.unapproved and self.spec.judged_by != "draft"]

    @property
    def is_resting(self) -> bool:
        """Whether it is paused, finished or between periods. Its gates and monitors are not followed then."""
        return self.lifecycle != "open" or (self.period is not None and not self.period.running)

    @property
    def is_amended(self) -> bool:
        return any(verdict.amended for verdict in self.work.verdicts.values())

    @property
    def awaits_approval(self) -> bool:
        """Whether tests wait for the owner. Until then the goal cannot complete, and nothing is done outside."""
        return self.is_amended or bool(self.unapproved_drafts)

    @property
    def finding(self) -> Finding | None:
        """The capability's word that the goal is met, if it is about the files as they are."""
        return self.course.finding if self.course.rested == self.work.checkpoint.tree else None

    @property
    def holds_tests_out(self) -> bool:
        """Whether some drafted tests are still secret, so that the question and the drafter's turns are too."""
        is_drafting = any(turn.kind == "draft" for turn in self.held_turns())
        return is_drafting or any(each.hidden and each.is_open for each in self.live_drafts)

    @property
    def open_gates(self) -> list[Gate]:
        """The gates that wait for the owner. Those that have stopped work come first."""
        return sorted((gate for gate in self.gates.values() if gate.needs_owner), key=lambda gate: not gate.holds_work)

    @property
    def optional_gates(self) -> list[Gate]:
        return [gate for gate in self.gates.values() if gate.optional and gate.state == "open"]

    @property
    def awaits_confirmation(self) -> bool:
        return any(gate.kind == "fit" and gate.unanswered for gate in self.gates.values())

    @property
    def misfits(self) -> set[str]:
        """The requirements of which the owner has said that their checks do not show them."""
        return set(self.revision.unconfirmed) - {gate.subject for gate in self.gates.values() if gate.kind == "fit"}

    def charge(self, turn: Turn, amount: Ledger) -> None:
        """Charges the goal, the turn's todo, the todos above that, and the turn's agent. Only events call this."""
        self.books.ledger += amount
        for todo in list(self.lineage(self.root_of(turn.todo))):
            self.todos[todo.id] = msgspec.structs.replace(todo, spent=todo.spent + amount)
        for name in turn.attempt.accounts:
            self.books.accounts[name] = self.books.accounts.get(name, Ledger()) + amount

    def await_a_workers_verdicts(self) -> None:
        """Has a shared goal's checks run again, since a run on the owner's machine proves nothing to a team."""
        for lane, work in self.lanes.items() if self.shared and self.checks else ():
            self.lanes[lane] = msgspec.structs.replace(work, recheck=work.recheck or "owner")

    def lineage(self, todo: Todo) -> Iterator[Todo]:
        yield todo
        while todo.parent:
            todo = self.todos[todo.parent]
            yield todo

    def gate_of(self, kind: GateKind) -> Gate | None:
        return next((gate for gate in self.gates.values() if gate.kind == kind), None)

    def is_current(self, check_id: str, lane: str = TRUNK) -> bool:
        work = self.lanes[lane]
        verdict = work.verdicts[check_id]
        judged = verdict.tree, verdict.check_version, verdict.goal_version
        return judged == (work.checkpoint.tree, self.checks[check_id].version, self.version) and not work.recheck

    def passes(self, check_id: str) -> bool:
        return self.is_current(check_id) and self.work.verdicts[check_id].passed

    def passing_in(self, lane: str) -> set[str]:
        return {name for name in self.checks if self.is_current(name, lane) and self.lanes[lane].verdicts[name].passed}

    def open_todos(self) -> Iterator[Todo]:
        return (todo for todo in self.todos.values() if todo.state == "open")

    def root_of(self, todo_id: str) -> Todo:
        return self.todos[self.todos[todo_id].root]

    def lane_of(self, todo_id: str) -> str:
        return self.todos[todo_id].root if self.branch else TRUNK

    def word_of(self, turn: Turn) -> Outcome | None:
        """The turn's outcome. A `complete` about an earlier text of the goal counts as none, so the checks decide."""
        outdated = (
            max(self.todos[turn.todo].reworded_in, self.root_of(turn.todo).reworded_in) > turn.attempt.goal_version
        )
        return None if outdated and turn.outcome == "complete" else turn.outcome

    def turn_on(self, todo_id: str) -> Turn | None:
        return next((turn for turn in self.turns.values() if turn.todo == todo_id and not turn.is_racing), None)

    def turns_in(self, lane: str) -> list[Turn]:
        """A lane's turns, with those of its side lanes."""
        return [turn for turn in self.turns.values() if lane in (turn.lane, home_lane(turn.lane))]

    def racers(self, lane: str) -> list[Turn]:
        return [turn for turn in self.turns_in(lane) if turn.is_racing]

    def held_turns(self, lane: str | None = None) -> list[Turn]:
        return [turn for turn in (self.turns.values() if lane is None else self.turns_in(lane)) if turn.lease]

    def expired_claims(self, now: datetime) -> list[Turn]:
        """Custom runners' turns whose lease has run out. A driven turn is settled by the next runner instead."""
        claims = (turn for turn in self.turns.values() if turn.is_custom and turn.running)
        return [turn for turn in claims if turn.lease and turn.lease.expires_at <= now]

    def turns_to_take_up(self, machine: str, now: datetime) -> list[Turn]:
        """The turns that whoever holds the workspace has to settle. A custom runner must hand its own in first."""
        driven = (turn for turn in self.turns.values() if not (turn.awaits_rivals or (turn.is_custom and turn.running)))
        return [turn for turn in driven if turn.lease and turn.lease.yields_to(machine, now)]

    def is_unjudged(self, lane: str) -> bool:
        """Whether an agent is at work in the lane or has left work there, which is then not the owner's edit."""
        return any(turn.lease or turn.released for turn in self.turns_in(lane))


def from_flat_state(state: dict[str, Any]) -> Goal:
    """Reads a state of format 1, which kept the fields of all the parts side by side."""
    for part in msgspec.structs.fields(Goal):
        if isinstance(part.type, type) and issubclass(part.type, Part) and part.name not in state:
            state[part.name] = {name: state.pop(name) for name in part.type.__struct_encode_fields__ if name in state}
    return msgspec.convert(state, Goal, str_keys=True)  # JSON has the turns' numbers as text
