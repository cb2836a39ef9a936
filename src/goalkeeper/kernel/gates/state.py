"""A question that only the owner can answer, and the work that waits for it."""

from datetime import datetime
from typing import Literal

from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.base import BlobId, Value
from goalkeeper.kernel.gates.kinds import KINDS, GateKind, Rules
from goalkeeper.kernel.spec import GateSpec
from goalkeeper.kernel.turns.result import PlanDelta


class Asking(Value, frozen=True):
    """What the question about acceptance covers. When that changes, the owner is asked anew."""

    drafted: tuple[str, ...] = ()  # the digests of drafted requirements
    tree: str | None = None  # the work, where its amendments or its own tests are asked about too
    signs_off: tuple[str, ...] = ()  # requirements that an approval declares to be met by that tree
    amendments: tuple[BlobId, ...] = ()
    goal_version: int = 1
    disputes: int = 0  # about those drafts


class Direction(Value, frozen=True):
    """A change to the goal that an agent proposes."""

    delta: PlanDelta
    reason: str
    author: str


class Gate(GateSpec, frozen=True):
    kind: GateKind = "declared"
    subject: str = ""  # what an answer is tied to: a tree, a branch or a monitor
    state: Literal["pending", "open", "deferred", "approved", "rejected", "withdrawn"] = "open"
    opened_at: datetime | None = None
    expires_at: datetime | None = None
    wakes_at: datetime | None = None  # the end of a deferral, or the next probe
    probes: int = 0
    rejections: int = 0
    choice: str | None = None
    answered_by: str | None = None
    exhibit: BlobId | None = None  # exactly what an approval would put in force
    direction: Direction | None = None
    asking: Asking | None = None
    offer: dict[str, Check] = {}  # the checks as an approval would pin them
    paths: tuple[str, ...] = ()  # the files that an approval would commit

    @property
    def rules(self) -> Rules:
        return KINDS[self.kind]

    @property
    def optional(self) -> bool:
        """A proposal holds nothing back, and nothing waits for its answer."""
        return self.rules.holds == "nothing"

    @property
    def awaits_carrying_out(self) -> bool:
        if self.state == "rejected":  # the pinned files have to be put back
            return self.asking is not None and bool(self.asking.amendments)
        return self.state == "approved" and self.rules.is_carried_out

    @property
    def holds(self) -> bool:
        """Whether it holds back the goal's completion. A change of direction does so until it is carried out."""
        return (self.unanswered and not self.optional) or (self.kind, self.state) == ("direction", "approved")

    @property
    def holds_work(self) -> bool:
        return self.holds and (bool(self.blocks) or self.rules.holds == "work")

    @property
    def unanswered(self) -> bool:
        return self.state in ("pending", "open", "deferred")

    @property
    def needs_owner(self) -> bool:
        return self.state == "open" and self.probe is None and not self.optional

    def is_to_probe(self, now: datetime) -> bool:
        return self.state == "open" and self.probe is not None and self.wakes_at is not None and self.wakes_at <= now


class Answer(Value, frozen=True):
    """What the owner said, at a gate or unasked, for the agent's prompts."""

    note: str
    after_start: int  # attempts up to this one began too early to be told
    question: str | None = None
    approved: bool = True
    todos: tuple[str, ...] = ()  # whom it is for; empty: everyone
    heard: bool = False

    def is_for(self, todo: str) -> bool:
        return not self.todos or todo in self.todos
