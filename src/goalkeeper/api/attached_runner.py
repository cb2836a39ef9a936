"""An attached session's turns. They are a custom runner's, with the host's hooks as the loop."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from goalkeeper.api.custom_runner import PATIENCE_S, CustomRunner
from goalkeeper.errors import Refused
from goalkeeper.kernel.evidence.records import NoteProgress
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.team.commands import ReportOwnMeter
from goalkeeper.kernel.turns.attempts import RenewLease, ReportMeter, turn_held_with
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.state import Meter, Turn
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.runner import braking
from goalkeeper.runner.attached.attachment import Binding, OpenTurn, Slot
from goalkeeper.runner.attached.usage import meter_of
from goalkeeper.runner.session import Session
from goalkeeper.sandbox.capture import clip
from goalkeeper.store.redact import Redactor

if TYPE_CHECKING:  # most hooks hand nothing in
    from goalkeeper.runner.settle import Submission

LEASE_S = 30 * 60  # for so long a session that is gone without a word holds the goal


class AttachedRunner(CustomRunner):
    def __init__(self, session: Session, binding: Binding) -> None:
        super().__init__(session, binding.ref, f"attached-{binding.host}")
        self._binding = binding
        self._wall = binding.wall
        self._host = binding.host
        self._slot = Slot(session.home, binding.host, binding.session)

    def tightest(self) -> braking.Tightest:
        turn = self.running
        return braking.tightest(self._session.store, self._ref, turn, turn.meter) if turn else braking.Tightest()

    @property
    def goal(self) -> Goal:
        return self._journal.goal

    @property
    def running(self) -> Turn | None:
        """The session's turn, while its lease holds."""
        turn = turn_held_with(self.goal, self._binding.turn.lease) if self._binding.turn else None
        is_live = turn and turn.running and turn.lease and turn.lease.expires_at > self._session.clock.now()
        return turn if is_live else None

    def begin(self, since: datetime) -> str:
        """Claim the next todo, and give its brief."""
        claim = self.claim(ttl_s=LEASE_S)
        attempt = self.goal.turns[claim.turn].attempt
        self._binding.turn = OpenTurn(
            claim.lease, claim.turn, claim.todo, attempt.start, since, claim.expires_at, attempt.goal_version
        )
        self._slot.write(self._binding)
        self._slot.beat()
        for file in (self._binding.result_file, self._binding.notes_file):
            with suppress(OSError):
                file.unlink()
        return claim.brief

    def charge(self, own: OpenTurn, turn: Turn) -> None:
        """Record what it has used so far, and keep its lease."""
        now = self._session.clock.now()
        self._slot.beat()
        report = ReportOwnMeter if self.goal.shared else ReportMeter
        self._journal.write(report(own.lease, self._meter(own, turn, now.timestamp())))
        if (own.expires_at - now).total_seconds() < LEASE_S - 60:
            own.expires_at = self.renew(own.lease).expires_at

    def hand_in(self, answer: str = "", failure: Failure | None = None, *, cut_off: bool = False) -> datetime:
        """Settle its turn, and give the moment up to which it was charged.

        `cut_off`: the agent stopped some time ago, and the owner may have been at work since.
        """
        from goalkeeper.runner.notifying import notify_owner
        from goalkeeper.runner.results import parsing
        from goalkeeper.runner.settle import Submission

        own, charged_until = self._binding.turn, self._session.clock.now()
        if own and self.running:
            self._journal.write(RenewLease(own.lease))
        if own and not cut_off and own.expires_at > self._session.clock.now():
            self._slot.beat()  # a revision may have ended its lease while the agent was at work

        def submission(own: OpenTurn, turn: Turn, after: Checkpoint) -> Submission:
            nonlocal charged_until
            meter = self._meter(own, turn, self._slot.last_beat() if cut_off else self._session.clock.now().timestamp())
            charged_until = self._session.clock.now()
            self._take_notes(own)
            result = parsing.written_result(self._binding.result_file, answer, reader=False)
            return Submission(after, meter, failure, result, clip(answer, parsing.TEXT_BYTES).encode(errors="replace"))

        if not self.goal.shared:
            self._settle(submission, cut_off=cut_off)
        elif own and (turn := self.running):  # all that has changed in this clone is handed in, whoever changed it
            from goalkeeper.team import claims

            claims.hand_in(self._session, self._ref, own.lease, submission(own, turn, turn.attempt.before))
        self._binding.turn = None
        self._slot.write(self._binding)
        notify_owner(self._journal, self._session.home)
        return charged_until

    def _settle(self, submission: "Callable[[OpenTurn, Turn, Checkpoint], Submission]", *, cut_off: bool) -> None:
        from goalkeeper.api.handing_in import deliver
        from goalkeeper.runner.attached.abandoned import agents_part, settle_abandoned
        from goalkeeper.runner.recovery import take_workspace
        from goalkeeper.runner.refresh import bring_up_to_date

        with take_workspace(self._session, self._ref, "the checking of", patience_s=PATIENCE_S) as trunk:
            settle_abandoned(trunk, self._binding.session)
            if (own := self._binding.turn) and (turn := self.running):
                now = trunk.checkpoints.take()
                after = agents_part(trunk, self._binding, turn, now) if cut_off else now
                deliver(trunk, own.lease, submission(own, turn, after))
            else:
                bring_up_to_date(trunk)

    def owner_has_edited(self, turn: Turn) -> bool:
        """Since the session's last hook."""
        from goalkeeper.runner.attached.abandoned import agents_part
        from goalkeeper.runner.recovery import take_workspace

        if self.goal.shared:
            return False
        with take_workspace(self._session, self._ref, "a look at", patience_s=PATIENCE_S) as trunk:
            now = trunk.checkpoints.take()
            return agents_part(trunk, self._binding, turn, now) != now

    def _meter(self, own: OpenTurn, turn: Turn, until_s: float) -> Meter:
        """It never falls, even if the host's records are deleted."""
        seconds = turn.attempt.awake_s(until_s, self._session.clock.asleep_s())
        read = meter_of(self._binding, own, self._session.home, self._session.env, seconds)
        return read if read.usage.tokens >= turn.meter.usage.tokens else replace(turn.meter, seconds=read.seconds)

    def _take_notes(self, own: OpenTurn) -> None:
        from goalkeeper.runner.results.notes import notes_in

        if notes := notes_in(self._binding.notes_file, Redactor(self._session.env)):
            with suppress(Refused):
                self._journal.write_as(self._agent, NoteProgress(own.lease, notes))
