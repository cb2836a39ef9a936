"""A goal as its owner declared it."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.metric import Metric
from goalkeeper.kernel.base import DUTIES, Duty, TurnKind, Value
from goalkeeper.kernel.drift.state import DriftLimits
from goalkeeper.kernel.plans.state import PlanSpec

WallMode = Literal["auto", "required", "off"]
OnReject = Literal["drop", "send_back"]
JudgedBy = Literal["checks", "model", "inspector", "agent", "draft"]
Missed = Literal["once", "skip"]
HostAndModel = str  # NAME, or NAME:MODEL

PROBE_EVERY_S = 120
DEFAULT_TURNS = 30
TURNS_PER_TODO = 4
FAST_JUDGE_TIMEOUT_S = 120


class Budget(Value, frozen=True):
    turns: int | None = None
    tokens: int | None = None
    usd: float | None = None
    time_s: float | None = None

    def overridden_by(self, limits: "Budget") -> "Budget":
        return Budget(
            limits.turns or self.turns,
            limits.tokens or self.tokens,
            limits.usd or self.usd,
            limits.time_s or self.time_s,
        )


class HostSpec(Value, frozen=True):
    name: str | None = None  # none until a run has picked the one that is installed
    command: str | None = None
    model: str | None = None
    turn_timeout_s: float = 3600
    writable: tuple[str, ...] = ()
    capabilities: tuple[str, ...] = ()
    fallback: tuple[HostAndModel, ...] = ()  # for while those before it are down or at their usage limit
    escalate: tuple[HostAndModel, ...] = ()  # who takes over a todo that stalls, in order
    retries: int | None = None  # none: as many as outlast an outage of some hours
    backoff_s: float = 2
    hidden: tuple[str, ...] = ()  # paths that no turn or check may read
    network: tuple[str, ...] = ()  # addresses beyond the usual ones, or "open"
    env: tuple[str, ...] = ()  # patterns of withheld variables to pass on
    readable: tuple[str, ...] = ()  # credentials to show
    reached: tuple[str, ...] = ()  # the addresses that the owner's checks and registries used at the start

    def opening(self, network: Iterable[str] = (), env: Iterable[str] = (), readable: Iterable[str] = ()) -> "HostSpec":
        more = {"network": network, "env": env, "readable": readable}
        return replace(self, **{key: tuple(dict.fromkeys([*getattr(self, key), *more[key]])) for key in more})

    def named(self, entry: HostAndModel) -> "HostSpec":
        """Another host or model, with the same limits and wall."""
        name, _, model = entry.strip().partition(":")
        return replace(self, name=name.lower(), model=model or None)


class Race(Value, frozen=True):
    """Several attempts at a todo at once, among which the checks choose."""

    attempts: int = 0  # 0: one for each of `hosts`
    hosts: tuple[HostAndModel, ...] = ()  # they take the attempts in turn; none: the goal's host takes them all

    @property
    def size(self) -> int:
        return self.attempts or len(self.hosts) or 1


class RoleSpec(Value, frozen=True):
    """Who plans, drafts, reviews or judges. What is left out is the executor's."""

    host: str | None = None
    model: str | None = None
    command: str | None = None
    timeout_s: float | None = None
    rounds: int = 3  # of being sent back or giving no usable answer, before the owner is asked


class Thresholds(Value, frozen=True):
    idle_turns: int = 2
    no_progress_turns: int = 6
    blocked_turns: int = 3
    mend_turns: int = 2
    rollback: bool = True


class SessionRule(Value, frozen=True):
    """When a host's session is left for a fresh one."""

    context: float = 0.7  # the share of its window
    compactions: int = 2
    cache_ttl_s: float = 3600


class Requirement(Value, frozen=True):
    id: str
    text: str
    checks: tuple[str, ...] = ()
    judged_by: JudgedBy | None = None  # none: as the goal says


