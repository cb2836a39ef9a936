"""Taking others' commits into a goal's branch, with the tests as they wrote them."""

from collections.abc import Iterable

from msgspec.structs import replace

from goalkeeper.capabilities.base import Incoming
from goalkeeper.errors import BadInput
from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.course.commands import TakeIn
from goalkeeper.kernel.course.events import CommitTakenIn
from goalkeeper.kernel.evolve import evolve
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.events import ChecksRepinned
from goalkeeper.runner import merge_queue
from goalkeeper.runner.files import changes
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.verify import baseline
from goalkeeper.workspace.git.commits import checked_out, repository_of
from goalkeeper.workspace.landing import Joined, join


def take_in(trunk: HeldLane, incoming: Incoming) -> None:
    goal, checkpoints, now = trunk.goal, trunk.checkpoints, trunk.work.checkpoint
    if not (goal.branch and now.head):
        raise BadInput("needs_worktree", "This capability moves the goal's branch.", "Run the goal with --worktree.")
    repository = repository_of(trunk.workspaces.checkout_root)
    if incoming.how == "afresh":
        joined = Joined(incoming.commit, now.head)
    else:
        joined = join(repository, now.head, incoming.commit, incoming.since)

    def tree_of(commit: str) -> str:
        return checkpoints.edit(now.tree, checked_out(repository, now.head or "", commit))

    tree, theirs = tree_of(joined.commit), tree_of(incoming.commit)
    content_digest = changes.content_digest(checkpoints, goal.spec, goal.work.start.tree, tree)
    base = theirs if incoming.is_base else None
    taken = CommitTakenIn(incoming.commit, Checkpoint(tree, joined.commit), content_digest, base, joined.conflicts)
    after = evolve(goal.copy(), taken)
    if incoming.how == "afresh":
        pins = _declared_anew(trunk, after) if tree != now.tree or goal.turns_begun else None
    else:
        pins = _repinned(trunk, after, theirs, repository.objects.changes(joined.parted_at, incoming.commit))
    if incoming.how != "merge":  # the branch leaves its commits behind
        repository.keep(now.head)
    trunk.journal.write(TakeIn(goal.version, now.tree, taken, pins))
    merge_queue.move_files(trunk)


def _declared_anew(trunk: HeldLane, goal: Goal) -> ChecksRepinned:
    """Pins the checks anew on a commit. What fails there is the proof, whatever failed in the checkout."""

    def declared(spec: CheckSpec) -> Check:
        old, work = goal.checks[spec.id], goal.work
        if spec.hidden:  # its files stay as they were kept
            return baseline.repin(trunk.verifier, goal, spec, {})
        new = baseline.declare(trunk.verifier, goal.spec, spec, work.checkpoint.tree, list(work.lent), None)
        new = new.with_red_tests_aside() if goal.spec.drafter else new
        verdict = replace(new.baseline, check_version=old.version + 1, goal_version=goal.version)
        return replace(new, baseline=verdict, version=old.version + new.version, author=old.author)

    return _pins(trunk, goal, map(declared, goal.spec.checks))


def _repinned(trunk: HeldLane, goal: Goal, theirs: str, changed: Iterable[str]) -> ChecksRepinned | None:
    """Pins their side of the tests only, so that neither the agent's lines nor conflict markers become binding."""
    pinning, paths, tree = trunk.pinning, set(changed), goal.work.checkpoint.tree
    if not pinning.covered(goal, tree, paths) and paths.isdisjoint(pinning.tampering(goal.scripts.values(), tree)):
        return None
    files = trunk.checkpoints.files(theirs)
    approved = {path: files.get(path) for path in paths}

    def repinned(spec: CheckSpec) -> Check:
        new = baseline.repin(trunk.verifier, goal, spec, approved)
        # A failure that comes with their commit is no proof of the goal.
        return new if goal.checks[spec.id].proof else new.without_proof()

    return _pins(trunk, goal, map(repinned, goal.spec.checks))


def _pins(trunk: HeldLane, goal: Goal, checks: Iterable[Check]) -> ChecksRepinned:
    """The event for new pins. A commit says nothing of the toolchain, so what was known of that stays."""
    named = zip((spec.id for spec in goal.spec.checks), checks, strict=True)
    return ChecksRepinned(
        {name: replace(check, toolchain=goal.checks[name].toolchain) for name, check in named},
        trunk.pinning.pin_scripts(goal.scripts, goal.work.checkpoint.tree),
    )
