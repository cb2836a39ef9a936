"""A question that only the owner can answer, and the work that waits for it."""

from datetime import datetime
from typing import Literal

from goalkeeper.kernel.base import BlobId, Value
from goalkeeper.kernel.evidence import Check
from goalkeeper.kernel.result import PlanDelta
from goalkeeper.kernel.spec import GateSpec

GateKind = Literal[
    "declared",  # by the owner
    "ask",  # the agent's question
    "blocked",  # the agent keeps saying that it cannot go on
    "stall",  # a replan did not help
    "host",  # the host or the runner fails, and trying again has not cured it
    "unpriced",  # there is a dollar limit, and the host names no price
    "branch",  # the workspace is on another branch
    "repin",  # the owner altered pinned tests
    "signoff",  # no check proves the goal, so the owner decides
    "monitor",  # its deadline has passed
    "action",  # its outcome is not known
    "step",  # a capability would write outside, or has a question
    "drift",  # the work has moved away from the goal
    "direction",  # the agent proposes to change what is the owner's
    "fit",  # a requirement's text has changed, and its checks have not
    "merge",  # a lane keeps being sent back
    "review",  # the reviewer's rounds are used up
    "check",  # the agent proposes a check
    "edit",  # the agent proposes an edit to pinned files
    "acceptance",  # drafted, changed and added tests, with any sign-off that is needed beside them
    "draft",  # no draft has passed its trial
    "wall",  # it refused a connection or a push
    "untracked",  # the goal's branch passes only with files that the owner has not committed
]


class Asking(Value, frozen=True):
    """What the question about acceptance covers. When that changes, the owner is asked anew."""

    drafted: tuple[str, ...] = ()  # the digests of drafted requirements
    tree: str | None = None  # the work, where its amendments or its own tests are asked about too
    signs_off: tuple[str, ...] = ()  # requirements that an approval declares to be met by that tree
    amendments: tuple[BlobId, ...] = ()
    goal_version: int = 1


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
    def optional(self) -> bool:
        """A proposal holds nothing back, and nothing waits for its answer."""
        return self.kind in ("check", "edit", "wall")

    @property
    def awaits_carrying_out(self) -> bool:
        if self.state == "rejected":  # the pinned files have to be put back
            return self.asking is not None and bool(self.asking.amendments)
        return self.state == "approved" and self.kind in ("check", "edit", "direction")

    @property
    def holds(self) -> bool:
        """Back the goal's completion. A change of direction does so until it is carried out."""
        return (self.unanswered and not self.optional) or (self.kind, self.state) == ("direction", "approved")

    @property
    def holds_work(self) -> bool:
        return self.holds and (bool(self.blocks) or self.kind not in ("direction", "fit", "acceptance"))

    @property
    def unanswered(self) -> bool:
        return self.state in ("pending", "open", "deferred")

    @property
    def needs_owner(self) -> bool:
        return self.state == "open" and self.probe is None and not self.optional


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
