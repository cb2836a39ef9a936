"""A custom runner's work is handed in: the workspace as it is now, judged as any other turn's."""

import msgspec

from goalkeeper.api.holding import job
from goalkeeper.errors import BadInput
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.turns.attempts import EndAttempt, RenewLease, turn_held_with
from goalkeeper.kernel.turns.result import Result
from goalkeeper.kernel.turns.state import Ending, Meter
from goalkeeper.runner import results, upkeep
from goalkeeper.runner.job import Job
from goalkeeper.runner.notifying import notify_owner
from goalkeeper.runner.session import Session
from goalkeeper.runner.settlement import settle
from goalkeeper.store import codec
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.store.redact import Redactor

PATIENCE_S = 3600  # for the workspace, while other runners' work is being checked


def hand_in(session: Session, ref: GoalRef, lease: str, result: Result, usage: Usage, key: Key) -> None:
    journal, store, written = session.journal(ref), session.store, _as_text(result)
    with store.rows.transaction(lock=ref):
        if not store.recall(ref.project, key):
            journal.write(RenewLease(lease, PATIENCE_S))  # the wait for the workspace must not cost it the lease
    if journal.goal.shared:
        from goalkeeper.team import claims

        told = store.put_text(Redactor(session.env)(written))
        ending = Ending(journal.goal.work.checkpoint, store.put(b""), result=told)
        claims.hand_in(session, ref, lease, _meter(session, journal.goal, lease, usage), ending, key)
        return
    with job(session, ref, "the checking of", patience_s=PATIENCE_S) as trunk:
        if store.recall(ref.project, key):
            return  # it was sent before, and taking the workspace has finished whatever was left of it
        ending = Ending(trunk.site.take(), store.put(b""), result=store.put_text(trunk.site.redact(written)))
        deliver(trunk, lease, _meter(session, trunk.goal, lease, usage), ending, key)
    notify_owner(journal, session.home)


def deliver(trunk: Job, lease: str, meter: Meter, ending: Ending, key: Key | None = None) -> None:
    """End the attempt that this lease holds, and take its turn through the phases."""
    turn = turn_held_with(trunk.goal, lease)
    trunk.journal.write(EndAttempt(lease, meter, ending), key)
    if turn and turn_held_with(trunk.goal, lease):  # one that was cut off before any work waits for another try
        trunk.journal.adopt(turn.number)
        settle(trunk)
    upkeep.bring_up_to_date(trunk)


def _meter(session: Session, goal: Goal, lease: str, usage: Usage) -> Meter:
    turn = turn_held_with(goal, lease)
    clock = session.clock
    return Meter(None, usage, turn.attempt.awake_s(clock.now().timestamp(), clock.asleep_s()) if turn else 0)


def _as_text(result: Result) -> str:
    """A caller can mend a bad result and send it again, so it is refused here and not counted as none."""
    text = codec.encode(msgspec.to_builtins(result))
    try:
        results.parse(text, cut=len(text.encode()) > results.LIMIT_BYTES)
    except results.Malformed as malformed:
        raise BadInput(
            "bad_result", str(malformed).replace("counted as none", "is refused"), "Nothing was written."
        ) from None
    return text
