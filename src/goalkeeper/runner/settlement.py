"""The six phases after a host has ended. Each is journalled, so they go on from the last one recorded."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.acceptance import roster
from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.turns.settlement import (
    AcknowledgeTurn,
    ApplySchedule,
    RecordResult,
    RecordValidation,
    SpendSlot,
)
from goalkeeper.kernel.turns.state import Conflict, Ending, Phase, Turn, Validation
from goalkeeper.kernel.turns.writeback import WriteBack
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.runner import changes, ignored, opinions, results, submissions, summaries
from goalkeeper.runner.drift.footprint import footprint
from goalkeeper.runner.job import Job
from goalkeeper.runner.judged import Judged
from goalkeeper.runner.thinning import thin_out
from goalkeeper.workspace.landing import land_files

if TYPE_CHECKING:
    from goalkeeper.verify.check import Runs

PATCH_BYTES = 1_000_000


def settle(job: Job, until: Phase | None = None) -> None:
    while (turn := job.journal.held) and turn.ending and turn.phase not in (None, until):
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
            return partial(_typed_result(job, turn, ending), conflict=_land(job, turn, ending))
        case "typed_result":
            return partial(RecordValidation, validation=_validation(job, turn, ending))
        case "validation" if turn.validation:
            _keep(job, turn, ending.after, turn.validation.kept)
            return WriteBack
        case "writeback" if turn.validation:
            thin_out(job, turn.attempt.before.tree, turn.validation.kept.tree)
            return SpendSlot
        case "quota_spend":
            return ApplySchedule
        case _:
            return partial(AcknowledgeTurn, distortions=summaries.distortions_in(job, turn))


def _land(job: Job, turn: Turn, ending: Ending) -> Conflict | None:
    """Work in place reaches the checkout before it is judged, so that stopping the checks holds nothing back."""
    if turn.reads_only or (began := turn.attempt.began) is None:
        return None
    from goalkeeper.runner import in_place  # work that is handed in has no need of it

    conflicts = set(ending.conflicts).union(in_place.land(job, began, ending.after) if job.site.tree is None else ())
    if not conflicts:
        return None
    changes = job.checkpoints.changes(began.tree, ending.after.tree)
    wanted = job.checkpoints.edit(began.tree, {path: entry for path, entry in changes.items() if path in conflicts})
    return Conflict(turn.number, tuple(sorted(conflicts)), _patch(job, began.tree, wanted))


def _keep(job: Job, turn: Turn, after: Checkpoint, kept: Checkpoint) -> None:
    """Take out of the files what the validation undid."""
    tree = job.turn_site.tree
    if job.site.tree is None and not (tree and turn.reads_only):
        land_files(job.checkpoints, after.tree, kept.tree)
    if tree and tree.exists():
        tree.move(kept)


def _typed_result(job: Job, turn: Turn, ending: Ending) -> Callable[..., Command]:
    if ending.result is None:
        silent = turn.reads_only and ending.failure is None
        return partial(RecordResult, complaint="It gave no answer." if silent else None)
    text = job.store.get_text(ending.result)
    try:
        if turn.reads_only and turn.kind not in ("plan", "draft"):
            return partial(RecordResult, opinion=opinions.parse(job, turn, text, cut=ending.result_cut))
        return partial(RecordResult, result=results.parse(text, cut=ending.result_cut))
    except results.Malformed as malformed:
        return partial(RecordResult, complaint=str(malformed))


def _validation(job: Job, turn: Turn, ending: Ending) -> Validation:
    if turn.kind == "draft":
        from goalkeeper.runner import drafting  # what runs checks is slow to import

        return drafting.validate(job, turn, ending)
    return (_undo_writes if turn.reads_only else _validate)(job, turn, ending)


def _undo_writes(job: Job, turn: Turn, ending: Ending) -> Validation:
    """Only without the wall can a reader have written. What it wrote is kept as a patch."""
    before = turn.attempt.before
    return Validation(before, essence="", proposal=submissions.proposed_edit(job, turn, before.tree, ending.after.tree))


def _validate(job: Job, turn: Turn, ending: Ending) -> Validation:
    """Judge the recorded tree, not the live one, which the owner may have changed since."""
    if not job.turn_site.is_there():
        job.prepare_tree(ending.after)
    goal, checkpoints, began = job.goal, job.checkpoints, time.monotonic()
    work = goal.lanes[job.lane]
    before, after = work.checkpoint.tree, ending.after.tree
    if goal.spec.plan and goal.spec.plan.files:
        from goalkeeper.runner.ticking import less_agents_ticks  # the Markdown parser is slow to import

        after = less_agents_ticks(job, goal.spec.plan, before, after)
    drafted = _beside_drafts(job, turn, before, after)
    if drafted.update:
        goal = replace(goal, drafts=goal.drafts | {drafted.update.draft.todo: drafted.update.draft})
    offered = checkpoints.edit(drafted.tree, drafted.revealed)
    kept, verdicts = _judged(job, goal, before, _with_scripts_as_they_were(job, before, offered))
    own = checkpoints.edit(kept, dict.fromkeys(drafted.revealed))
    self_checks, unfit_checks = submissions.self_checks(job, turn, kept)
    sources = submissions.sources_of(job, kept, (*verdicts, *(each.verdict for each in self_checks)))
    references, dangling = submissions.resolved(job, turn.result.evidence_refs if turn.result else (), sources)
    return Validation(
        kept=replace(ending.after, tree=kept),
        essence=changes.essence(checkpoints, goal.spec, work.start.tree, kept),
        verdicts=verdicts,
        strays=changes.strays(checkpoints, work, own, [goal.spec.scope, goal.root_of(turn.todo).scope]),
        proposal=submissions.proposed_edit(job, turn, kept, offered),
        self_checks=self_checks,
        unfit_checks=(*unfit_checks, *drafted.complaints),
        draft=drafted.update,
        references=references,
        dangling=dangling,
        footprint=footprint(job, before, own),
        ignored=ignored.changed(job.turn_site.root, goal.work.lent_digests),
        wiped=changes.wiped(checkpoints, work, kept),
        seconds=round(time.monotonic() - began, 3),
        patch=_patch(job, turn.attempt.before.tree, kept) if goal.shared else None,
    )


def _beside_drafts(job: Job, turn: Turn, before: str, after: str) -> Judged:
    if not any(each.is_open for each in job.goal.live_drafts):
        return Judged(after)
    from goalkeeper.runner import drafted_work

    return drafted_work.judge(job, turn, before, after)


def _with_scripts_as_they_were(job: Job, before: str, after: str) -> str:
    """What runs outside the wall is never the agent's to change."""
    tampered = job.pinning.tampering(job.goal.scripts.values(), after) if job.goal.scripts else {}
    changed = job.checkpoints.objects.changes(before, after) if tampered else {}
    return job.checkpoints.edit(after, {path: old for path, (old, _) in changed.items() if path in tampered})


def _judged(job: Job, goal: Goal, before: str, tree: str) -> tuple[str, tuple[Verdict, ...]]:
    """The tree that is kept, with its verdicts. An edit that lets a proof pass is undone unless it has a reason."""
    work = goal.lanes[job.lane]
    runs: Runs = {}
    verdicts, kept = job.judge_all(goal, work, tree, roster.after_turn, runs), tree
    for verdict in (verdict for verdict in verdicts if verdict.unexplained):
        pins = job.pinning.load(goal.checks[verdict.check].pins)
        kept = job.pinning.put_back(pins, verdict.unexplained, before, kept)
    return kept, verdicts if kept == tree else job.judge_all(goal, work, kept, roster.after_turn, runs)


def _patch(job: Job, before: str, after: str) -> str:
    return job.store.put_text(job.site.redact(job.checkpoints.diff(before, after, limit_bytes=PATCH_BYTES)))
