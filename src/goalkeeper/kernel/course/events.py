"""A capability's course: what it last saw, its steps outside, and the commits that it brought in."""

from datetime import datetime
from typing import Any

from msgspec import field
from msgspec.structs import replace

from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.course.state import Finding, StepRecord
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CapabilitySpec
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.state import SEEN_TREES, TRUNK


class CourseEvent(Event, frozen=True):
    def change(self, goal: Goal, **fields: Any) -> None:
        goal.course = replace(goal.course, **fields)


class CourseSet(CourseEvent, frozen=True):
    type = "course_set"
    status: str
    memory: BlobId | None = None
    finding: Finding | None = None
    is_news: bool = False  # the status is not what it was
    pull_request: str | None = None  # none: as it was

    def apply(self, goal: Goal) -> None:
        self.change(goal, status=self.status, memory=self.memory, finding=self.finding)
        self.change(goal, pull_request=self.pull_request or goal.course.pull_request)


class PullRequestAsked(CourseEvent, frozen=True):
    type = "pull_request_asked"
    capability: CapabilitySpec

    def apply(self, goal: Goal) -> None:
        goal.spec = replace(goal.spec, capability=self.capability)
        self.change(goal, look_at=None)


class LookPlanned(CourseEvent, frozen=True):
    type = "look_planned"
    privacy = "public"
    at: datetime | None = None
    unchanged: int = 0
    failures: int = 0

    def apply(self, goal: Goal) -> None:
        self.change(goal, look_at=self.at, unchanged=self.unchanged, failures=self.failures)


class WorkRested(CourseEvent, frozen=True):
    type = "work_rested"
    tree: str | None = None  # none: there is work to do again

    def apply(self, goal: Goal) -> None:
        self.change(goal, rested=self.tree, finding=None, look_at=None)


class StepChanged(CourseEvent, frozen=True):
    type = "step_changed"
    step: StepRecord

    def apply(self, goal: Goal) -> None:
        self.change(goal, steps=goal.course.steps | {self.step.spec.key: self.step})


class StepForgotten(CourseEvent, frozen=True):
    type = "step_forgotten"
    key: str

    def apply(self, goal: Goal) -> None:
        self.change(goal, steps={key: step for key, step in goal.course.steps.items() if key != self.key})


class CommitTakenIn(CourseEvent, frozen=True):
    """Recorded first, and the trunk's files follow."""

    type = "commit_taken_in"
    commit: str
    checkpoint: Checkpoint
    content_digest: str = field(name="essence")
    base: str | None = None
    conflicts: tuple[str, ...] = ()

    def apply(self, goal: Goal) -> None:
        work = goal.work
        seen = (*work.seen, self.content_digest)[-SEEN_TREES:]
        goal.lanes[TRUNK] = replace(work, checkpoint=self.checkpoint, unmoved=work.checkpoint, seen=seen)
        self.change(goal, base=self.base or goal.course.base, rested=None, finding=None, look_at=None)
        self.change(goal, conflicts=self.conflicts, joined=self.checkpoint.head or "")
