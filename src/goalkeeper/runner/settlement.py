"""The six phases after a host has ended. Each is journalled, so they go on from the last one recorded."""

import time
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from goalkeeper.kernel import roster
from goalkeeper.kernel.commands.base import Command
from goalkeeper.kernel.commands.settlement import (
    AcknowledgeTurn,
    ApplySchedule,
    RecordResult,
    RecordValidation,
    SpendSlot,
    WriteBack,
)
from goalkeeper.kernel.evidence import SAMPLE_SIZE
from goalkeeper.kernel.turn import Ending, Proposal, Turn, Validation
from goalkeeper.runner import changes, results
from goalkeeper.runner.job import Job
from goalkeeper.workspace.checkpoints import Entry, File


def settle(job: Job) -> None:
    while (turn := job.journal.held) and turn.ending and turn.phase:
        job.journal.write_leased(_next_phase(job, turn, turn.ending))


def _next_phase(job: Job, turn: Turn, ending: Ending) -> Callable[[str], Command]:
    """Do the next phase's work, and give the command that records it."""
    match turn.phase:
        case "host_execute":
            return _typed_result(job, ending)
        case "typed_result":
            return partial(RecordValidation, validation=_validate(job, turn, ending))
        case "validation" if turn.validation:
            job.checkpoints.apply(ending.after.tree, turn.validation.kept.tree)
            return WriteBack
        case "writeback":
            return SpendSlot
        case "quota_spend":
            return ApplySchedule
        case _:
            return AcknowledgeTurn


def _typed_result(job: Job, ending: Ending) -> Callable[[str], Command]:
    if ending.result is None:
        return RecordResult
    try:
        return partial(RecordResult, result=results.parse(job.store.get_text(ending.result), cut=ending.result_cut))
    except results.Malformed as malformed:
        return partial(RecordResult, complaint=str(malformed))


def _validate(job: Job, turn: Turn, ending: Ending) -> Validation:
    """Judge the recorded tree, not the live one, which the owner may have changed since."""
    goal, checkpoints, began = job.goal, job.checkpoints, time.monotonic()
    work, pinning = job.work, job.acceptance.pinning
    before, after = work.checkpoint.tree, ending.after.tree
    undo: dict[str, File | Entry | None] = {**pinning.review(goal, before, after).undo}
    if tampered := pinning.tampering(goal.scripts.values(), after):
        undo |= {path: old for path, (old, _) in checkpoints.objects.changes(before, after).items() if path in tampered}
    kept = checkpoints.edit(after, undo)
    proposal = None
    if kept != after:
        patch = job.store.put_text(job.site.redact(checkpoints.diff(kept, after)))
        proposal = Proposal(turn.number, tuple(sorted(undo))[:SAMPLE_SIZE], patch)
    return Validation(
        kept=replace(ending.after, tree=kept),
        essence=changes.essence(checkpoints, goal.spec, work.start.tree, kept),
        verdicts=job.acceptance.judge_all(goal, work, kept, roster.after_turn),
        strays=changes.strays(checkpoints, work, kept, [goal.spec.scope, goal.root_of(turn.todo).scope]),
        proposal=proposal,
        wiped=changes.wiped(checkpoints, work, kept),
        seconds=round(time.monotonic() - began, 3),
    )
