"""Going back to an earlier turn while keeping everything that the owner has done since.

The files, the index and the committed tree each follow one rule: start from the base, then replay the owner's steps.
"""

import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.workspace import compaction, disk
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git import history, staging
from goalkeeper.workspace.git.command import as_fields, disk_errors
from goalkeeper.workspace.git.merge import replay
from goalkeeper.workspace.git.objects import Objects
from goalkeeper.workspace.git.repository import Repository


class Step(Value, frozen=True):
    before: Checkpoint
    after: Checkpoint
    by: Literal["agent", "owner"]


class RollbackPlan(Value, frozen=True):
    current: Checkpoint
    target: Checkpoint
    paths: tuple[str, ...] = ()  # files that change
    conflicts: tuple[str, ...] = ()  # files where the owner's version is kept whole
    dropped: tuple[str, ...] = ()  # commits taken off the branch
    reverted: tuple[str, ...] = ()  # commits undone by a new commit
    not_kept: tuple[str, ...] = ()  # large files that stay as they are, since their older version was let go


@disk_errors()
def plan(
    checkpoints: Checkpoints, current: Checkpoint, base: Checkpoint, steps: Sequence[Step], owners: Path | None = None
) -> RollbackPlan:
    """Work out a rollback to `base`, given all the steps from there to `current`. The user sees no change.

    For a private tree, `owners` is the checkout whose repository has the commits.
    """
    repository = Repository.at(owners or checkpoints.root)
    if repository and not owners:
        repository.require_at_rest("nothing was rolled back")
    tree, conflicts = replay(checkpoints.objects, base.tree, _owner_changes(steps, lambda checkpoint: checkpoint.tree))
    not_kept = compaction.not_kept(checkpoints.objects, current.tree, tree)
    tree = checkpoints.edit(tree, {path: checkpoints.files(current.tree).get(path) for path in not_kept})
    tree, untouched = _with_revealed_files(checkpoints, current.tree, tree)
    paths = checkpoints.changes(current.tree, tree).keys() - untouched
    files_only = RollbackPlan(
        current, replace(current, tree=tree), tuple(sorted(paths)), tuple(sorted(conflicts)), not_kept=tuple(not_kept)
    )
    if repository is None or repository.objects.missing(_heads(base, steps)):
        return files_only  # there is no history, or it has been replaced by another
    return _with_history(files_only, checkpoints.objects, repository, base, steps)


@disk_errors()
def carry_out(checkpoints: Checkpoints, current: Checkpoint, target: Checkpoint) -> list[str]:
    """Make a planned rollback, which is safe to repeat after a kill.

    Returns the files that were left alone because they changed since the plan.
    """
    repository = Repository.at(checkpoints.root)
    if repository and _moves_repository(current, target):
        _move_repository(checkpoints.objects, repository, current, target)
    return checkpoints.apply(_apply_ignore_rules(checkpoints, current.tree, target.tree), target.tree)


def _with_history(
    files: RollbackPlan, store: Objects, repository: Repository, base: Checkpoint, steps: Sequence[Step]
) -> RollbackPlan:
    def replayed(tree_at: Callable[[Checkpoint], str]) -> str:
        return replay(repository.objects, tree_at(base), _owner_changes(steps, tree_at))[0]

    committed = replayed(lambda checkpoint: repository.tree_of(checkpoint.head))
    index = replayed(lambda checkpoint: staging.index_tree(store, repository, checkpoint))
    staged = staging.record(store, repository, repository.objects.changes(committed, index))

    # HEAD goes back no further than where the owner last put it, nor past a commit that was pushed.
    moves = [step for step in steps if step.by == "owner" and _place(step.before) != _place(step.after)]
    anchor = moves[-1].after if moves else base
    branch, tip = _line_to_rewind(repository, files.current, anchor, seen=_heads(base, steps))
    floor = _newest_pushed(repository, tip, anchor.head) or anchor.head
    floor = _below_landed(repository, floor, committed, steps) if moves else floor
    head, reverted = floor, []
    if repository.tree_of(floor) != committed:
        owners = {commit for move in moves for commit in repository.commits(move.after.head, [move.before.head])}
        reverted = [commit for commit in repository.commits(floor, [base.head]) if commit not in owners]
        head = repository.commit(committed, floor, _commit_message(reverted))

    target = Checkpoint(files.target.tree, head, branch, staged)
    return replace(files, target=target, dropped=tuple(repository.commits(tip, [floor])), reverted=tuple(reverted))


def _below_landed(repository: Repository, tip: str | None, wanted: str, steps: Sequence[Step]) -> str | None:
    """Where the owner committed during a turn, the agent's commits were made again on top, and can go too."""
    turns = (step for step in steps if step.by == "agent" and step.after.head != step.before.head)
    made = [each for step in turns for each in history.changes_of(repository, step.after.head, [step.before.head])]
    unpushed = repository.commits(tip, (), f"-{len(made)}", "--first-parent", "--not", "--remotes") if made else []
    for commit in unpushed if repository.tree_of(tip) != wanted else ():
        [top] = history.changes_of(repository, commit, [f"{commit}^@"])
        if not top.parents or all((top.date, top.message) != (each.date, each.message) for each in made):
            break
        if top.before == wanted:
            return top.parents[0]
    return tip


