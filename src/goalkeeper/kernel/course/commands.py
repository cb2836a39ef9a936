"""Accepting or refusing what a capability proposes."""

from datetime import datetime

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.course.events import CommitTakenIn, CourseSet, LookPlanned, PullRequestAsked
from goalkeeper.kernel.course.state import Finding, StepSpec
from goalkeeper.kernel.course.steps import propose_steps
from goalkeeper.kernel.gates.commands import ReportTrouble, gates_of, withdraw_gates
from goalkeeper.kernel.gates.monitor import pause_after
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.completion import is_at_rest
from goalkeeper.kernel.lifecycle.events import GoalReopened
from goalkeeper.kernel.spec import CapabilitySpec
from goalkeeper.kernel.todos.commands import drop_with_dependents, validate_new
from goalkeeper.kernel.todos.events import TodosAdded
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.upkeep.commands import require_unsealed
from goalkeeper.kernel.validate import validate_goal
from goalkeeper.kernel.workspace.events import ChecksRepinned

LONGEST_BACKOFF_S = 900
PASSING_FAILURES = 16  # about two hours of them, before the owner is asked
LASTING_FAILURES = 3  # a first refusal may only mean that the outside has just changed


class AskForPullRequest(Command, frozen=True):
    """A complete goal is opened again, since a review or CI may bring more work."""

    role = "owner"
    capability: CapabilitySpec

    def decide(self, write: PendingWrite) -> None:
        goal = write.goal
        if goal.lifecycle == "cancelled":
            write.require_unfinished()
        if goal.spec.capability == self.capability:
            return
        if goal.spec.capability and (not goal.spec.pr or goal.course.pull_request):
            problem = f"Goal {goal.id!r} already has a pull request, or is a ready-made job."
            raise Refused("conflict", problem, "See `goalkeeper status`.")
        require_unsealed(goal)
        validate_goal(replace(goal.spec, capability=self.capability), also_known=goal.todos)
        if goal.lifecycle == "complete":
            write.emit(GoalReopened())
        withdraw_gates(
            write, [gate for gate in gates_of(write, "signoff") if gate.unanswered], "the merge signs it off"
        )
        write.emit(PullRequestAsked(self.capability))
        write.emit(CourseSet(""))


class CourseCommand(Command, frozen=True):
    role = "runner"
    version: int
    tree: str  # the trunk's, as the capability was shown it

    def require_current(self, goal: Goal) -> None:
        shown = (self.version, self.tree) == (goal.version, goal.work.checkpoint.tree)
        if not (shown and goal.lifecycle == "open" and goal.spec.capability):
            raise Refused("stale_plan", "The goal changed while its capability looked.", "It looks again.")


class SetCourse(CourseCommand, frozen=True):
    status: str
    memory: BlobId | None = None
    tasks: tuple[Todo, ...] = ()
    moot: tuple[str, ...] = ()
    steps: tuple[StepSpec, ...] = ()
    finding: Finding | None = None
    pull_request: str | None = None

    def decide(self, write: PendingWrite) -> None:
        goal, before = write.goal, write.goal.course
        self.require_current(goal)
        emitted = len(write.events)
        if tasks := [task for task in self.tasks if task.id not in goal.todos]:
            validate_new(goal, list(tasks))
            write.emit(TodosAdded(tuple(tasks)))
        busy = {goal.todos[turn.todo].root for turn in goal.held_turns()}
        own = (todo.id for todo in goal.open_todos() if todo.origin == "capability" and todo.id not in busy)
        drop_with_dependents(write, [name for name in own if name in self.moot], "it is no longer needed")
        propose_steps(write, self.steps)

        settled = all(goal.course.steps[step.key].state in ("done", "declined") for step in self.steps)
        finding = self.finding if settled and is_at_rest(goal) else None
        link = None if self.pull_request == before.pull_request else self.pull_request
        if link or (self.status, self.memory, finding) != (before.status, before.memory, before.finding):
            write.emit(CourseSet(self.status, self.memory, finding, self.status != before.status, link))
        unchanged = 0 if len(write.events) > emitted else before.unchanged + 1
        every_s = goal.spec.capability.every_s if goal.spec.capability else 0
        # Failures are forgiven only by a look with nothing to write, or by a write that works.
        failures = before.failures if any(_is_owed(goal, step) for step in self.steps) else 0
        write.emit(LookPlanned(write.now + pause_after(unchanged, every_s), unchanged, failures))


class TakeIn(CourseCommand, frozen=True):
    """Others' commits count as the owner's changes, so the tests that they change are pinned as they wrote them."""

    taken: CommitTakenIn
    pins: ChecksRepinned | None = None

    def decide(self, write: PendingWrite) -> None:
        self.require_current(write.goal)
        write.require_between_turns()
        write.emit(self.taken)
        if self.pins:
            write.emit(self.pins)


class RecordTrouble(Command, frozen=True):
    """A provider could not look or write. With `retry_at` it is expected to pass."""

    role = "runner"
    trouble: str
    retry_at: datetime | None = None

    def decide(self, write: PendingWrite) -> None:
        course = write.goal.course
        failures = course.failures + 1
        if self.trouble != course.status:
            write.emit(CourseSet(self.trouble, course.memory, is_news=True))
        if failures >= (PASSING_FAILURES if self.retry_at else LASTING_FAILURES):
            ReportTrouble(self.trouble).decide(write)
            write.emit(LookPlanned(self.retry_at))
        else:
            backed_off = write.now + pause_after(course.failures, LONGEST_BACKOFF_S)
            write.emit(LookPlanned(max(backed_off, self.retry_at or backed_off), failures=failures))


def _is_owed(goal: Goal, step: StepSpec) -> bool:
    return goal.course.steps[step.key].state in ("cleared", "tried")
