"""A goal as its owner declared it."""

from typing import Literal

from goalkeeper.kernel.base import Value

WallMode = Literal["auto", "required", "off"]

DEFAULT_TURNS = 30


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
    retries: int = 5
    backoff_s: float = 2


class Thresholds(Value, frozen=True):
    idle_turns: int = 2
    no_progress_turns: int = 6
    blocked_turns: int = 3
    mend_turns: int = 2


class Requirement(Value, frozen=True):
    id: str
    text: str
    checks: tuple[str, ...] = ()


class CheckSpec(Value, frozen=True):
    id: str
    run: str
    protect: tuple[str, ...] | None = None  # none: pin the usual files
    timeout_s: float | None = None
    report: str | bool = True  # true: find the test report; a glob: where it is; false: go by the exit code
    writes_tests: bool | None = None  # none: read it from the objective


class TodoSpec(Value, frozen=True):
    id: str
    title: str
    serves: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


class GateSpec(Value, frozen=True):
    id: str
    question: str
    blocks: tuple[str, ...] = ()  # empty: the whole goal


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

    @property
    def all_requirements(self) -> tuple[Requirement, ...]:
        """A goal that lists no requirement has one: its objective, covered by all its checks."""
        return self.requirements or (Requirement("objective", self.objective, tuple(c.id for c in self.checks)),)
