"""How every turn ends: its submission is recorded, and then it goes through the six phases that remain.

Each phase is journalled, so after a kill they go on from the last one recorded.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from goalkeeper.errors import Tolerating
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.turns.attempts import EndAttempt, TakeUpLapsedTurn, turn_held_with
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.settlement import (
    AcknowledgeTurn,
    ApplySchedule,
    RecordResult,
    RecordValidation,
    SpendSlot,
)
from goalkeeper.kernel.turns.state import Conflict, Ending, Meter, Phase, Turn
from goalkeeper.kernel.turns.writeback import WriteBack
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.runner.files.thinning import thin_out
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.results import opinions, parsing, summaries
from goalkeeper.runner.validation import stored_patch, validate
from goalkeeper.store.records import Key
from goalkeeper.store.redact import Redactor
from goalkeeper.store.store import Store
from goalkeeper.workspace import disk
from goalkeeper.workspace.landing import land_files


class Submission(NamedTuple):
    """What an attempt leaves behind, whoever executed it."""

    after: Checkpoint
    meter: Meter = Meter()
    failure: Failure | None = None
    result: bytes | None = None  # as the agent wrote it, up to one byte past the limit
    log: bytes = b""
    conflicts: tuple[str, ...] = ()  # files whose change is not in `after`
    drafted: str | None = None  # the tree that a drafter left in its own copy
    scratch: Path | None = None  # the attempt's folder, which goes once all this is on record

    def stored(self, store: Store, redact: Redactor) -> Ending:
        def blob(content: bytes) -> BlobId:
            return store.put_text(redact(content.decode(errors="replace")))

        result, cut = self.result, len(self.result or b"") > parsing.LIMIT_BYTES
        return Ending(
            after=self.after,
            log=blob(self.log),
            failure=self.failure and replace(self.failure, detail=redact(self.failure.detail)),
            result=blob(result[: parsing.TEXT_BYTES] if cut else result) if result else None,
            result_cut=cut,
            drafted=self.drafted,
            conflicts=self.conflicts,
        )


def submit(
    lane: HeldLane,
    submission: Submission,
    *,
    lease: str | None = None,
    lapsed: Turn | None = None,
    key: Key | None = None,
) -> None:
    """End an attempt in the log: the journal's own, the one that another's `lease` holds, or one that has `lapsed`.

    Afterwards the journal holds its turn, unless the attempt was cut off before any work and waits for another try.
    """
    journal, meter = lane.journal, submission.meter
    ending = submission.stored(lane.store, lane.redact)
    if lapsed:
        journal.lease(partial(TakeUpLapsedTurn, turn=lapsed.number, unpaid=meter, ending=ending))
    elif lease:
        journal.write(EndAttempt(lease, meter, ending), key)
        if turn := turn_held_with(lane.goal, lease):
            journal.adopt(turn.number)
    else:
        number = journal.turn.number
        journal.write_leased(partial(EndAttempt, meter=meter, ending=ending))
        if lane.goal.shared:
            lane.store.show_log(journal.ref, number, None)
    if submission.scratch:
        disk.destroy(str(submission.scratch))


def settle(lane: HeldLane, until: Phase | None = None) -> None:
    while (turn := lane.journal.held) and turn.ending and turn.phase not in (None, until):
        lane.follow_revision()
        with Tolerating("stale_evidence"):  # the goal was revised while the checks ran, so they run again
            lane.journal.write_leased(_next_phase(lane, turn, turn.ending))


def _next_phase(lane: HeldLane, turn: Turn, ending: Ending) -> Callable[[str], Command]:
    """Do the next phase's work, and give the command that records it."""
    match turn.phase:  # the last one recorded
        case "host_execute":
            return partial(_typed_result(lane, turn, ending), conflict=_land(lane, turn, ending))
        case "typed_result":
            return partial(RecordValidation, validation=validate(lane, turn, ending))
        case "validation" if turn.validation:
            _keep(lane, turn, ending.after, turn.validation.kept)
            return WriteBack
        case "writeback" if turn.validation:
            thin_out(lane, turn.attempt.before.tree, turn.validation.kept.tree)
            return SpendSlot
        case "quota_spend":
            return ApplySchedule
        case _:
            return partial(AcknowledgeTurn, distortions=summaries.distortions_in(lane, turn))


def _land(lane: HeldLane, turn: Turn, ending: Ending) -> Conflict | None:
    """Work in place reaches the checkout before it is judged, so that stopping the checks holds nothing back."""
    if turn.reads_only or (began := turn.attempt.began) is None:
        return None
    from goalkeeper.runner.files import in_place  # work that is handed in has no need of it

    conflicts = set(ending.conflicts).union(
        in_place.land(lane, began, ending.after) if lane.workspace.tree is None else ()
    )
    if not conflicts:
        return None
    changes = lane.checkpoints.changes(began.tree, ending.after.tree)
    wanted = lane.checkpoints.edit(began.tree, {path: entry for path, entry in changes.items() if path in conflicts})
    return Conflict(turn.number, tuple(sorted(conflicts)), stored_patch(lane, began.tree, wanted))


def _keep(lane: HeldLane, turn: Turn, after: Checkpoint, kept: Checkpoint) -> None:
    """Take out of the files what the validation undid."""
    tree = lane.turn_workspace.tree
    if lane.workspace.tree is None and not (tree and turn.reads_only):
        land_files(lane.checkpoints, after.tree, kept.tree)
    if tree and tree.exists():
        tree.move(kept)


def _typed_result(lane: HeldLane, turn: Turn, ending: Ending) -> Callable[..., Command]:
    if ending.result is None:
        silent = turn.reads_only and ending.failure is None
        return partial(RecordResult, complaint="It gave no answer." if silent else None)
    text = lane.store.get_text(ending.result)
    try:
        if turn.reads_only and turn.kind not in ("plan", "draft"):
            return partial(RecordResult, opinion=opinions.parse(lane, turn, text, cut=ending.result_cut))
        return partial(RecordResult, result=parsing.parse(text, cut=ending.result_cut))
    except parsing.Malformed as malformed:
        return partial(RecordResult, complaint=str(malformed))
