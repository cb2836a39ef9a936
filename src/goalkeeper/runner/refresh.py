"""Between turns: taking in what the owner changed, and acting on what the evidence then says."""

import shlex
from collections.abc import Mapping

from msgspec.structs import replace

from goalkeeper.errors import NeedsOwner, Refused
from goalkeeper.kernel.acceptance import roster
from goalkeeper.kernel.acceptance.approval import ConfirmRestored
from goalkeeper.kernel.acceptance.standing import standings
from goalkeeper.kernel.lifecycle.completion import Conclude, to_ask, work_is_done
from goalkeeper.kernel.should_run import rollback_due
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.commands import ObserveBranch, RecordOwnerEdit, RecordVerdicts, Repin
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.runner.files import changes
from goalkeeper.runner.files.rewind import roll_back
from goalkeeper.runner.job import Job
from goalkeeper.store.records import Key
from goalkeeper.workspace.checkpoints import Entry
from goalkeeper.workspace.git.merge import replay
from goalkeeper.workspace.git.repository import Repository

RECHECKS = 3  # a file that never stops changing must not stop the goal


def bring_up_to_date(job: Job) -> None:
    """Afterwards the goal is complete, waits for something, or has a todo and fresh verdicts for the next prompt."""
    if job.goal.lifecycle != "open" or job.goal.is_unjudged(job.lane) or not _refresh(job):
        return
    if cause := rollback_due(job.goal, job.lane):
        roll_back(job, job.work.best_turn, cause)
        _refresh(job)
    if job.lane == TRUNK:
        job.journal.write(_conclusion(job) if work_is_done(job.goal) else Conclude())
        if (asking := to_ask(job.goal)) and all(
            gate.asking != asking or not gate.unanswered for gate in job.goal.gates.values()
        ):
            from goalkeeper.runner.acceptance import question as question  # most turns end with nothing to ask

            question.ask(job, asking)


def take_in_owner_edits(job: Job, *, pinning_follows: bool = False, by_goalkeeper: bool = False) -> bool:
    """False if the workspace is on another branch, and the owner has yet to allow that."""
    now, tree = job.site.take(), job.site.tree
    if tree is None:
        job.journal.write(ObserveBranch(now.branch))
        if (gate := job.goal.gate_of("branch")) and gate.unanswered:
            return False
    elif job.lane == TRUNK and now.head and now.tree != job.work.checkpoint.tree:
        # Only what is committed reaches the branch, and the tree does not last.
        commit = tree.commit(now.head, job.work.checkpoint.tree, now.tree, "Keep what changed between turns")
        tree.move(now := Checkpoint(now.tree, commit))
    elif now != job.work.checkpoint:
        tree.move(now)
    if now != job.work.checkpoint:
        edit = _owner_edit(job, now)
        if by_goalkeeper:
            edit = replace(edit, replaced={}, by_goalkeeper=True)
        job.journal.write(replace(edit, protected=(), altered=()) if pinning_follows or by_goalkeeper else edit)
    return True


def require_owner_edits_in(job: Job) -> None:
    if not take_in_owner_edits(job):
        gate = job.goal.gate_of("branch")
        hint = f"Switch back, or run `goalkeeper gate approve {gate and gate.id}`."
        raise NeedsOwner("branch_changed", "The workspace is no longer on the goal's branch.", hint)


def require_on_its_branch(job: Job) -> None:
    """A finished goal has no gate to ask with."""
    repository, branch = Repository.at(job.site.root), job.work.checkpoint.branch
    is_elsewhere = repository and branch and repository.branch() != branch and repository.tip(branch)
    if job.goal.finished and job.site.tree is None and branch and is_elsewhere:
        hint = f"Switch back with `git switch {shlex.quote(branch)}`, and try again."
        raise NeedsOwner("branch_changed", f"The goal's work is on {branch}, and your checkout is not.", hint)


def run_checks(job: Job, key: Key | None = None) -> None:
    goal = job.goal
    work = goal.lanes[job.lane]
    if job.turn_site.tree and not goal.is_unjudged(job.lane):
        job.prepare_tree(work.checkpoint)
    update = roster.after_rollback if work.recheck in ("rollback", "landing") else roster.after_owner
    verdicts = job.judge_all(goal, work, work.checkpoint.tree, update)
    try:
        job.journal.write(RecordVerdicts(job.lane, verdicts), key)
    except Refused as refusal:
        if refusal.code != "stale_evidence":
            raise
        run_checks(job, key)  # the goal was revised while they ran


