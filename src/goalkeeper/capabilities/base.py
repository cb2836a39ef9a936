"""A capability turns observations into a plan. It is given no store and cannot act: the kernel decides what follows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, Protocol, TypeVar

from goalkeeper.kernel.course.state import Finding, Question, StepRecord
from goalkeeper.providers.base import Effect, Query, Seen
from goalkeeper.workspace.git.commits import FileSize

Settings = TypeVar("Settings")
Memory = TypeVar("Memory")


@dataclass(frozen=True)
class Task:
    """A todo for the agent. One whose id the goal has had is not added again."""

    id: str
    title: str  # the capability's own words: it is an instruction, and a commit's message
    detail: str = ""  # text from outside, which the prompt marks as data
    scope: tuple[str, ...] = ()
    draft: bool = False  # where the goal has a drafter, its acceptance tests are written first


@dataclass(frozen=True)
class Step:
    """Propose it until `Situation.steps` shows it done or declined. Left out, it is forgotten with its approval."""

    key: str  # with the goal, it makes the write's marker. Up to its first dash it names the gate
    title: str
    effect: Effect | None = None  # none: a mere question
    question: Question | None = None
    ready: bool = True  # false: keep any approval, and do not write yet


@dataclass(frozen=True)
class Incoming:
    """A fetched commit for the goal's branch to take in."""

    commit: str
    how: Literal["merge", "replay", "afresh"] = "merge"
    since: str | None = None  # to replay: the commit after which the goal's own work begins
    is_base: bool = False  # it is from the branch that the work is for, so the review package's diff starts there


@dataclass(frozen=True)
class Plan(Generic[Memory]):
    """All that is wanted now. The same situation and observations should give the same plan."""

    status: str
    memory: Memory  # stored with the tasks, in one write, and before any step or commit is taken
    tasks: tuple[Task, ...] = ()
    moot: tuple[str, ...] = ()  # earlier tasks to drop
    steps: tuple[Step, ...] = ()
    incoming: Incoming | None = None
    finding: Finding | None = None  # the goal or its period is met. It counts only at rest, with every step settled
    pull_request: str | None = None  # its address, for the goal's status


@dataclass(frozen=True)
class Conflicts:
    """The conflicts of the last commit that was taken in."""

    commit: str  # that joined it to the goal's work. While it holds markers, their resolution takes its place
    paths: tuple[str, ...]  # a binary file gets no markers, nor does one that a side deleted
    marked: tuple[str, ...]  # those that still hold markers


@dataclass(frozen=True)
class OwnersShare:
    """What the goal's branch may hold that is the owner's work, and not the agent's."""

    paths: frozenset[str]  # uncommitted when the goal began, or edited by the owner since
    commit: str  # that the goal began from


class Work(Protocol):
    """The goal's files as they were last checked."""

    def paths(self) -> frozenset[str]: ...

    def read(self, path: str) -> bytes | None: ...

    def output(self, check: str) -> str:
        """What a check printed."""

    def is_pinned(self, path: str) -> bool:
        """Whether an agent's change to its lines needs the owner's yes."""

    def conflicts(self) -> Conflicts: ...

    def review_package(self) -> str:
        """Give the review package as Markdown."""

    def description(self, files: Sequence[FileSize]) -> str:
        """Give one screen of Markdown, for a pull request that changes these files."""

    def owners_share(self) -> OwnersShare: ...


@dataclass(frozen=True)
class Situation(Generic[Settings, Memory]):
    goal: str
    settings: Settings
    memory: Memory
    now: datetime
    period: int  # 0 for a goal that has no schedule
    next_period_at: datetime | None
    head: str  # the commit of the goal's branch, or of the workspace; empty if there is none
    tree: str
    at_rest: bool  # no todo is left, the checks pass, and any reviewer and judge agree
    checks_pass: bool
    todos: Mapping[str, str]  # the state of each
    steps: Mapping[str, StepRecord]
    work: Work
    title: str = ""  # of the plan, or the objective's first line
    has_branch: bool = True  # false while it works in the owner's checkout

    def state_of(self, step: str) -> str | None:
        return self.steps[step].state if step in self.steps else None


class Observe(Protocol):
    def __call__(self, query: Query[Seen]) -> Seen: ...


class Capability(Protocol[Settings, Memory]):
    settings: type[Settings]  # any type that msgspec reads
    memory: type[Memory]  # likewise; it begins as `memory()`

    def propose(self, situation: Situation[Settings, Memory], observe: Observe) -> Plan[Memory]: ...
