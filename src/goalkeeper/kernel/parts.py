"""The parts of a goal's state. Events change them in place, as they do the goal."""

from datetime import datetime
from functools import cache
from typing import Self

import msgspec
from msgspec import field

from goalkeeper.kernel.base import Assurance, Value
from goalkeeper.kernel.budget.ledger import Ledger
from goalkeeper.kernel.evidence.state import Proposal, SelfCheck
from goalkeeper.kernel.gates.state import Answer
from goalkeeper.kernel.ideas.state import Idea
from goalkeeper.kernel.roles.opinion import Judgement
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.result import Outcome
from goalkeeper.kernel.turns.state import Recap

LOAD_HALF_LIFE_S = 3600


class Part(msgspec.Struct, omit_defaults=True):
    """A field's stored name is unique among all the parts, because format 1 kept them side by side."""

    def copy(self) -> Self:
        """A copy that events can change freely. The records inside are immutable, and so are shared."""
        copied = msgspec.structs.replace(self)
        for name in _tables_and_parts(type(self)):
            setattr(copied, name, getattr(self, name).copy())
        return copied


@cache
def _tables_and_parts(kind: type[Part]) -> list[str]:
    return [name for name, annotation in kind.__annotations__.items() if hasattr(annotation, "copy")]


class Books(Part):
    """What the goal has spent, and how often it has started a host."""

    ledger: Ledger = Ledger()
    accounts: dict[str, Ledger] = {}  # of agents, less running turns
    children: dict[str, Ledger] = {}  # what each child goal has spent, with its own children
    held_by: str | None = None  # a goal above this one whose budget is used up
    starts: tuple[datetime, ...] = ()  # the latest, as many as the quota looks at
    load: float = 0  # starts, each fading with its age, as of the latest

    def load_at(self, now: datetime) -> float:
        age_s = max((now - self.starts[-1]).total_seconds(), 0) if self.starts else 0
        return float(self.load * 0.5 ** (age_s / LOAD_HALF_LIFE_S))


class HostWait(Value, frozen=True):
    until: datetime
    cause: Failure


class HostRecord(Part):
    """How the goal's hosts have fared."""

    last: str | None = field(default=None, name="last_host")  # of the executor's latest turn
    attached: bool = False  # that turn was an attached session's
    failures: int = field(default=0, name="host_failures")  # in a row
    limited: dict[str, datetime] = {}  # hosts that are down or at their usage limit, and until when
    wait: HostWait | None = None


class AgentReports(Part):
    """What agents have said of their work, for later prompts and for the status."""

    recent: tuple[Recap, ...] = ()
    claim: Outcome | None = None  # the agent's last word on the work as it stands
    has_notes: bool = False
    explanations: dict[str, str] = {}  # why agents changed tests, by the test or file that they named


class Evidence(Part):
    """What speaks for the work or against it, apart from the owner's checks."""

    proposals: tuple[Proposal, ...] = ()
    self_checks: dict[str, SelfCheck] = {}
    judgements: dict[str, Judgement] = {}  # the latest of each requirement
    judged_turn: int = 0  # the work that the fast judge last saw
    confirmed: dict[str, str] = {}  # requirements that the owner says are met, each with the tree that was meant
    ignored_changed: tuple[str, ...] = ()  # lent files that some turn left different


class Inbox(Part):
    """What has been put to the owner, and what the owner has said."""

    gates_raised: int = 0
    answers: tuple[Answer, ...] = ()
    ideas: dict[str, Idea] = {}
    ideas_raised: int = 0
    notified: tuple[str, ...] = ()


class LastRevision(Part):
    reason: str = field(default="", name="revised_because")
    unconfirmed: tuple[str, ...] = ()  # requirements whose checks were written for an earlier text
    incoming: tuple[str, str] | None = None  # two trees: files that a revision pinned, which the branch has yet to get


class ChangedFiles(Value, frozen=True):
    """What the goal's own work has changed, without the owner's edits."""

    count: int = 0
    sample: tuple[str, ...] = ()


class Closing(Part):
    """How the goal is known to be complete."""

    assurance: Assurance | None = None
    tree: str | None = field(default=None, name="final_tree")  # the one that `assurance` is about
    standings: dict[str, Assurance | None] = field(default_factory=dict, name="final_standings")  # of each requirement
    remarks: tuple[str, ...] = ()
    changed: ChangedFiles = ChangedFiles()
    plan_ticked: bool = False  # since the goal was last completed
