"""The six phases after a host has ended. Each is journalled, so they go on from the last one recorded."""

import time
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel import roster
from goalkeeper.kernel.commands.base import Command
from goalkeeper.kernel.commands.settlement import (
    AcknowledgeTurn,
    ApplySchedule,
    RecordResult,
    RecordValidation,
    SpendSlot,
)
from goalkeeper.kernel.commands.writeback import WriteBack
from goalkeeper.kernel.turn import Ending, Turn, Validation
from goalkeeper.runner import changes, ignored, opinions, results, submissions, summaries
from goalkeeper.runner.drift.footprint import footprint
from goalkeeper.runner.job import Job
from goalkeeper.workspace.checkpoints import Entry, File

PATCH_BYTES = 1_000_000


def settle(job: Job) -> None:
    while (turn := job.journal.held) and turn.ending and turn.phase:
        job.follow_revision()
        try:
            job.journal.write_leased(_next_phase(job, turn, turn.ending))
        except Refused as refusal:
            if refusal.code != "stale_evidence":  # the goal was revised while the checks ran, so they run again
                raise


def _next_phase(job: Job, turn: Turn, ending: Ending) -> Callable[[str], Command]:
    """Do the next phase's work, and give the command that records it."""
    match turn.phase:
        case "host_execute":
            return _typed_result(job, turn, ending)
        case "typed_result":
            return partial(
                RecordValidation, validation=(_undo_writes if turn.reads_only else _validate)(job, turn, ending)
            )
        case "validation" if turn.validation:
            job.checkpoints.apply(ending.after.tree, turn.validation.kept.tree)
            return WriteBack
        case "writeback":
            return SpendSlot
        case "quota_spend":
            return ApplySchedule
        case _:
            return partial(AcknowledgeTurn, distortions=summaries.distortions_in(job, turn))


def _typed_result(job: Job, turn: Turn, ending: Ending) -> Callable[[str], Command]:
    if ending.result is None:
        silent = turn.reads_only and ending.failure is None
        return partial(RecordResult, complaint="It gave no answer." if silent else None)
    text = job.store.get_text(ending.result)
    try:
        if turn.reads_only and turn.kind != "plan":
            return partial(RecordResult, opinion=opinions.parse(job, turn, text, cut=ending.result_cut))
        return partial(RecordResult, result=results.parse(text, cut=ending.result_cut))
    except results.Malformed as malformed:
        return partial(RecordResult, complaint=str(malformed))


def _undo_writes(job: Job, turn: Turn, ending: Ending) -> Validation:
    """Only without the wall can a reader have written. What it wrote is kept as a patch."""
    before = turn.attempt.before
    return Validation(before, essence="", proposal=submissions.proposed_edit(job, turn, before.tree, ending.after.tree))


def _validate(job: Job, turn: Turn, ending: Ending) -> Validation:
    """Judge the recorded tree, not the live one, which the owner may have changed since."""
    goal, checkpoints, began = job.goal, job.checkpoints, time.monotonic()
    work = goal.lanes[job.lane]
    before, after = work.checkpoint.tree, ending.after.tree
    if goal.spec.plan and goal.spec.plan.files:
        from goalkeeper.runner.ticking import less_agents_ticks  # the Markdown parser is slow to import

        after = less_agents_ticks(job, goal.spec.plan, before, after)
    kept = _less_edits_to_pins(job, before, after) if goal.checks or goal.scripts else after
    verdicts = job.judge_all(goal, work, kept, roster.after_turn)
    self_checks, unfit_checks = submissions.self_checks(job, turn, kept)
    sources = submissions.sources_of(job, kept, (*verdicts, *(each.verdict for each in self_checks)))
    references, dangling = submissions.resolved(job, turn.result.evidence_refs if turn.result else (), sources)
    return Validation(
        kept=replace(ending.after, tree=kept),
        essence=changes.essence(checkpoints, goal.spec, work.start.tree, kept),
        verdicts=verdicts,
        strays=changes.strays(checkpoints, work, kept, [goal.spec.scope, goal.root_of(turn.todo).scope]),
        proposal=submissions.proposed_edit(job, turn, kept, after),
        self_checks=self_checks,
        unfit_checks=unfit_checks,
        references=references,
        dangling=dangling,
        footprint=footprint(job, before, kept),
        ignored=ignored.changed(job.site.root, goal.work.lent_digests),
        wiped=changes.wiped(checkpoints, work, kept),
        seconds=round(time.monotonic() - began, 3),
        patch=_patch(job, turn.attempt.before.tree, kept) if goal.shared else None,
    )


def _less_edits_to_pins(job: Job, before: str, after: str) -> str:
    goal, checkpoints = job.goal, job.checkpoints
    undo: dict[str, File | Entry | None] = {**job.pinning.review(goal, before, after).undo}
    if tampered := job.pinning.tampering(goal.scripts.values(), after):
        undo |= {path: old for path, (old, _) in checkpoints.objects.changes(before, after).items() if path in tampered}
    return checkpoints.edit(after, undo)


def _patch(job: Job, before: str, after: str) -> str:
    return job.store.put_text(job.site.redact(job.checkpoints.diff(before, after, limit_bytes=PATCH_BYTES)))
