"""A custom runner or an attached session hands in its work: the workspace as it is now, judged as any turn's."""

import msgspec

from goalkeeper.errors import BadInput
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.turns.attempts import RenewLease, turn_held_with
from goalkeeper.kernel.turns.result import Result
from goalkeeper.kernel.turns.state import Meter
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.runner import refresh
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.notifying import notify_owner
from goalkeeper.runner.recovery import take_workspace
from goalkeeper.runner.results import parsing
from goalkeeper.runner.session import Session
from goalkeeper.runner.settle import Submission, settle, submit
from goalkeeper.store import codec
from goalkeeper.store.records import GoalRef, Key

PATIENCE_S = 3600  # for the workspace, while other runners' work is being checked


def hand_in(session: Session, ref: GoalRef, lease: str, result: Result, usage: Usage, key: Key) -> None:
    journal, store, written = session.journal(ref), session.store, _encoded(result)
    with store.rows.transaction(lock=ref):
        if not store.recall(ref.project, key):
            journal.write(RenewLease(lease, PATIENCE_S))  # the wait for the workspace must not cost it the lease

    def submission(after: Checkpoint) -> Submission:
        turn, clock = turn_held_with(journal.goal, lease), session.clock
        seconds = turn.attempt.awake_s(clock.now().timestamp(), clock.asleep_s()) if turn else 0
        return Submission(after, Meter(None, usage, seconds), result=written)

    if journal.goal.shared:
        from goalkeeper.team import claims

        claims.hand_in(session, ref, lease, submission(journal.goal.work.checkpoint), key)
        return
    with store.recent_reads(), take_workspace(session, ref, "the checking of", patience_s=PATIENCE_S) as trunk:
        if store.recall(ref.project, key):
            return  # it was sent before, and taking the workspace has finished whatever was left of it
        deliver(trunk, lease, submission(trunk.workspace.take()), key)
    notify_owner(journal, session.home)


def deliver(trunk: HeldLane, lease: str, submission: Submission, key: Key | None = None) -> None:
    submit(trunk, submission, lease=lease, key=key)
    settle(trunk)
    refresh.bring_up_to_date(trunk)


def _encoded(result: Result) -> bytes:
    """A caller can mend a bad result and send it again, so it is refused here and not counted as none."""
    text = codec.encode(msgspec.to_builtins(result))
    try:
        parsing.parse(text, cut=len(text.encode()) > parsing.LIMIT_BYTES)
    except parsing.Malformed as malformed:
        problem = str(malformed).replace("counted as none", "is refused")
        raise BadInput("bad_result", problem, "Nothing was written.") from None
    return text.encode()
