"""Landing a turn in the owner's checkout. Whatever else has changed there is then taken in as the owner's."""

import os

from msgspec.structs import replace

from goalkeeper.errors import NeedsOwner
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.commands import ObserveBranch
from goalkeeper.runner.files.ignored import how_to_sync, sync_commands
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.verify.pins.globs import matcher
from goalkeeper.workspace.git import history
from goalkeeper.workspace.git.repository import Repository
from goalkeeper.workspace.landing import land_commits, land_files
from goalkeeper.workspace.private_tree import PrivateTree


def require_at_rest(lane: HeldLane, consequence: str) -> None:
    if repository := Repository.at(lane.workspace.root):
        repository.require_at_rest(consequence)


def signed(lane: HeldLane, after: Checkpoint) -> Checkpoint:
    """The checkpoint with the turn's commits signed, if the owner signs. A locked key holds nothing back."""
    began = lane.journal.turn.attempt.began
    if began and after.head and (repository := Repository.at(lane.workspace.root)):
        try:
            return replace(after, head=history.signed(repository, began.head, after.head))
        except NeedsOwner as error:
            lane.observer.notice(f"This turn's commits are unsigned. {error.message}")
    return after


def land(lane: HeldLane, began: Checkpoint, after: Checkpoint) -> list[str]:
    """Lands a turn in the checkout. Returns the files that stay as they are, where both changed the same lines."""
    checkout, tree, files = lane.checkpoints, lane.turn_workspace.tree, after.tree
    if after != began and (repository := Repository.at(checkout.root)):
        repository.require_at_rest("the turn's work has not landed yet")
        _require_same_branch(lane, repository)
        land_commits(checkout.objects, repository, began.head, after.head)
    if tree and tree.exists():
        _land_submodules(lane, tree)
        # A file that the turn has only begun to ignore is gone from its checkpoint, and nobody deleted it.
        changes = checkout.objects.changes(began.tree, files).items()
        unseen = {path: old for path, (old, new) in changes if new is None and _is_a_file(f"{tree.root}/{path}")}
        conflicts = land_files(checkout, began.tree, checkout.edit(files, unseen))
        _land_ignored_files(lane, tree, began.tree, files)
        return conflicts
    return land_files(checkout, began.tree, files)


def _require_same_branch(lane: HeldLane, repository: Repository) -> None:
    if (branch := repository.branch()) != lane.work.checkpoint.branch:
        lane.journal.write(ObserveBranch(branch))
        if (gate := lane.goal.gate_of("branch")) and gate.unanswered:
            problem = "The workspace is no longer on the goal's branch, so the turn's work has not landed yet."
            raise NeedsOwner("branch_changed", problem, f"Switch back, or run `goalkeeper gate approve {gate.id}`.")


def _land_submodules(lane: HeldLane, tree: PrivateTree) -> None:
    for owners, private in tree.submodules():
        head, made = owners.head(), private.head()
        if made != head and not owners.commits(head, [made]) and not owners.unfinished_operation():
            land_commits(lane.checkpoints.objects, owners, head, made)


def _land_ignored_files(lane: HeldLane, tree: PrivateTree, before: str, after: str) -> None:
    goal = lane.goal
    scope = [*goal.spec.scope, *goal.root_of(lane.journal.turn.todo).scope]
    landed = tree.ignored.land(lane.workspace.root, after, matcher(scope) if scope else lambda _: False)
    if landed.kept_back:
        where = f"It is in {tree.root} until the goal is finished. To have such changes land, name the file in `scope`."
        lane.observer.notice(f"The agent changed its own copy of {listed(landed.kept_back)}, and not yours. {where}")
    if landed.dependencies and (advice := how_to_sync(lane.checkpoints, before, after)):
        lane.observer.notice(advice)
    elif landed.dependencies and not sync_commands(lane.checkpoints, goal.work.start.tree, after):
        folders = listed(landed.dependencies)
        lane.observer.notice(f"The agent changed packages in its own {folders}, and no manifest. Yours are untouched.")


def _is_a_file(location: str) -> bool:
    return os.path.realpath(location) == location and os.path.isfile(location)
