"""A turn's attempts and its seven phases."""

from datetime import datetime, timedelta
from typing import Any, ClassVar

from msgspec.structs import replace

from goalkeeper.kernel.base import TurnKind
from goalkeeper.kernel.budget.ledger import Ledger
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.evidence.state import Reference, SelfCheck
from goalkeeper.kernel.gates.state import Answer
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.parts import HostWait
from goalkeeper.kernel.races.state import home_lane
from goalkeeper.kernel.roles.opinion import Opinion
from goalkeeper.kernel.todos.state import HostSession, Stall
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.result import Result
from goalkeeper.kernel.turns.retries import is_hosts_fault
from goalkeeper.kernel.turns.state import (
    Attempt,
    Conflict,
    Ending,
    Grade,
    Lease,
    Meter,
    Phase,
    Recap,
    Turn,
    Validation,
    Wipe,
)
from goalkeeper.kernel.workspace.events import by_check
from goalkeeper.kernel.workspace.state import SEEN_TREES, TRUNK, Regression

RECAPS_KEPT = 12
PROPOSALS_KEPT = 20
WIPES_KEPT = 3
EXPLANATIONS_KEPT = 200


class TurnEvent(Event, frozen=True):
    turn: int

    def change(self, goal: Goal, **fields: Any) -> Turn:
        goal.turns[self.turn] = replace(goal.turns[self.turn], **fields)
        return goal.turns[self.turn]

    def change_root(self, goal: Goal, **fields: Any) -> None:
        root = goal.root_of(goal.turns[self.turn].todo)
        goal.todos[root.id] = replace(root, **fields)

    def keep_session(self, goal: Goal, session: str | None) -> None:
        turn = goal.turns[self.turn]
        if turn.reads_only or turn.is_racing:  # the todo's session is that of the executor whose work it has
            return
        attempt, meter, known = turn.attempt, turn.meter, goal.root_of(turn.todo).session
        resumed = known if known and known.id == session else None
        kept = session and HostSession(
            attempt.host,
            session,
            used_at=attempt.started_at + timedelta(seconds=meter.seconds),
            model=attempt.model,
            goal_version=resumed.goal_version if resumed else attempt.goal_version,
            context=meter.context or (resumed.context if resumed else 0),
            window=meter.window or (resumed.window if resumed else None),
            compactions=attempt.compacted + meter.compactions,
            machine=attempt.machine,
        )
        self.change_root(goal, session=kept or None)


class AttemptStarted(TurnEvent, frozen=True):
    type = "attempt_started"
    todo: str
    kind: TurnKind
    attempt: Attempt
    lease: Lease
    lane: str = TRUNK

    def apply(self, goal: Goal) -> None:
        goal.turns[self.turn] = Turn(self.turn, self.todo, self.kind, self.attempt, self.lease, self.lane)
        if self.attempt.race:
            goal.lanes[self.lane] = replace(goal.lanes[home_lane(self.lane)], tree_of=None)
        self.keep_session(goal, self.attempt.resumes)
        goal.turns_begun = max(goal.turns_begun, self.turn)
        goal.charge(goal.turns[self.turn], Ledger(turns=1))
        goal.books.load = goal.books.load_at(self.attempt.started_at) + 1
        goal.books.starts = (*goal.books.starts, self.attempt.started_at)[-(goal.spec.quota.turns or 1) :]
        goal.wall = self.attempt.wall
        if not goal.turns[self.turn].reads_only:
            goal.hosts.last, goal.hosts.attached = self.attempt.through or self.attempt.host, bool(self.attempt.through)


class LeaseGranted(TurnEvent, frozen=True):
    type = "lease_granted"
    lease: Lease

    def apply(self, goal: Goal) -> None:
        self.change(goal, lease=self.lease)


class LeaseEnded(TurnEvent, frozen=True):
    """It was released or it expired. The next claim of the todo is another attempt at the same turn."""

    type = "lease_ended"
    cause: Failure

    def apply(self, goal: Goal) -> None:
        turn = self.change(goal, lease=None, released=self.cause)
        goal.charge(turn, Ledger(usage=turn.meter.usage, seconds=turn.meter.seconds))
        if goal.todos[turn.todo].state != "open" and not turn.is_racing:  # it was dropped, so no next claim will come
            del goal.turns[self.turn]