class CheckSpec(Value, frozen=True):
    id: str
    run: str
    protect: tuple[str, ...] | None = None  # none: pin the usual files
    timeout_s: float | None = None  # none: as long as a turn
    report: str | bool = True  # true: find the test report; a glob: where it is; false: go by the exit code
    writes_tests: bool | None = None  # the tests that the agent adds are part of the snapshot
    hidden: dict[str, str] = {}  # for each path in the snapshot, where its content comes from
    setup: str | None = None  # builds a clean environment in the snapshot, in place of the lent one
    network: bool = True  # a hidden check never has it
    canary: bool = True  # plant a test that must fail
    metric: Metric | None = None
    found: bool = False  # Goalkeeper chose the command, so a test that is red at the start proves nothing

    @property
    def is_sought(self) -> bool:
        """Whether its command is still to be found, when the goal is started."""
        return self.found and not self.run


class Action(Value, frozen=True):
    """A command that Goalkeeper runs itself, outside the wall, and the one that shows its effect."""

    run: str
    readback: str
    readback_within_s: float = 60
    timeout_s: float | None = None
    wait_for_checks: bool = True


class TodoSpec(Value, frozen=True):
    id: str
    title: str
    serves: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    parent: str | None = None
    priority: int = 0  # higher goes first
    scope: tuple[str, ...] = ()  # narrows the goal's
    needs: tuple[str, ...] = ()  # capabilities
    host: str | None = None  # none: the goal's, or whoever claims it
    action: Action | None = None
    budget: Budget = Budget()  # for it and all under it


class GateSpec(Value, frozen=True):
    id: str
    question: str
    blocks: tuple[str, ...] = ()  # empty: the whole goal
    context: str = ""
    options: tuple[str, ...] = ()
    deadline_s: float | None = None  # from its opening; then it counts as rejected
    on_reject: OnReject = "drop"
    approvers: tuple[str, ...] = ()  # empty: any owner
    probe: str | None = None  # asks an outside approval system, which alone can answer
    every_s: float = PROBE_EVERY_S


class MonitorSpec(Value, frozen=True):
    """Exactly one of `until`, `file`, `url`, `at` and `delay_s` says what is waited for."""

    id: str
    until: str | None = None
    file: str | None = None
    url: str | None = None
    at: datetime | None = None
    delay_s: float | None = None
    on_change: bool = False  # wait for any change, not for success
    every_s: float = PROBE_EVERY_S
    deadline_s: float | None = None
    blocks: tuple[str, ...] = ()  # empty: the whole goal
    standing: bool = False  # it never ends and blocks nothing; each time it fires it adds the todo `then`
    then: str | None = None  # the title of a successor: for each firing of a standing watch, else for the deadline


class Quota(Value, frozen=True):
    turns: int | None = None  # in any window of `per_s`
    per_s: float = 86_400
    share: float = 1  # its weight against other goals


class Schedule(Value, frozen=True):
    cron: str
    timezone: str
    missed: Missed = "once"
    at_once: bool = False  # the first period begins when the goal is started


PULL_REQUEST = "pull-request"  # the one capability that adds no todo at first, and can be given to any goal


class CapabilitySpec(Value, frozen=True):
    """A ready-made kind of goal, which brings its own todos and says when the outside world agrees that it is done."""

    name: str
    settings: dict[str, Any] = {}  # the capability gives them their types
    every_s: float = PROBE_EVERY_S  # the longest wait between its looks


