"""The merge queue: one lane at a time is merged with the branch, checked as merged, and landed or sent back."""

from goalkeeper.kernel import roster
from goalkeeper.kernel.commands.lanes import (
    ConfirmFilesMoved,
    Land,
    MoveToWorktrees,
    OpenLane,
    RebaseLane,
    ReportUnresolved,
)
from goalkeeper.kernel.work import Merge
from goalkeeper.runner import changes
from goalkeeper.runner.job import Job
from goalkeeper.workspace.branches import free_branch
from goalkeeper.workspace.commits import commit_uncommitted, repository_of
from goalkeeper.workspace.joining import folded
from goalkeeper.workspace.merge import merge, replay, unresolved


def move_to_worktrees(checkout: Job) -> None:
    """The branch starts from the checkout as it is, with what is not committed there."""
    goal = checkout.goal
    commit = commit_uncommitted(checkout.checkpoints, goal.work.checkpoint, "Keep the work that was not committed")
    checkout.journal.write(MoveToWorktrees(free_branch(checkout.site.root, f"goalkeeper/{goal.id}"), commit))


def open_lane(trunk: Job, lane: str) -> None:
    if lane not in trunk.goal.lanes:
        tree = trunk.work.checkpoint.tree
        trunk.journal.write(OpenLane(lane, changes.essence(trunk.checkpoints, trunk.goal.spec, tree, tree)))


def bring_in_protected_files(trunk: Job) -> None:
    """Carry the owner's changes to pinned and protected files from the checkout to the trunk."""
    goal, pinning, objects = trunk.goal, trunk.acceptance.pinning, trunk.checkpoints.objects
    start, now = goal.work.start.tree, trunk.sites.checkout(goal.spec, goal.work.lent).checkpoints.scan().tree
    changed = trunk.checkpoints.changes(start, now)
    protected = pinning.covered(goal, now, changed).union(pinning.tampering(goal.scripts.values(), now))
    owners = trunk.checkpoints.edit(start, {path: entry for path, entry in changed.items() if path in protected})
    trunk.checkpoints.apply(goal.work.checkpoint.tree, replay(objects, goal.work.checkpoint.tree, [(start, owners)])[0])


def catch_up(lane: Job) -> None:
    """Before a turn, take in what has landed meanwhile. What would conflict is left to the merge queue."""
    lane.align()
    move_files(lane)
    work, onto = lane.work, lane.goal.work.checkpoint.tree
    if work.merge and work.merge.base != onto and not (work.regression or lane.goal.is_unjudged(lane.lane)):
        merged, conflicts = merge(lane.checkpoints.objects, work.merge.base, onto, work.checkpoint.tree)
        if not conflicts:
            _rebase(lane, merged, ())


def land_offers(trunk: Job) -> None:
    goal = trunk.goal
    offers = [(work.merge.offered, lane) for lane, work in goal.lanes.items() if work.merge and work.merge.offered]
    for _, lane in sorted(offers):
        if not goal.held_turns(lane) and not trunk.stopped:
            _land(trunk, trunk.in_lane(lane))


def move_files(job: Job) -> None:
    """Bring a worktree's files, and for the trunk the branch, to where the log says that they are."""
    goal, work, worktree = job.goal, job.work, job.site.worktree
    if worktree and work.unmoved:
        worktree.move(work.unmoved, work.checkpoint)
        job.journal.write(ConfirmFilesMoved(job.lane))
    if worktree and work.merge is None and goal.branch and work.checkpoint.head:
        if job.journal.courier is None:
            worktree.publish(goal.branch, work.checkpoint.head)
        elif goal.spec.capability is None:  # one that pushes does so itself, and only with the owner's approval
            job.journal.courier.publish(work.checkpoint.head)


def _land(trunk: Job, lane: Job) -> None:
    lane.align()
    move_files(lane)
    if not (offer := _offer(lane)) or not (lane.site.worktree and trunk.site.worktree):
        return
    objects, onto = lane.checkpoints.objects, trunk.work.checkpoint
    if left := unresolved(objects, lane.work.checkpoint.tree, offer.conflicts):
        lane.journal.write(ReportUnresolved(lane.lane, tuple(left)))
        return
    if offer.base != onto.tree:
        merged, conflicts = merge(objects, offer.base, onto.tree, lane.work.checkpoint.tree)
        _rebase(lane, merged, tuple(conflicts))
        if conflicts:
            return

    goal, tree = lane.goal, lane.work.checkpoint.tree
    lane.site.worktree.adopt_dependencies(trunk.site.worktree)
    # Against the trunk's rosters, so that nothing the lane was forgiven can reach the branch.
    verdicts = lane.judge_all(goal, goal.work, tree, roster.after_turn)
    commit = lane.site.worktree.commit(onto.head or "", onto.tree, tree, goal.todos[lane.lane].title)
    if onto.head and goal.course.conflicts and unresolved(objects, onto.tree, goal.course.conflicts):
        commit = folded(repository_of(trunk.site.root), onto.head, commit)
    trunk.site.worktree.adopt_dependencies(lane.site.worktree)
    if lane.goal.version == goal.version:  # after a revision it is checked again, if it is still on offer
        lane.journal.write(Land(lane.lane, commit, verdicts))
    move_files(trunk)


def _rebase(lane: Job, merged: str, conflicts: tuple[str, ...]) -> None:
    essence = changes.essence(lane.checkpoints, lane.goal.spec, lane.work.start.tree, merged)
    lane.journal.write(RebaseLane(lane.lane, merged, essence, conflicts))
    move_files(lane)


def _offer(lane: Job) -> Merge | None:
    state = lane.work.merge
    return state if state and state.offered else None
