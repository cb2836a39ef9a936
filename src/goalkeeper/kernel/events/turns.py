"""A turn's attempts and its seven phases."""

from typing import ClassVar

from msgspec.structs import replace

from goalkeeper.kernel.base import TurnKind
from goalkeeper.kernel.events.base import Event
from goalkeeper.kernel.events.workspace import record_verdicts
from goalkeeper.kernel.goal import Goal, Wait
from goalkeeper.kernel.result import Result
from goalkeeper.kernel.retries import is_hosts_fault
from goalkeeper.kernel.todo import Stall
from goalkeeper.kernel.turn import Attempt, Ending, Grade, Lease, Meter, Phase, Recap, Turn, Validation, Wipe
from goalkeeper.kernel.work import SEEN_TREES, Regression

RECAPS_KEPT = 5
PROPOSALS_KEPT = 20


class TurnEvent(Event, frozen=True):
    turn: int

    def current(self, goal: Goal) -> Turn:
        if goal.turn is None or goal.turn.number != self.turn:
            raise ValueError(f"{self.type} is for turn {self.turn}, which is not open")
        return goal.turn


class AttemptStarted(TurnEvent, frozen=True):
    type = "attempt_started"
    todo: str
    kind: TurnKind
    attempt: Attempt
    lease: Lease

    def apply(self, goal: Goal) -> None:
        goal.turn = Turn(self.turn, self.todo, self.kind, self.attempt, self.lease)
        goal.turns_begun = self.turn
        goal.ledger = goal.ledger.plus(turns=1)
        goal.wall = self.attempt.wall
        goal.session = self.attempt.resumes
        goal.wait = None


class LeaseGranted(TurnEvent, frozen=True):
    type = "lease_granted"
    lease: Lease

    def apply(self, goal: Goal) -> None:
        goal.turn = replace(self.current(goal), lease=self.lease)


class Metered(TurnEvent, frozen=True):
    type = "metered"
    meter: Meter

    def apply(self, goal: Goal) -> None:
        goal.turn = replace(self.current(goal), meter=self.meter)
        goal.session = self.meter.session or goal.session


class AttemptEnded(TurnEvent, frozen=True):
    meter: Meter
    ending: Ending

    def close_attempt(self, goal: Goal) -> Turn:
        goal.ledger = goal.ledger.plus(usage=self.meter.usage, seconds=self.meter.seconds)
        failure = self.ending.failure
        unusable = failure is not None and failure.kind in ("overflow", "lost_session")
        goal.session = None if unusable else self.meter.session or goal.session
        return replace(self.current(goal), meter=self.meter, ending=self.ending)


class AttemptFailed(AttemptEnded, frozen=True):
    """The host ended before any work. The turn stays open for another attempt."""

    type = "attempt_failed"

    def apply(self, goal: Goal) -> None:
        goal.turn = replace(self.close_attempt(goal), lease=None)
        if self.ending.failure and is_hosts_fault(self.ending.failure):
            goal.host_failures += 1


class WaitBegun(Event, frozen=True):
    type = "wait_begun"
    wait: Wait

    def apply(self, goal: Goal) -> None:
        goal.wait = self.wait


class HostExecuted(AttemptEnded, frozen=True):
    type: ClassVar[Phase] = "host_execute"

    def apply(self, goal: Goal) -> None:
        goal.turn = replace(self.close_attempt(goal), phase=self.type)
        goal.host_failures = 0


class ResultTyped(TurnEvent, frozen=True):
    type: ClassVar[Phase] = "typed_result"
    result: Result | None = None
    complaint: str | None = None

    def apply(self, goal: Goal) -> None:
        goal.turn = replace(self.current(goal), phase=self.type, result=self.result, complaint=self.complaint)


class Validated(TurnEvent, frozen=True):
    type: ClassVar[Phase] = "validation"
    validation: Validation

    def apply(self, goal: Goal) -> None:
        goal.turn = replace(self.current(goal), phase=self.type, validation=self.validation)
        goal.ledger = goal.ledger.plus(seconds=self.validation.seconds)


class WrittenBack(TurnEvent, frozen=True):
    type: ClassVar[Phase] = "writeback"
    privacy = "public"
    grade: Grade
    regression: Regression | None = None

    def apply(self, goal: Goal) -> None:
        turn = self.current(goal)
        if (validation := turn.validation) is None:
            raise ValueError(f"turn {self.turn} is written back before its validation")
        record_verdicts(goal, validation.verdicts)
        work = goal.work
        proposals = (*work.proposals, validation.proposal) if validation.proposal else work.proposals
        goal.work = replace(
            work,
            checkpoint=validation.kept,
            seen=(*work.seen, validation.essence)[-SEEN_TREES:],
            at_turn=self.turn,
            best_turn=work.best_turn if self.regression else self.turn,
            regression=self.regression,
            strays=validation.strays,
            proposals=proposals[-PROPOSALS_KEPT:],
            owners={path: oid for path, oid in work.owners.items() if path not in validation.wiped},
            wipes=(*work.wipes, Wipe(self.turn, validation.wiped))[-3:] if validation.wiped else work.wipes,
        )
        goal.claim = turn.outcome
        goal.turn = replace(turn, phase=self.type, grade=self.grade)


class QuotaSpent(TurnEvent, frozen=True):
    type: ClassVar[Phase] = "quota_spend"
    privacy = "public"
    slots: int

    def apply(self, goal: Goal) -> None:
        goal.turn = replace(self.current(goal), phase=self.type)
        goal.ledger = goal.ledger.plus(slots=self.slots)


class ScheduleApplied(TurnEvent, frozen=True):
    type: ClassVar[Phase] = "scheduler_apply"
    privacy = "public"
    stall: Stall

    def apply(self, goal: Goal) -> None:
        goal.turn = replace(self.current(goal), phase=self.type)
        root = goal.root_of(goal.turn.todo)
        goal.todos[root.id] = replace(root, stall=self.stall)


class TurnSettled(TurnEvent, frozen=True):
    type: ClassVar[Phase] = "scheduler_ack"
    recap: Recap

    def apply(self, goal: Goal) -> None:
        goal.turn = None
        goal.recent = (*goal.recent, self.recap)[-RECAPS_KEPT:]