class GoalSpec(Value, frozen=True):
    objective: str
    id: str | None = None
    scope: tuple[str, ...] = ()  # empty: a turn may change anything
    wall: WallMode = "auto"
    host: HostSpec = HostSpec()
    budget: Budget = Budget()
    stall: Thresholds = Thresholds()
    requirements: tuple[Requirement, ...] = ()
    checks: tuple[CheckSpec, ...] = ()
    todos: tuple[TodoSpec, ...] = ()
    gates: tuple[GateSpec, ...] = ()
    monitors: tuple[MonitorSpec, ...] = ()
    quota: Quota = Quota()
    schedule: Schedule | None = None
    agents: int = 0  # how many work at once, each in a worktree; 0 is one agent in place
    judged_by: JudgedBy = "checks"
    planner: RoleSpec | None = None
    reviewer: RoleSpec | None = None
    judge: RoleSpec = RoleSpec()
    session: SessionRule = SessionRule()
    agent_budgets: dict[str, Budget] = {}  # by role, by host, or by a custom runner's agent id
    parent: str | None = None  # a goal whose budget this one also spends
    drift: DriftLimits = DriftLimits()
    capability: CapabilitySpec | None = None
    drafter: RoleSpec | None = None
    draft: bool = True  # false: no drafter is appointed by default
    confirm: bool = False  # work waits until the owner has approved its draft
    plan: PlanSpec | None = None  # the owner's plan, which the objective was read from
    race: Race = Race()

    def host_for(self, name: str | None, kind: TurnKind = "work") -> HostSpec:
        """The host for a kind of turn. Another host than the goal's keeps the limits, but not the model."""
        role = self.role_for(kind)
        name = role.host if role else name
        host = self.host if name in (None, self.host.name) else replace(self.host, name=name, model=None)
        if role is None:
            return host
        if kind in ("judge", "drift"):  # with no model named, the adapter takes its fast one
            host = replace(host, model=None, turn_timeout_s=FAST_JUDGE_TIMEOUT_S)
        return replace(
            host,
            model=role.model or host.model,
            command=role.command or host.command,
            turn_timeout_s=role.timeout_s or host.turn_timeout_s,
        )

    @property
    def pr(self) -> bool:
        """Whether the goal is to finish as a pull request."""
        return self.capability is not None and self.capability.name == PULL_REQUEST

    @property
    def title(self) -> str:
        return (self.plan.title if self.plan else self.objective).strip().partition("\n")[0]

    @property
    def default_turns(self) -> int:
        """The budget of a goal that sets none. A plan's todos count even where a planner makes its own."""
        of_the_plan = {item.todo for item in self.plan.items if not item.optional} if self.plan else set()
        return max(DEFAULT_TURNS, TURNS_PER_TODO * len(of_the_plan.union(todo.id for todo in self.todos)))

    @property
    def executors(self) -> list[HostSpec]:
        """Every host that may do the work. The goal's own comes first."""
        others = (*self.host.fallback, *self.host.escalate, *self.race.hosts)
        return [self.host, *map(self.host.named, others)]

    @property
    def hosts_of_roles(self) -> list[HostSpec]:
        """The executor's host, and that of each duty."""
        return [self.host, *(self.host_for(None, duty) for duty in self.duties)]

    def role_for(self, kind: TurnKind) -> RoleSpec | None:
        """Who takes that kind of turn, or None if it is the executor's."""
        roles = {"plan": self.planner, "draft": self.drafter, "review": self.reviewer}
        return roles.get(kind, self.judge) if kind in DUTIES else None

    def way_of(self, requirement: Requirement) -> JudgedBy:
        return requirement.judged_by or self.judged_by

    def judged_in(self, kind: TurnKind) -> list[Requirement]:
        way = {"judge": "model", "inspect": "inspector"}.get(kind)
        return [requirement for requirement in self.all_requirements if self.way_of(requirement) == way]

    @property
    def duties(self) -> list[Duty]:
        """The kinds of turn, beyond the executor's, that this goal can have."""
        used = {"plan": self.planner, "draft": self.drafter, "review": self.reviewer, "drift": self.drift.judge_every}
        return [duty for duty in DUTIES if used.get(duty) or self.judged_in(duty)]

    @property
    def outside_commands(self) -> list[str]:
        """The commands of actions, readbacks and probes, which run outside the wall."""
        actions = [command for t in self.todos if t.action for command in (t.action.run, t.action.readback)]
        probes = [*(gate.probe for gate in self.gates), *(monitor.until for monitor in self.monitors)]
        return list(dict.fromkeys(command for command in (*actions, *probes) if command))

    @property
    def all_requirements(self) -> tuple[Requirement, ...]:
        """A goal that lists no requirement has one: its objective, covered by all its checks."""
        return self.requirements or (Requirement("objective", self.objective, tuple(c.id for c in self.checks)),)
