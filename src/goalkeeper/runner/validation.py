"""Judging the tree that a turn left: what of it is kept, and what the checks say of that."""

import time
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.acceptance.shortening import may_shorten
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.turns.state import Ending, Turn, Validation
from goalkeeper.runner.acceptance.beside_drafts import BesideDrafts
from goalkeeper.runner.drift.footprint import footprint
from goalkeeper.runner.files import changes, ignored
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.results import proposals

if TYPE_CHECKING:
    from goalkeeper.verify.check import Runs

PATCH_BYTES = 1_000_000


def validate(lane: HeldLane, turn: Turn, ending: Ending) -> Validation:
    if turn.kind == "draft":
        from goalkeeper.runner.acceptance import drafting  # what runs checks is slow to import

        return drafting.validate(lane, turn, ending)
    return (_undo_writes if turn.reads_only else _judge_work)(lane, turn, ending)


def _undo_writes(lane: HeldLane, turn: Turn, ending: Ending) -> Validation:
    """Takes back what a reader wrote, which it can only without the wall. That is kept as a patch."""
    before = turn.attempt.before
    return Validation(
        before, content_digest="", proposal=proposals.proposed_edit(lane, turn, before.tree, ending.after.tree)
    )


def _judge_work(lane: HeldLane, turn: Turn, ending: Ending) -> Validation:
    """Judge the recorded tree, not the live one, which the owner may have changed since."""
    if not lane.turn_workspace.is_there():
        lane.prepare_tree(ending.after)
    goal, checkpoints, began = lane.goal, lane.checkpoints, time.monotonic()
    work = goal.lanes[lane.name]
    before, after = work.checkpoint.tree, ending.after.tree
    if goal.spec.plan and goal.spec.plan.files:
        from goalkeeper.runner.files.plan_ticks import less_agents_ticks  # the Markdown parser is slow to import

        after = less_agents_ticks(lane, goal.spec.plan, before, after)
    drafted = _beside_drafts(lane, turn, before, after)
    if drafted.update:
        goal = replace(goal, drafts=goal.drafts | {drafted.update.draft.todo: drafted.update.draft})
    offered = checkpoints.edit(drafted.tree, drafted.revealed)
    kept, verdicts = _judged(lane, goal, turn, before, _with_scripts_as_they_were(lane, before, offered))
    own = checkpoints.edit(kept, dict.fromkeys(drafted.revealed))
    self_checks, unfit_checks = proposals.self_checks(lane, turn, kept)
    sources = proposals.sources_of(lane, kept, (*verdicts, *(each.verdict for each in self_checks)))
    references, dangling = proposals.resolved(lane, turn.result.evidence_refs if turn.result else (), sources)
    return Validation(
        kept=replace(ending.after, tree=kept),
        content_digest=changes.content_digest(checkpoints, goal.spec, work.start.tree, kept),
        verdicts=verdicts,
        strays=changes.strays(checkpoints, work, own, [goal.spec.scope, goal.root_of(turn.todo).scope]),
        proposal=proposals.proposed_edit(lane, turn, kept, offered),
        self_checks=self_checks,
        unfit_checks=(*unfit_checks, *drafted.complaints),
        draft=drafted.update,
        references=references,
        dangling=dangling,
        footprint=footprint(lane, before, own),
        ignored=ignored.changed(lane.turn_workspace.root, goal.work.lent_digests),
        wiped=changes.wiped(checkpoints, work, kept),
        seconds=round(time.monotonic() - began, 3),
        patch=stored_patch(lane, turn.attempt.before.tree, kept) if goal.shared else None,
    )


def _beside_drafts(lane: HeldLane, turn: Turn, before: str, after: str) -> BesideDrafts:
    if not any(each.is_open for each in lane.goal.live_drafts):
        return BesideDrafts(after)
    from goalkeeper.runner.acceptance import drafted_work

    return drafted_work.judge(lane, turn, before, after)


def _with_scripts_as_they_were(lane: HeldLane, before: str, after: str) -> str:
    """Undoes changes to the scripts that run outside the wall, which are never the agent's to make."""
    tampered = lane.pinning.tampering(lane.goal.scripts.values(), after) if lane.goal.scripts else {}
    changed = lane.checkpoints.objects.changes(before, after) if tampered else {}
    return lane.checkpoints.edit(after, {path: old for path, (old, _) in changed.items() if path in tampered})


def _judged(lane: HeldLane, goal: Goal, turn: Turn, before: str, tree: str) -> tuple[str, tuple[Verdict, ...]]:
    """The tree that is kept, with its verdicts. An edit that lets a proof pass is undone unless it has a reason."""
    runs: Runs = {}
    verdicts, kept = _verdicts(lane, goal, turn, tree, runs), tree
    for verdict in (verdict for verdict in verdicts if verdict.unexplained):
        pins = lane.pinning.load(goal.checks[verdict.check].pins)
        kept = lane.pinning.put_back(pins, verdict.unexplained, before, kept)
    return kept, verdicts if kept == tree else _verdicts(lane, goal, turn, kept, runs)


def _verdicts(lane: HeldLane, goal: Goal, turn: Turn, tree: str, runs: "Runs") -> tuple[Verdict, ...]:
    judge = partial(lane.judge_all, goal, goal.lanes[lane.name], tree, known_tests.after_turn)
    if not (goal.checks and may_shorten(goal, turn)):
        return judge(runs)
    from goalkeeper.verify.shortening import Shortcut

    shortcut = Shortcut(lane.verifier, goal, turn.todo, runs)
    verdicts = judge(runs, shorten=shortcut)
    if shortcut.stands(verdicts) or not any(verdict.shortened for verdict in verdicts):
        return verdicts
    runs.clear()  # a check may have lacked what a shortened one before it builds
    return judge(runs)


def stored_patch(lane: HeldLane, before: str, after: str) -> str:
    return lane.store.put_text(lane.redact(lane.checkpoints.diff(before, after, limit_bytes=PATCH_BYTES)))