def pin_again(job: Job, key: Key | None = None) -> None:
    job.journal.write_as_owner(_new_pins(job, {}), key)


def _conclusion(job: Job) -> Conclude:
    goal, remarks = job.goal, tuple(job.pinning.remarks(job.goal))
    is_closing = goal.checks and to_ask(goal) is None and all(standings(goal).values())
    if not (goal.branch and is_closing) or goal.shared or goal.spec.capability or goal.period:
        return Conclude(remarks)
    from goalkeeper.runner.files import branch

    if (gate := goal.gate_of("untracked")) and gate.state == "approved":
        branch.include(job, gate.paths)
        take_in_owner_edits(job, by_goalkeeper=True)
    return Conclude(remarks, branch.needed_untracked(job))


def _new_pins(job: Job, approved: Mapping[str, Entry | None], edit: str | None = None) -> Repin:
    from goalkeeper.verify import baseline

    goal = job.goal
    checks = {spec.id: baseline.repin(job.acceptance, goal, spec, approved) for spec in goal.spec.checks}
    if edit:  # the owner was shown files, and not what may have become of the toolchain
        checks = {name: replace(check, toolchain=goal.checks[name].toolchain) for name, check in checks.items()}
    scripts = job.pinning.pin_scripts(goal.scripts, goal.work.checkpoint.tree)
    return Repin(checks, scripts, edit)


def _bring_in_pinned_files(job: Job) -> None:
    if incoming := job.goal.revision.incoming:
        tree = job.work.checkpoint.tree
        job.checkpoints.apply(tree, replay(job.checkpoints.objects, tree, [incoming])[0])


def _carry_out_approvals(job: Job) -> None:
    while gate := next((gate for gate in job.goal.gates.values() if gate.awaits_carrying_out), None):
        from goalkeeper.runner.acceptance import approvals

        if gate.direction:
            approvals.change_direction(job, gate, gate.direction)
        elif gate.kind == "acceptance":
            _change_files(job, approvals.without_amendments(job))
            job.journal.write(ConfirmRestored(gate.id))
        elif gate.kind == "check":
            approvals.adopt_check(job, gate)
        else:
            approved = approvals.apply_edit(job, gate)
            take_in_owner_edits(job, pinning_follows=True)
            job.journal.write_as_owner(_new_pins(job, approved, gate.id))


def _lay_drafts(job: Job) -> None:
    from goalkeeper.runner.acceptance.drafted_work import with_drafts_laid

    tree, confirmation = with_drafts_laid(job)
    _change_files(job, tree)
    if confirmation:
        job.journal.write(confirmation)


def _change_files(job: Job, tree: str) -> None:
    if tree != job.work.checkpoint.tree:
        job.checkpoints.apply(job.work.checkpoint.tree, tree)
        take_in_owner_edits(job, by_goalkeeper=True)


def _owner_edit(job: Job, now: Checkpoint) -> RecordOwnerEdit:
    goal, pinning, before = job.goal, job.pinning, job.work.checkpoint.tree
    paths = job.checkpoints.changes(before, now.tree)
    pinned = {path for check in goal.checks.values() for path in pinning.load(check.pins).files if path in paths}
    altered = pinning.altered(goal, now.tree) & pinned if pinned else set()
    scripts = pinning.tampering(goal.scripts.values(), now.tree).keys() & paths
    return RecordOwnerEdit(
        lane=job.lane,
        checkpoint=now,
        essence=changes.essence(job.checkpoints, goal.spec, job.work.start.tree, now.tree),
        paths=tuple(paths),
        protected=tuple(sorted(pinning.covered(goal, now.tree, paths).union(scripts))),
        altered=tuple(sorted(scripts | altered)),
        replaced=changes.written(job.checkpoints, before, now.tree),
    )


def _refresh(job: Job) -> bool:
    """The owner may edit while the checks run, so the workspace is looked at again after them."""
    if job.lane == TRUNK:
        _bring_in_pinned_files(job)
    for _ in range(RECHECKS):
        if not take_in_owner_edits(job):
            return False
        if job.lane == TRUNK:
            _carry_out_approvals(job)
        if job.goal.drafts:
            _lay_drafts(job)
        goal = job.goal
        if job.lane == TRUNK and (gate := goal.gate_of("repin")) and gate.state == "approved":
            pin_again(job)
        elif all(goal.is_current(check, job.lane) for check in goal.checks):
            break
        else:
            run_checks(job)
    return True
