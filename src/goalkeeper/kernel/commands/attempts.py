"""Starting a host under a lease, metering it, and recording how it ended."""

from datetime import timedelta
from typing import ClassVar

from goalkeeper.errors import Refused
from goalkeeper.kernel import retries
from goalkeeper.kernel.base import BlobId, WallLevel
from goalkeeper.kernel.commands.base import Command, Draft
from goalkeeper.kernel.commands.gates import raise_gate
from goalkeeper.kernel.events.turns import AttemptFailed, AttemptStarted, HostExecuted, LeaseGranted, Metered, WaitBegun
from goalkeeper.kernel.failure import Failure
from goalkeeper.kernel.goal import Wait
from goalkeeper.kernel.should_run import next_kind, session_to_resume, should_run
from goalkeeper.kernel.turn import LEASE_TTL_S, Attempt, Ending, Lease, Meter, Phase, Turn, token_digest

_SEE_STATUS = "See `goalkeeper status`."


class StartAttempt(Command, frozen=True):
    """Claims the todo and charges a turn, before the host starts."""

    role = "runner"
    token: str
    todo: str
    host: str
    wall: WallLevel
    prompt: BlobId

    def decide(self, draft: Draft) -> None:
        goal = draft.goal
        draft.require_between_turns()
        decision = should_run(goal, draft.now)
        if (decision.decision, decision.todo) != ("run", self.todo) or goal.work.rolling_back:
            raise Refused("not_runnable", f"Todo {self.todo!r} cannot run now. {decision.reason}", _SEE_STATUS)
        retried = goal.turn
        attempt = Attempt(
            number=retried.attempt.number + 1 if retried else 1,
            host=self.host,
            wall=self.wall,
            started_at=draft.now,
            prompt=self.prompt,
            before=goal.work.checkpoint,
            resumes=session_to_resume(goal, self.todo),
        )
        number = retried.number if retried else goal.turns_begun + 1
        draft.emit(AttemptStarted(number, self.todo, next_kind(goal, self.todo), attempt, _lease(draft, self.token)))


class AdoptTurn(Command, frozen=True):
    """The runner that holds the workspace takes over the open turn. The old token is good for nothing after this."""

    role = "runner"
    token: str

    def decide(self, draft: Draft) -> None:
        turn = draft.goal.turn
        if turn is None or turn.lease is None:
            raise Refused("lease_lost", "No turn is under way.", _SEE_STATUS)
        draft.emit(LeaseGranted(turn.number, _lease(draft, self.token)))


class LeasedCommand(Command, frozen=True):
    """A write to the open turn, which only the holder of its lease may make."""

    role = "runner"
    token: str

    def held_turn(self, draft: Draft) -> Turn:
        turn = draft.goal.turn
        if turn is None or turn.lease is None or turn.lease.digest != token_digest(self.token):
            raise Refused("lease_lost", "This lease is no longer held, so nothing was written.", _SEE_STATUS)
        if turn.lease.expires_at <= draft.now:
            raise Refused("lease_expired", "This lease has expired, so nothing was written.", _SEE_STATUS)
        return turn


class RenewLease(LeasedCommand, frozen=True):
    def decide(self, draft: Draft) -> None:
        draft.emit(LeaseGranted(self.held_turn(draft).number, _lease(draft, self.token)))


class PhaseCommand(LeasedCommand, frozen=True):
    """A write that belongs at one place in the order of phases, and so is made once."""

    follows: ClassVar[Phase | None] = None

    def decide(self, draft: Draft) -> None:
        turn = self.held_turn(draft)
        if turn.phase != self.follows:
            raise Refused("wrong_phase", f"Turn {turn.number} is at {turn.phase or 'its start'}.", _SEE_STATUS)
        self.advance(draft, turn)

    def advance(self, draft: Draft, turn: Turn) -> None:
        raise NotImplementedError


class ReportMeter(PhaseCommand, frozen=True):
    meter: Meter

    def advance(self, draft: Draft, turn: Turn) -> None:
        draft.emit(Metered(turn.number, self.meter))


class EndAttempt(PhaseCommand, frozen=True):
    meter: Meter
    ending: Ending

    def advance(self, draft: Draft, turn: Turn) -> None:
        ending = self.ending
        worked = ending.after != turn.attempt.before or ending.result is not None
        if ending.failure is None or worked:
            draft.emit(HostExecuted(turn.number, self.meter, ending))
        else:
            draft.emit(AttemptFailed(turn.number, self.meter, ending))
            respond_to_failure(draft, turn.attempt.host, ending.failure)


def respond_to_failure(draft: Draft, host: str, failure: Failure) -> None:
    """Back off, wait for a reset, or ask the owner."""
    goal = draft.goal
    if not retries.is_hosts_fault(failure) or goal.finished:
        return
    if not retries.may_retry(goal.spec.host, failure, goal.host_failures):
        raise_gate(draft, "host", _host_question(host, failure, goal.host_failures))
    elif until := retries.retry_at(goal.spec.host, failure, goal.host_failures, draft.now):
        draft.emit(WaitBegun(Wait(until, failure)))


def _host_question(host: str, failure: Failure, failures_in_a_row: int) -> str:
    detail = f": {failure.detail.rstrip('.')}" if failure.detail else ""
    if failure.kind == "auth":
        return f"The {host} host is not signed in, or its key was refused{detail}. Sign in, then run again."
    times = f" {failures_in_a_row} times running" if failures_in_a_row > 1 else ""
    return f"The {host} host failed{times} ({failure.kind}){detail}. Put that right, then run again."


def _lease(draft: Draft, token: str) -> Lease:
    return Lease(draft.actor.name, token_digest(token), draft.now + timedelta(seconds=LEASE_TTL_S))
