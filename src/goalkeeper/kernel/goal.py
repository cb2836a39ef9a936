"""The state of one goal: its live work, and no history."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

import msgspec

from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft
from goalkeeper.kernel.base import Assurance, BlobId, Value, WallLevel
from goalkeeper.kernel.budget.ledger import Ledger, Limit, limits_reached
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.course.state import Course, Finding
from goalkeeper.kernel.drift.state import Drift
from goalkeeper.kernel.evidence.proposal import Proposal, SelfCheck
from goalkeeper.kernel.gates.kinds import GateKind
from goalkeeper.kernel.gates.monitor import Monitor
from goalkeeper.kernel.gates.state import Answer, Gate
from goalkeeper.kernel.ideas.state import Idea
from goalkeeper.kernel.plans.state import Placement
from goalkeeper.kernel.roles.opinion import Judgement
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.team.errand import Errand
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.result import Outcome
from goalkeeper.kernel.turns.state import Recap, Turn
from goalkeeper.kernel.workspace.state import TRUNK, Work

Lifecycle = Literal["open", "paused", "complete", "cancelled"]

LOAD_HALF_LIFE_S = 3600


class Wait(Value, frozen=True):
    until: datetime
    cause: Failure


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


class Goal(msgspec.Struct, omit_defaults=True):
    """Only `evolve` changes a goal, and it does so in place, so that replaying a long log stays linear."""

    id: str
    spec: GoalSpec
    lanes: dict[str, Work]
    wall: WallLevel  # the level of the latest turn, or of the first checks
    version: int = 1
    revised_because: str = ""
    unconfirmed: tuple[str, ...] = ()  # requirements whose checks were written for an earlier text
    incoming: tuple[str, str] | None = None  # two trees: files that a revision pinned, which the branch has yet to get
    lifecycle: Lifecycle = "open"
    assurance: Assurance | None = None
    final_tree: str | None = None  # the one that `assurance` is about
    final_standings: dict[str, Assurance | None] = {}  # of each requirement, on that tree
    remarks: tuple[str, ...] = ()
    branch: str | None = None  # what the lanes land on, once the goal works in worktrees
    branch_has_uncommitted: bool = False  # it began with a commit of what the owner had not committed
    shared: bool = False  # a team's workers run it, and its files travel through a git remote
    errands: tuple[Errand, ...] = ()
    checks: dict[str, Check] = {}
    scripts: dict[str, BlobId] = {}  # the pins of each command that runs outside the wall
    todos: dict[str, Todo] = {}
    gates: dict[str, Gate] = {}
    monitors: dict[str, Monitor] = {}
    gates_raised: int = 0
    answers: tuple[Answer, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    self_checks: dict[str, SelfCheck] = {}
    judgements: dict[str, Judgement] = {}  # the latest of each requirement
    judged_turn: int = 0  # the work that the fast judge last saw
    confirmed: dict[str, str] = {}  # requirements that the owner says are met, each with the tree that was meant
    ignored_changed: tuple[str, ...] = ()  # lent files that some turn left different
    has_notes: bool = False
    ideas: dict[str, Idea] = {}
    ideas_raised: int = 0
    turns: dict[int, Turn] = {}  # those that are not settled yet
    turns_begun: int = 0
    recent: tuple[Recap, ...] = ()
    claim: Outcome | None = None  # the agent's last word on the work as it stands
    ledger: Ledger = Ledger()
    accounts: dict[str, Ledger] = {}  # of agents, less running turns
    children: dict[str, Ledger] = {}  # what each child goal has spent, with its own children
    held_by: str | None = None  # a goal above this one whose budget is used up
    limited: dict[str, datetime] = {}  # hosts at their usage limit, and until when
    starts: tuple[datetime, ...] = ()  # the latest, as many as the quota looks at
    load: float = 0  # starts, each fading with its age, as of the latest
    last_host: str | None = None  # of the executor's latest turn
    attached: bool = False  # that turn was an attached session's
    host_failures: int = 0  # in a row
    wait: Wait | None = None
    period: Period | None = None
    drift: Drift = Drift()
    course: Course = Course()
    notified: tuple[str, ...] = ()
    pruned: Pruning | None = None
    placements: dict[str, Placement] = {}  # where a planner put each item of the owner's plan, by its wording
    plan_ticked: bool = False  # since the goal was last completed
    drafts: dict[str, AcceptanceDraft] = {}  # by todo
    explanations: dict[str, str] = {}  # why agents changed tests, by the test or file that they named

    def copy(self) -> "Goal":
        tables = {name: dict(value) for name, value in msgspec.structs.asdict(self).items() if isinstance(value, dict)}
        return msgspec.structs.replace(self, **tables)

    @property
    def work(self) -> Work:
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
        spent = sum(self.children.values(), self.ledger)
        for turn in self.turns.values():
            spent = spent.plus(usage=turn.meter.usage, seconds=turn.meter.seconds) if turn.running else spent
        return spent

    @property
    def charged(self) -> Ledger:
        """What counts against the budget, which a recurring goal gets anew each period."""
        return self.spent.since(self.period.before) if self.period else self.spent

    @property
    def exhausted(self) -> list[Limit]:
        return limits_reached(self.spec.budget, self.charged)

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
    def is_amended(self) -> bool:
        return any(verdict.amended for verdict in self.work.verdicts.values())

    @property
    def awaits_approval(self) -> bool:
        """While it does, the goal cannot complete and nothing is done outside."""
        return self.is_amended or bool(self.unapproved_drafts)

    @property
    def finding(self) -> Finding | None:
        """The capability's word that the goal is met, if it is about the files as they are."""
        return self.course.finding if self.course.rested == self.work.checkpoint.tree else None

    @property
    def holds_tests_out(self) -> bool:
        """Until they have run, the question and the drafter's turns would show them."""
        is_drafting = any(turn.kind == "draft" for turn in self.held_turns())
        return is_drafting or any(each.hidden and each.is_open for each in self.live_drafts)

    @property
    def open_gates(self) -> list[Gate]:
        """Those that have stopped work come first."""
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
        return set(self.unconfirmed) - {gate.subject for gate in self.gates.values() if gate.kind == "fit"}

    def charge(self, turn: Turn, *, turns: int = 0, usage: Usage | None = None, seconds: float = 0) -> None:
        """To the goal, to the turn's todo and those above it, and to its agent. Only events call this."""
        amount = Ledger().plus(turns=turns, usage=usage, seconds=seconds)
        self.ledger += amount
        for todo in list(self.lineage(self.root_of(turn.todo))):
            self.todos[todo.id] = msgspec.structs.replace(todo, spent=todo.spent + amount)
        for name in turn.attempt.accounts:
            self.accounts[name] = self.accounts.get(name, Ledger()) + amount

    def await_a_workers_verdicts(self) -> None:
        """A shared goal's check first runs on the owner's machine, which proves nothing. Only events call this."""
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
        """A `complete` that was said of an earlier text counts as nothing, so that only the checks decide."""
        outdated = (
            max(self.todos[turn.todo].reworded_in, self.root_of(turn.todo).reworded_in) > turn.attempt.goal_version
        )
        return None if outdated and turn.outcome == "complete" else turn.outcome

    def turn_on(self, todo_id: str) -> Turn | None:
        return next((turn for turn in self.turns.values() if turn.todo == todo_id), None)

    def held_turns(self, lane: str | None = None) -> list[Turn]:
        return [turn for turn in self.turns.values() if turn.lease and lane in (None, turn.lane)]

    def expired_claims(self, now: datetime) -> list[Turn]:
        """A driven turn is not given up so: whoever next holds its workspace settles it."""
        claims = (turn for turn in self.turns.values() if turn.is_custom and turn.running)
        return [turn for turn in claims if turn.lease and turn.lease.expires_at <= now]

    def turns_to_take_up(self, machine: str, now: datetime) -> list[Turn]:
        """For whoever holds the workspace. A custom runner's claim is its own until it hands in its work."""
        driven = (turn for turn in self.turns.values() if not (turn.is_custom and turn.running))
        return [turn for turn in driven if turn.lease and turn.lease.yields_to(machine, now)]

    def is_unjudged(self, lane: str) -> bool:
        """An agent is at work there, or left work behind with its lease. Neither is the owner's, nor checked."""
        return any(turn.lane == lane and (turn.lease or turn.released) for turn in self.turns.values())

    def load_at(self, now: datetime) -> float:
        age_s = max((now - self.starts[-1]).total_seconds(), 0) if self.starts else 0
        return float(self.load * 0.5 ** (age_s / LOAD_HALF_LIFE_S))
