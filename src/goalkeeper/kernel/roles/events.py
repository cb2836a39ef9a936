"""What planners, reviewers and judges are asked, and what comes of their answers."""

from msgspec.structs import replace

from goalkeeper.kernel.base import Duty
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.roles.opinion import Judgement, Review
from goalkeeper.kernel.todos.events import TodoEvent
from goalkeeper.kernel.workspace.state import TRUNK


class DutyChanged(TodoEvent, frozen=True):
    type = "duty_changed"
    duty: Duty | None = None  # none: it is the executor's again

    def apply(self, goal: Goal) -> None:
        self.change(goal, duty=self.duty, misses=0)
        self.forget_retry(goal)


class AnswerMissed(TodoEvent, frozen=True):
    type = "answer_missed"

    def apply(self, goal: Goal) -> None:
        self.change(goal, misses=goal.todos[self.todo].misses + 1)


class Reviewed(TodoEvent, frozen=True):
    type = "reviewed"
    review: Review
    by: str
    tree: str

    def apply(self, goal: Goal) -> None:
        rounds = goal.todos[self.todo].rounds + (not self.review.approves)
        self.change(goal, review=self.review, rounds=rounds, misses=0)


class ReviewPassed(TodoEvent, frozen=True):
    type = "review_passed"
    overruled: bool = False  # the owner let it through

    def apply(self, goal: Goal) -> None:
        self.change(goal, duty=None)
        goal.lanes[TRUNK] = replace(goal.work, reviewed=goal.work.checkpoint.tree, unreviewed=False)


class WorkSentBack(TodoEvent, frozen=True):
    type = "work_sent_back"
    reason: str

    def apply(self, goal: Goal) -> None:
        self.change(goal, state="open", assurance=None, closed_in=None, duty=None, doubt=None, sent_back=True)
        goal.reports.claim = "progress"  # the agent's `complete` has had its answer


class Judged(Event, frozen=True):
    type = "judged"
    judgements: tuple[Judgement, ...]

    def apply(self, goal: Goal) -> None:
        for judgement in self.judgements:
            goal.evidence.judgements[judgement.ruling.requirement] = judgement
        goal.evidence.judged_turn = goal.work.at_turn
