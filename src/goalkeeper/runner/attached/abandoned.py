"""A turn that its attached session never handed in: it was interrupted, closed or left idle."""

from msgspec.structs import replace

from goalkeeper.kernel.budget.usage import Spend, Usage
from goalkeeper.kernel.consequences import KeepTime
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.state import Meter, Turn
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.runner.attached.attachment import Binding, Slot, bindings_of
from goalkeeper.runner.files.late_changes import as_of
from goalkeeper.runner.held_lane import HeldLane


def agents_part(trunk: HeldLane, binding: Binding, turn: Turn, now: Checkpoint) -> Checkpoint:
    """The files as they were at the session's last hook. What changed later is the owner's."""
    moment = Slot(trunk.workspaces.home, binding.host, binding.session).last_beat()
    return as_of(trunk, turn.attempt.before, now, moment)


def settle_abandoned(trunk: HeldLane, session: str | None = None) -> None:
    """Settles the lapsed turns of attached sessions, so that the owner's later edits are not taken for theirs.

    `session` is the one that is handing in now, if any.
    """
    for binding in bindings_of(trunk.workspaces.home, *trunk.journal.ref):
        if (own := binding.turn) is None:
            continue
        if binding.session != session and own.expires_at > trunk.journal.clock.now():
            continue  # a revision may have ended its lease, and its agent works on until its next hook
        trunk.journal.write(KeepTime())
        goal, turn = trunk.goal, trunk.goal.turns.get(own.number)
        if turn and turn.released and turn.attempt.start == own.start and not (goal.finished or goal.held_turns()):
            from goalkeeper.runner.attached.usage import meter_of  # most calls find nothing to settle
            from goalkeeper.runner.settle import Submission, settle, submit

            after = agents_part(trunk, binding, turn, trunk.checkpoints.take())
            unpaid = _beyond(meter_of(binding, own, trunk.workspaces.home, trunk.workspaces.env, 0), turn.meter)
            submit(trunk, Submission(after, unpaid, Failure("interrupted", turn.released.detail)), lapsed=turn)
            settle(trunk)


def _beyond(read: Meter, paid: Meter) -> Meter:
    from goalkeeper.hosts.metering import SpendTotals

    earlier = {(spend.model, spend.agent): spend for spend in paid.spends}

    def rest(spend: Spend) -> Spend:
        before = earlier.get((spend.model, spend.agent), Spend(Usage()))
        return replace(spend, usage=spend.usage - before.usage, dollars=spend.dollars + before.dollars * -1)

    tally = SpendTotals(
        each for each in map(rest, read.spends) if min(each.usage.counts) >= 0 and any(each.usage.counts)
    )
    return Meter(usage=tally.usage, spends=tally.spends)
