"""Handing a goal over to a team's workers, with the files that they start from."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from goalkeeper.errors import NeedsOwner
from goalkeeper.kernel.team.commands import ShareGoal, require_no_turn
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.state import LaneState
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.recovery import require_checkpoints
from goalkeeper.runner.session import Session
from goalkeeper.runner.workspaces import Workspaces, locked
from goalkeeper.sandbox.level import level_for_checks
from goalkeeper.store.records import GoalRef
from goalkeeper.team.own_edits import OwnEdits
from goalkeeper.workspace.git.commits import commit_uncommitted, overlooked, repository_of, uncommitted
from goalkeeper.workspace.git_sync import team_remote
from goalkeeper.workspace.landing import free_branch


def handover(
    session: Session,
    workspaces: Workspaces,
    goal: str,
    work: LaneState,
    wanted: Collection[str],
    also_sent: Collection[str] = (),
) -> ShareGoal:
    """Push the checkout as it is, with what is not committed there, for a branch to start from."""
    checkpoints, checkout = workspaces.checkpoints(work.lent), workspaces.checkout_root
    now = checkpoints.take()
    commit = commit_uncommitted(checkpoints, now, wanted)
    repository, files = repository_of(checkout), checkpoints.files(now.tree)
    in_checkpoints = uncommitted(repository, now.head, files) & overlooked(repository) & files.keys()
    _require_consent(session, {*repository.objects.changes(now.head or commit, commit), *in_checkpoints, *also_sent})
    taken = [ref.removeprefix("refs/heads/") for ref in team_remote(checkout, workspaces.env).tips("refs/heads/*")]
    command = ShareGoal(free_branch(checkout, f"goalkeeper/{goal}", taken), Checkpoint(now.tree, commit))
    workspaces.git_sync(goal, command.branch).send(work, command)
    OwnEdits(workspaces, goal, command.checkpoint).count_from(work.checkpoint.tree)  # as it was last recorded
    return command


def share(session: Session, ref: GoalRef) -> None:
    """Shares a goal that began on one machine. Its earlier checkpoints are pushed too, for its turns' diffs."""
    goal = session.store.goal(ref)
    workspaces = session.workspaces(ref)
    with locked(workspaces.lock_path(goal), session.home, f"the sharing of goal {goal.id}"):
        require_no_turn(goal)
        require_checkpoints(workspaces, goal)
        from goalkeeper.runner.files import branch

        checkpoints = workspaces.checkpoints()
        repository, ends = repository_of(checkpoints.root), (goal.work.start, checkpoints.take())
        earlier = {path for end in ends for path in uncommitted(repository, end.head, checkpoints.files(end.tree))}
        if goal.branch:
            _require_consent(session, earlier)
            command = ShareGoal(goal.branch, goal.work.checkpoint)
        else:
            wanted = branch.wanted_on_it(session.store, ref, checkpoints)
            command = handover(session, workspaces, goal.id, goal.work, wanted, earlier)
        workspaces.git_sync(goal.id, command.branch).send(*session.store.events(ref))
        session.journal(ref).write_as_owner(command)


def _require_consent(session: Session, paths: Collection[str]) -> None:
    if not paths or session.env.get("GOALKEEPER_PUSH_UNCOMMITTED") == "1":
        return
    problem = f"The team's remote would get what you have not committed: {listed(sorted(paths), 20)}."
    if not session.observer.consents(f"{problem} Push it?"):
        hint = "Commit or stash it first. To have it pushed as it is, set GOALKEEPER_PUSH_UNCOMMITTED=1."
        raise NeedsOwner("uncommitted_work", problem, hint)


@contextmanager
def copy_here(session: Session, ref: GoalRef, purpose: str) -> Iterator[HeldLane]:
    """A private copy of a shared goal's files on this machine, for work that records nothing."""
    goal, workspaces = session.store.goal(ref), session.workspaces(ref)
    with locked(workspaces.lock_path(goal), session.home, f"{purpose} goal {goal.id}"):
        try:
            trunk = HeldLane(session.journal(ref), workspaces, level_for_checks(goal.spec.wall))
            trunk.align()
            yield trunk
        finally:
            workspaces.clear_away(goal, wholly=True)
