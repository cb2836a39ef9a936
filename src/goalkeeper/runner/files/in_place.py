"""Landing a turn in the owner's checkout. Whatever else has changed there is then taken in as the owner's."""

import os

from msgspec.structs import replace

from goalkeeper.errors import NeedsOwner
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.commands import ObserveBranch
from goalkeeper.runner.files.ignored import how_to_sync
from goalkeeper.runner.job import Job
from goalkeeper.verify.pins.globs import matcher
from goalkeeper.workspace.git import history
from goalkeeper.workspace.git.repository import Repository
from goalkeeper.workspace.landing import land_commits, land_files
from goalkeeper.workspace.private_tree import PrivateTree


def require_at_rest(job: Job, consequence: str) -> None:
    if repository := Repository.at(job.site.root):
        repository.require_at_rest(consequence)


def signed(job: Job, after: Checkpoint) -> Checkpoint:
    """With the turn's commits signed, if the owner signs. A locked key does not hold the work back."""
    began = job.journal.turn.attempt.began
    if began and after.head and (repository := Repository.at(job.site.root)):
        try:
            return replace(after, head=history.signed(repository, began.head, after.head))
        except NeedsOwner as error:
            job.observer.notice(f"This turn's commits are unsigned. {error.message}")
    return after


def land(job: Job, began: Checkpoint, after: Checkpoint) -> list[str]:
    """Returns the files that stay as the owner has them, because both have changed the same lines."""
    checkout, tree, files = job.checkpoints, job.turn_site.tree, after.tree
    if after != began and (repository := Repository.at(checkout.root)):
        repository.require_at_rest("the turn's work has not landed yet")
        _require_same_branch(job, repository)
        land_commits(checkout.objects, repository, began.head, after.head)
    if tree and tree.exists():
        _land_submodules(job, tree)
        # A file that the turn has only begun to ignore is gone from its checkpoint, and nobody deleted it.
        changes = checkout.objects.changes(began.tree, files).items()
        unseen = {path: old for path, (old, new) in changes if new is None and _is_a_file(f"{tree.root}/{path}")}
        conflicts = land_files(checkout, began.tree, checkout.edit(files, unseen))
        _land_ignored_files(job, tree, began.tree, files)
        return conflicts
    return land_files(checkout, began.tree, files)


def _require_same_branch(job: Job, repository: Repository) -> None:
    if (branch := repository.branch()) != job.work.checkpoint.branch:
        job.journal.write(ObserveBranch(branch))
        if (gate := job.goal.gate_of("branch")) and gate.unanswered:
            problem = "The workspace is no longer on the goal's branch, so the turn's work has not landed yet."
            raise NeedsOwner("branch_changed", problem, f"Switch back, or run `goalkeeper gate approve {gate.id}`.")


def _land_submodules(job: Job, tree: PrivateTree) -> None:
    for owners, private in tree.submodules():
        head, made = owners.head(), private.head()
        if made != head and not owners.commits(head, [made]) and not owners.unfinished_operation():
            land_commits(job.checkpoints.objects, owners, head, made)


def _land_ignored_files(job: Job, tree: PrivateTree, before: str, after: str) -> None:
    goal = job.goal
    scope = [*goal.spec.scope, *goal.root_of(job.journal.turn.todo).scope]
    landed = tree.ignored.land(job.site.root, after, matcher(scope) if scope else lambda _: False)
    if landed.kept_back:
        where = f"It is in {tree.root} until the goal is finished. To have such changes land, name the file in `scope`."
        job.observer.notice(f"The agent changed its own copy of {listed(landed.kept_back)}, and not yours. {where}")
    if landed.dependencies and (advice := how_to_sync(job.checkpoints, before, after)):
        job.observer.notice(advice)
    elif landed.dependencies and not how_to_sync(job.checkpoints, goal.work.start.tree, after):
        folders = listed(landed.dependencies)
        job.observer.notice(f"The agent changed packages in its own {folders}, and no manifest. Yours are untouched.")


def _is_a_file(location: str) -> bool:
    return os.path.realpath(location) == location and os.path.isfile(location)