def _owner_changes(steps: Sequence[Step], tree_at: Callable[[Checkpoint], str]) -> list[tuple[str, str]]:
    owners = [step for step in steps if step.by == "owner" and step.before != step.after]
    return [(tree_at(step.before), tree_at(step.after)) for step in owners]


def _heads(base: Checkpoint, steps: Sequence[Step]) -> set[str]:
    checkpoints = [base, *(step.before for step in steps), *(step.after for step in steps)]
    return {checkpoint.head for checkpoint in checkpoints if checkpoint.head}


def _line_to_rewind(
    repository: Repository, current: Checkpoint, anchor: Checkpoint, seen: set[str]
) -> tuple[str | None, str | None]:
    """The branch to end up on, or None for a detached HEAD, and its newest commit."""
    if anchor.branch == current.branch or _place(anchor) == (None, None):
        return _place(current)
    tip = repository.tip(anchor.branch) if anchor.branch else None
    # Commits that reached the branch while the agent was on another may be the owner's, so then it is left alone.
    if anchor.branch is None or repository.commits(tip, seen):
        return None, anchor.head
    return anchor.branch, tip


def _moves_repository(current: Checkpoint, target: Checkpoint) -> bool:
    return replace(current, tree=target.tree) != target


def _place(checkpoint: Checkpoint) -> tuple[str | None, str | None]:
    return checkpoint.branch, checkpoint.head


def _newest_pushed(repository: Repository, tip: str | None, anchor: str | None) -> str | None:
    unpushed = set(repository.commits(tip, [anchor], "--not", "--remotes"))
    line = repository.commits(tip, [anchor], "--first-parent")
    return next((commit for commit in line if commit not in unpushed), None)


def _commit_message(reverted: list[str]) -> str:
    if not reverted:
        return "Put the agent's work as it was after an earlier turn"
    return "Revert the agent's work\n\n" + "\n".join(f"This reverts commit {commit}." for commit in reverted[:100])


def _move_repository(store: Objects, repository: Repository, current: Checkpoint, target: Checkpoint) -> None:
    place = repository.branch(), repository.head()
    if place not in (_place(current), _place(target)):
        return  # the owner has committed since the plan was made, and that stays
    indexes = [staging.index_tree(store, repository, checkpoint) for checkpoint in (current, target)]
    if changes := repository.objects.changes(*indexes):
        repository.stage(changes)
    if place != _place(target):
        for commit in (current.head, target.branch and repository.tip(target.branch)):
            if commit and commit != target.head:
                repository.keep(commit)
        repository.move_head(target.branch, target.head)


def _with_revealed_files(checkpoints: Checkpoints, current_tree: str, tree: str) -> tuple[str, set[str]]:
    """Allow for a `.gitignore` that is rolled back: a file that the old rules or the new ignore is not touched.

    Gives `tree` with the files that its rules bring into view, and the paths that only come into or go out of view.
    """
    changes = checkpoints.changes(current_tree, tree)
    if not any(map(_holds_rules, changes)):
        return tree, set()
    hidden = checkpoints.coverage.stamps(ignore_rules=False).keys() - checkpoints.files(current_tree).keys()
    removed = {path for path, entry in changes.items() if entry is None}
    rules_tree = checkpoints.with_live_files(tree, filter(_holds_rules, hidden))  # a .gitignore can ignore itself
    ignored = _ignored_in(checkpoints, rules_tree, (hidden | removed) - checkpoints.files(tree).keys())
    revealed = hidden - ignored
    return checkpoints.with_live_files(tree, revealed), revealed | ignored


def _apply_ignore_rules(checkpoints: Checkpoints, current_tree: str, tree: str) -> str:
    """Put the rules of `tree` in the workspace. Returns `current_tree` less the files that are now to be spared."""
    changes = checkpoints.changes(current_tree, tree)
    rules = {path: entry for path, entry in changes.items() if _holds_rules(path)}
    checkpoints.apply(current_tree, checkpoints.edit(current_tree, rules))
    uncovered = {path for path, entry in changes.items() if entry is None} - checkpoints.coverage.stamps().keys()
    return checkpoints.edit(
        current_tree, {path: None for path in uncovered if os.path.lexists(checkpoints.root / path)}
    )


def _holds_rules(path: str) -> bool:
    return path.rpartition("/")[2] == ".gitignore"


def _ignored_in(checkpoints: Checkpoints, tree: str, paths: set[str]) -> set[str]:
    rules = {path: entry for path, entry in checkpoints.files(tree).items() if _holds_rules(path)}
    with tempfile.TemporaryDirectory() as scratch:
        blobs = checkpoints.objects.blobs(entry.oid for entry in rules.values())
        for (path, entry), blob in zip(rules.items(), blobs, strict=True):
            disk.replace(Path(scratch, path), entry.mode, blob)
        request = as_fields(f"./{path}" for path in paths)  # a leading colon would be pathspec magic
        git = checkpoints.coverage.git_for(Path(scratch))
        answer = git.fields("check-ignore", "--no-index", "-z", "--stdin", stdin=request, ok=(0, 1))
    return {path.removeprefix("./") for path in answer}