class Metered(TurnEvent, frozen=True):
    type = "metered"
    meter: Meter

    def apply(self, goal: Goal) -> None:
        turn = self.change(goal, meter=self.meter)
        self.keep_session(goal, self.meter.session or turn.attempt.resumes)


class AttemptEnded(TurnEvent, frozen=True):
    meter: Meter
    ending: Ending

    def close_attempt(self, goal: Goal, **fields: Any) -> None:
        turn = self.change(goal, meter=self.meter, ending=self.ending, **fields)
        goal.charge(turn, Ledger(usage=self.meter.usage, seconds=self.meter.seconds))
        unusable = turn.failure is not None and turn.failure.kind in ("overflow", "lost_session")
        self.keep_session(goal, None if unusable else self.meter.session or turn.attempt.resumes)


class AttemptFailed(AttemptEnded, frozen=True):
    """The host ended before any work. The turn stays open for another attempt."""

    type = "attempt_failed"

    def apply(self, goal: Goal) -> None:
        self.close_attempt(goal, lease=None)
        if self.ending.failure and is_hosts_fault(self.ending.failure):
            goal.hosts.failures += 1


class TurnWaived(TurnEvent, frozen=True):
    """The attempt that has just ended costs no turn. Its tokens and its time still count."""

    type = "turn_waived"
    privacy = "public"

    def apply(self, goal: Goal) -> None:
        goal.charge(goal.turns[self.turn], Ledger(waived=1))


class WaitBegun(Event, frozen=True):
    type = "wait_begun"
    wait: HostWait

    def apply(self, goal: Goal) -> None:
        if (
            goal.hosts.wait is None or goal.hosts.wait.until < self.wait.until
        ):  # another lane may have been told of a longer one
            goal.hosts.wait = self.wait


class HostLimited(Event, frozen=True):
    type = "host_limited"
    host: str
    until: datetime
    is_down: bool = False  # its provider has an outage. Otherwise it is at its usage limit

    def apply(self, goal: Goal) -> None:
        goal.hosts.limited[self.host] = self.until


class HostExecuted(AttemptEnded, frozen=True):
    type: ClassVar[Phase] = "host_execute"

    def apply(self, goal: Goal) -> None:
        self.close_attempt(goal, phase=self.type)
        goal.hosts.failures = 0


class ResultTyped(TurnEvent, frozen=True):
    type: ClassVar[Phase] = "typed_result"
    result: Result | None = None
    complaint: str | None = None
    opinion: Opinion | None = None
    conflict: Conflict | None = None

    def apply(self, goal: Goal) -> None:
        turn = self.change(goal, phase=self.type, result=self.result, complaint=self.complaint, opinion=self.opinion)
        if not turn.reads_only and self.conflict != goal.lanes[turn.lane].conflict:
            goal.lanes[turn.lane] = replace(goal.lanes[turn.lane], conflict=self.conflict)
        if (said := self.result) and not turn.reads_only:
            goal.reports.has_notes |= bool(said.summary.strip())
            blocker = (said.reason or said.summary) if said.outcome == "blocked" else ""
            self.change_root(goal, blocker=blocker)
            told = goal.reports.explanations | {each.test: each.reason for each in said.amendments}
            goal.reports.explanations = dict(list(told.items())[-EXPLANATIONS_KEPT:])


class Validated(TurnEvent, frozen=True):
    type: ClassVar[Phase] = "validation"
    validation: Validation
    lane: str = TRUNK

    def apply(self, goal: Goal) -> None:
        turn = self.change(goal, phase=self.type, validation=self.validation)
        goal.charge(turn, Ledger(seconds=self.validation.seconds))


