"""The merge queue: one lane at a time is merged with the branch, checked as merged, and landed or sent back."""

from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.lanes.commands import (
    ConfirmFilesMoved,
    Land,
    MoveToWorktrees,
    OpenLane,
    RebaseLane,
    ReportUnresolved,
)
from goalkeeper.kernel.should_run import ready_to_land
from goalkeeper.runner.files import changes
from goalkeeper.runner.files.ignored import how_to_sync
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.workspace.git.commits import KEPT, commit_uncommitted, repository_of
from goalkeeper.workspace.git.merge import merge, replay, unresolved
from goalkeeper.workspace.landing import folded, free_branch, publish


def move_to_worktrees(checkout: HeldLane) -> None:
    """Gives the goal a branch, which starts from the checkout as it is, with its uncommitted work.

    For a pull request, the uncommitted work that is none of the goal's business is only lent.
    """
    from goalkeeper.runner.files import branch  # slow to import, and every claim imports this module

    goal, wanted = checkout.goal, branch.wanted_on_it(checkout.store, checkout.journal.ref, checkout.checkpoints)
    message = goal.spec.title[: branch.SUBJECT_CHARACTERS] if goal.spec.pr and goal.turns_begun else KEPT
    commit = commit_uncommitted(checkout.checkpoints, goal.work.checkpoint, wanted, message, only=goal.spec.pr)
    checkout.journal.write(MoveToWorktrees(free_branch(checkout.workspace.root, f"goalkeeper/{goal.id}"), commit))


def open_lane(trunk: HeldLane, lane: str) -> None:
    if lane not in trunk.goal.lanes:
        tree = trunk.work.checkpoint.tree
        trunk.journal.write(OpenLane(lane, changes.content_digest(trunk.checkpoints, trunk.goal.spec, tree, tree)))


def bring_in_protected_files(trunk: HeldLane) -> None:
    """Carry the owner's changes to pinned and protected files from the checkout to the trunk."""
    goal, pinning, objects = trunk.goal, trunk.pinning, trunk.checkpoints.objects
    start, now = goal.work.start.tree, trunk.workspaces.checkout(goal.spec, goal.work.lent).checkpoints.scan().tree
    changed = trunk.checkpoints.changes(start, now)
    protected = pinning.covered(goal, now, changed).union(pinning.tampering(goal.scripts.values(), now))
    owners = trunk.checkpoints.edit(start, {path: entry for path, entry in changed.items() if path in protected})
    trunk.checkpoints.apply(goal.work.checkpoint.tree, replay(objects, goal.work.checkpoint.tree, [(start, owners)])[0])


def catch_up(lane: HeldLane) -> None:
    """Before a turn, take in what has landed meanwhile. What would conflict is left to the merge queue."""
    lane.align()
    move_files(lane)
    work, onto = lane.work, lane.goal.work.checkpoint.tree
    if work.merge is None or work.regression or lane.goal.is_unjudged(lane.name):
        return
    has_landed = work.checkpoint.tree == onto and work.checkpoint.head != lane.goal.work.checkpoint.head
    if work.merge.base != onto or has_landed:
        merged, conflicts = merge(lane.checkpoints.objects, work.merge.base, onto, work.checkpoint.tree)
        if not conflicts:
            _rebase(lane, merged, ())


def land_offers(trunk: HeldLane) -> None:
    tried: set[str] = set()
    while not trunk.stopped:
        ready = [lane for lane in ready_to_land(trunk.goal, trunk.journal.clock.now()) if lane not in tried]
        if not ready:
            return
        tried.add(ready[0])
        _land(trunk, trunk.in_lane(ready[0]))


def move_files(lane: HeldLane) -> None:
    """Bring a private tree's files, and for the trunk the branch, to where the log says that they are."""
    goal, work, tree = lane.goal, lane.work, lane.workspace.tree
    if tree and work.unmoved:
        tree.move(work.checkpoint)
        lane.journal.write(ConfirmFilesMoved(lane.name))
    if tree and work.merge is None and goal.branch and work.checkpoint.head:
        if lane.journal.git_sync is None:
            publish(repository_of(tree.checkout), goal.branch, work.checkpoint.head)
        elif goal.spec.capability is None:  # one that pushes does so itself, and only with the owner's approval
            lane.journal.git_sync.publish(work.checkpoint.head)


def _land(trunk: HeldLane, lane: HeldLane) -> None:
    lane.align()
    move_files(lane)
    offer, private = lane.work.merge, lane.workspace.tree
    if not (offer and offer.offered and private):
        return
    objects, onto = lane.checkpoints.objects, trunk.work.checkpoint
    if left := unresolved(objects, lane.work.checkpoint.tree, offer.conflicts):
        lane.journal.write(ReportUnresolved(lane.name, tuple(left)))
        return
    if offer.base != onto.tree:
        merged, conflicts = merge(objects, offer.base, onto.tree, lane.work.checkpoint.tree)
        _rebase(lane, merged, tuple(conflicts))
        if conflicts:
            return

    goal, tree = lane.goal, lane.work.checkpoint.tree
    lane.borrow(lane.workspace)
    # Against the trunk's known tests, so that nothing the lane was forgiven can reach the branch.
    lender = trunk if has_changed_its_toolchain(lane) else None  # such a change stays behind
    verdicts = lane.judge_all(goal, goal.work, tree, known_tests.after_turn, lender=lender)
    commit = private.commit(onto.head or "", onto.tree, tree, goal.todos[lane.name].title, lane.work.checkpoint.head)
    if onto.head and goal.course.conflicts and unresolved(objects, onto.tree, goal.course.conflicts):
        commit = folded(repository_of(private.checkout), onto.head, commit)
    if lender is None and not any(verdict.lost for verdict in verdicts):
        _pass_on_dependencies(trunk, lane)
    if lane.goal.version == goal.version:  # after a revision it is checked again, if it is still on offer
        lane.journal.write(Land(lane.name, commit, verdicts))
    move_files(trunk)


def _pass_on_dependencies(trunk: HeldLane, lane: HeldLane) -> None:
    """Gives the trunk what a lane has installed, for the branch's checks and for later lanes."""
    goal, tree, private = lane.goal, lane.work.checkpoint.tree, lane.workspace.tree
    if private is None or not (installed := private.ignored.changed_dependencies(tree)):
        return
    private.ignored.pass_on(installed, trunk.workspace.root)
    trunk.vouch_for(trunk.workspace, installed)
    if advice := how_to_sync(lane.checkpoints, goal.work.checkpoint.tree, tree):
        trunk.observer.notice(advice)


def has_changed_its_toolchain(lane: HeldLane) -> bool:
    goal, tree = lane.goal, lane.work.checkpoint.tree
    targets = (lane.verifier.target(goal, spec, tree, lane.name) for spec in goal.spec.checks)
    return any(map(lane.verifier.toolchain_fault, targets))


def _rebase(lane: HeldLane, merged: str, conflicts: tuple[str, ...]) -> None:
    content_digest = changes.content_digest(lane.checkpoints, lane.goal.spec, lane.work.start.tree, merged)
    onto, private = lane.goal.work.checkpoint.head, lane.workspace.tree
    has_own_work = merged != lane.goal.work.checkpoint.tree
    head = private.rebased(lane.work.checkpoint.head, onto) if private and onto and has_own_work else None
    lane.journal.write(RebaseLane(lane.name, merged, content_digest, conflicts, head))
    move_files(lane)
