"""Where a goal's capability stands, and what it can propose."""

from datetime import datetime
from typing import Literal

from goalkeeper.kernel.base import BlobId, Value

Finding = Literal["verified", "approved"]
StepState = Literal["asked", "cleared", "tried", "done", "declined"]


class Question(Value, frozen=True):
    text: str
    context: str = ""
    optional: bool = False  # a no is left to the capability. Otherwise it sends the work back, or pauses the goal
    deadline_s: float | None = None  # then it counts as a no


class StepSpec(Value, frozen=True):
    """A write to the outside world, a question for the owner, or a write behind a question."""

    key: str
    title: str
    digest: str = ""  # of what would be written, to which an approval is tied; empty for a mere question
    repeatable: bool = False
    question: Question | None = None


class StepRecord(Value, frozen=True):
    spec: StepSpec
    state: StepState
    gate: str | None = None
    tried_at: datetime | None = None  # of a try whose outcome is not known
    seen: str = ""  # what the readback said


class Course(Value, frozen=True):
    look_at: datetime | None = None  # none: at once
    unchanged: int = 0  # looks in a row
    failures: int = 0  # likewise
    status: str = ""
    memory: BlobId | None = None
    steps: dict[str, StepRecord] = {}
    rested: str | None = None  # the tree on which all local work was done, reviewed and judged
    finding: Finding | None = None  # the capability's word that the goal is met on that tree
    base: str | None = None  # the tree of the outside branch that the work builds on
    conflicts: tuple[str, ...] = ()  # of the last commit that was taken in
    joined: str = ""  # where that left the goal's branch
    pull_request: str | None = None  # the address of the latest one