class WrittenBack(TurnEvent, frozen=True):
    type: ClassVar[Phase] = "writeback"
    privacy = "public"
    grade: Grade
    regression: Regression | None = None

    def apply(self, goal: Goal) -> None:
        turn = self.change(goal, phase=self.type, grade=self.grade)
        if (found := turn.validation) is None:
            raise ValueError(f"turn {self.turn} is written back before its validation")
        if turn.reads_only:
            return
        work = goal.lanes[turn.lane]
        verdicts = work.verdicts | by_check(found.verdicts)  # the checks may have changed since they ran
        shortened_turns = (*work.shortened_turns, self.turn) if found.is_shortened else ()
        goal.lanes[turn.lane] = replace(
            work,
            checkpoint=found.kept,
            verdicts={name: verdicts[name] for name in goal.checks},
            unreviewed=True,
            recheck=None,
            seen=(*work.seen, found.content_digest)[-SEEN_TREES:],
            at_turn=self.turn,
            best_turn=work.best_turn if self.regression or found.is_shortened else self.turn,
            shortened_turns=work.shortened_turns if self.regression else shortened_turns,
            regression=self.regression,
            strays=found.strays,
            owners={path: oid for path, oid in work.owners.items() if path not in found.wiped},
            wipes=(*work.wipes, Wipe(self.turn, found.wiped))[-WIPES_KEPT:] if found.wiped else work.wipes,
        )
        if found.proposal:
            goal.evidence.proposals = (*goal.evidence.proposals, found.proposal)[-PROPOSALS_KEPT:]
        goal.evidence.self_checks.update(
            (each.spec.id, each) for each in found.self_checks if _is_live(goal, each, self.turn)
        )
        goal.evidence.ignored_changed = tuple(dict.fromkeys(goal.evidence.ignored_changed + found.ignored))
        goal.reports.claim = "progress" if work.conflict else goal.word_of(turn)


class ClaimRefused(TurnEvent, frozen=True):
    """Something in its result was not accepted, and the next prompt says so."""

    type = "claim_refused"
    reason: str

    def apply(self, goal: Goal) -> None:
        self.change(goal, complaint=" ".join(filter(None, [goal.turns[self.turn].complaint, self.reason])))


class PlanChanged(TurnEvent, frozen=True):
    """Why the agent reshaped its steps. The events that follow it do so."""

    type = "plan_changed"
    reason: str
    references: tuple[Reference, ...] = ()

    def apply(self, goal: Goal) -> None:
        return


class QuotaSpent(TurnEvent, frozen=True):
    type: ClassVar[Phase] = "quota_spend"
    privacy = "public"
    slots: int

    def apply(self, goal: Goal) -> None:
        self.change(goal, phase=self.type)
        goal.books.ledger = goal.books.ledger.plus(slots=self.slots)


class ScheduleApplied(TurnEvent, frozen=True):
    type: ClassVar[Phase] = "scheduler_apply"
    privacy = "public"
    stall: Stall

    def apply(self, goal: Goal) -> None:
        self.change(goal, phase=self.type)
        self.change_root(goal, stall=self.stall)


class TurnSettled(TurnEvent, frozen=True):
    type: ClassVar[Phase] = "scheduler_ack"
    recap: Recap

    def apply(self, goal: Goal) -> None:
        did_the_work = not goal.turns[self.turn].reads_only and self.recap.grade != "lost"
        if self.recap.summary and not self.recap.distortions and did_the_work:
            self.change_root(goal, note=self.recap.summary)
        turn = goal.turns.pop(self.turn)
        goal.reports.recent = (*goal.reports.recent, self.recap)[-RECAPS_KEPT:]

        if not did_the_work:
            return

        def was_told(answer: Answer) -> bool:
            return answer.after_start < turn.attempt.start and answer.is_for(goal.todos[turn.todo].root)

        goal.inbox.answers = tuple(replace(each, heard=True) if was_told(each) else each for each in goal.inbox.answers)


def _is_live(goal: Goal, check: SelfCheck, turn: int) -> bool:
    """Whether a self-check is still one. The owner may have adopted or declined it while it ran."""
    return check.spec.id not in goal.checks and (check.turn == turn or check.spec.id in goal.evidence.self_checks)
