"""An experiment as it was fixed before its first trial."""

from pathlib import Path
from typing import Literal, NamedTuple, get_args

import msgspec
from msgspec.structs import replace

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.spec import Budget, HostSpec, Race, RoleSpec
from goalkeeper.store.codec import digest

Arm = Literal[
    "plain",
    "ralph",
    "native",
    "goalkeeper",
    "fresh_sessions",
    "no_replan",
    "no_rollback",
    "own_checks",
    "draft",
    "no_draft",
    "race",
    "escalate",
]
Metric = Literal["pass_rate", "reward", "false_completions", "cost_per_solved", "drift"]
ARMS: tuple[Arm, ...] = get_args(Arm)
METRICS: tuple[Metric, ...] = get_args(Metric)


class Upgrade(Value, frozen=True, omit_defaults=False, tag="upgrade"):
    """One release's source, to be brought up to a later one's tests."""

    package: str
    old: str
    new: str
    old_sha256: str
    new_sha256: str
    source: tuple[str, ...]
    tests: tuple[str, ...]
    skip: tuple[str, ...]  # tests that pass or fail by chance
    requires: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.package

    @property
    def origin(self) -> str:
        return f"{self.old} to {self.new}"


class HarborFolder(Value, frozen=True, omit_defaults=False, tag="harbor"):
    name: str
    sha256: str  # of all its files
    check: str | None
    path: str

    @property
    def origin(self) -> str:
        return self.path


class Commit(Value, frozen=True, tag="commit"):
    sha: str
    subject: str

    @property
    def name(self) -> str:
        return self.sha[:10]

    @property
    def origin(self) -> str:
        return self.subject


class History(Value, frozen=True, omit_defaults=False):
    """The repository whose commits are tasks."""

    path: str
    until: str  # the newest commit
    commits: int  # how many are wanted
    check: str | None  # none until it has been found
    setup: str | None
    timeout_s: float
    skip: tuple[str, ...]


class PlannedTrial(NamedTuple):
    """A trial that is to be run."""

    task: str
    arm: Arm
    repeat: int

    def __str__(self) -> str:
        return f"{self.task}.{self.arm}.{self.repeat}"


class ExperimentPlan(Value, frozen=True):
    """A field at its default is not hashed, so that adding one changes no experiment's id."""

    host: str
    model: str | None
    command: str | None
    walled: bool
    budget: Budget  # of each trial
    tasks: tuple[Upgrade | HarborFolder | Commit, ...]
    withheld: float  # the share of an upgrade's new tests that only the grader has
    arms: tuple[Arm, ...]
    baseline: Arm
    trials: int  # of each arm on each task
    metrics: tuple[Metric, ...]
    error_rate: float
    seed: int
    history: History | None = None
    drafter: RoleSpec | None = None
    race: Race | None = None
    escalation: tuple[str, ...] = ()  # each HOST or HOST:MODEL, from the one that starts

    @property
    def sha256(self) -> str:
        """A Harbor folder counts by what it holds, so it may be moved."""
        tasks = tuple(replace(task, path="") if isinstance(task, HarborFolder) else task for task in self.tasks)
        return digest(msgspec.json.encode(replace(self, tasks=tasks), order="sorted"))

    @property
    def id(self) -> str:
        return self.sha256[:12]

    @property
    def harbor_folders(self) -> list[Path]:
        return [Path(task.path) for task in self.tasks if isinstance(task, HarborFolder)]

    @property
    def hosts(self) -> list[str]:
        """Every host that some arm may start."""
        others = (HostSpec().named(entry).name for entry in (*(self.race or Race()).hosts, *self.escalation))
        return list(dict.fromkeys(filter(None, (self.host, (self.drafter or RoleSpec()).host, *others))))

    @property
    def comparisons(self) -> list[tuple[Arm, Metric]]:
        return [(arm, metric) for metric in self.metrics for arm in self.arms if arm != self.baseline]

    @property
    def error_rate_of_each(self) -> float:
        """Bonferroni's share for one comparison."""
        return self.error_rate / max(len(self.comparisons), 1)

    def order(self) -> list[PlannedTrial]:
        """A task's arms run back to back, so that a provider's bad hour falls on all of them alike.

        Hashes shuffle here, since Python's generator may change with its version.
        """

        def lot(*of: object) -> str:
            return digest(msgspec.json.encode([self.seed, *of]))

        slots = [
            PlannedTrial(task.name, arm, n + 1) for task in self.tasks for arm in self.arms for n in range(self.trials)
        ]
        return sorted(slots, key=lambda slot: (slot.repeat, lot(slot.task, slot.repeat), lot(*slot)))

    def greatest_cost(self, trials: int) -> Budget:
        tokens, usd, time_s = self.budget.tokens, self.budget.usd, self.budget.time_s
        return Budget(None, tokens and tokens * trials, usd and usd * trials, time_s and time_s * trials)
