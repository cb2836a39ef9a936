"""Between turns: taking in what the owner changed, and acting on what the evidence then says."""

from goalkeeper.errors import NeedsOwner
from goalkeeper.kernel import roster
from goalkeeper.kernel.commands.completion import Conclude, work_is_done
from goalkeeper.kernel.commands.workspace import ObserveBranch, RecordOwnerEdit, RecordVerdicts, Repin
from goalkeeper.kernel.should_run import rollback_due
from goalkeeper.runner import changes
from goalkeeper.runner.job import Job
from goalkeeper.runner.rewind import roll_back
from goalkeeper.store.records import Key
from goalkeeper.verify import baseline

RECHECKS = 3  # a file that never stops changing must not stop the goal


def bring_up_to_date(job: Job) -> None:
    """Afterwards the goal is complete, waits for the owner, or has a todo and fresh verdicts for the next prompt."""
    if job.goal.lifecycle != "open" or not _refresh(job):
        return
    if cause := rollback_due(job.goal):
        roll_back(job, job.goal.work.best_turn, cause)
        _refresh(job)
    remarks = job.acceptance.pinning.remarks(job.goal) if work_is_done(job.goal) else []
    job.journal.write(Conclude(tuple(remarks)))


def take_in_owner_edits(job: Job) -> bool:
    """False if the workspace is on another branch, and the owner has yet to allow that."""
    before, now = job.goal.work.checkpoint, job.checkpoints.take()
    job.journal.write(ObserveBranch(now.branch))
    goal = job.goal
    if (gate := goal.gate_of("branch")) and gate.unanswered:
        return False
    if now != before:
        paths = job.checkpoints.changes(before.tree, now.tree)
        review = job.acceptance.pinning.review(goal, before.tree, now.tree)
        protected = job.acceptance.pinning.covered(goal, now.tree, paths).union(review.touched)
        essence = changes.essence(job.checkpoints, goal.spec, goal.work.start.tree, now.tree)
        replaced = changes.written(job.checkpoints, before.tree, now.tree)
        job.journal.write(
            RecordOwnerEdit(now, essence, tuple(paths), tuple(sorted(protected)), review.altered, replaced)
        )
    return True


def require_owner_edits_in(job: Job) -> None:
    if not take_in_owner_edits(job):
        gate = job.goal.gate_of("branch")
        hint = f"Switch back, or run `goalkeeper gate approve {gate and gate.id}`."
        raise NeedsOwner("branch_changed", "The workspace is no longer on the goal's branch.", hint)


def run_checks(job: Job, key: Key | None = None) -> None:
    goal = job.goal
    update = roster.after_rollback if goal.work.unchecked_rollback else roster.after_owner
    job.journal.write(RecordVerdicts(job.acceptance.judge_all(goal, goal.work.checkpoint.tree, update)), key)


def pin_again(job: Job, key: Key | None = None) -> None:
    goal = job.goal
    checks = {spec.id: baseline.repin(job.acceptance, job.checkpoints, goal, spec) for spec in goal.spec.checks}
    job.journal.write_as_owner(Repin(checks), key)


def _refresh(job: Job) -> bool:
    """The owner may edit while the checks run, so the workspace is looked at again after them."""
    for _ in range(RECHECKS):
        if not take_in_owner_edits(job):
            return False
        goal = job.goal
        if (gate := goal.gate_of("repin")) and gate.state == "approved":
            pin_again(job)
        elif all(map(goal.is_current, goal.checks)):
            break
        else:
            run_checks(job)
    return True
