"""An agent's commits, made again on top of another commit in the owner's repository. No ref is touched."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.workspace import disk
from goalkeeper.workspace.git import staging
from goalkeeper.workspace.git.merge import carry
from goalkeeper.workspace.git.messages import defused
from goalkeeper.workspace.git.objects import Objects
from goalkeeper.workspace.git.repository import Repository


class CommitChange(NamedTuple):
    """A commit, with the change that is to be taken from it."""

    commit: str
    parents: list[str]
    date: str
    message: str
    before: str
    after: str
    is_new: bool  # no ref of the owner's had it


class AgentCommits(NamedTuple):
    began_on: str | None
    steps: list[CommitChange]


def changes_of(repository: Repository, tip: str | None, without: Iterable[str | None]) -> list[CommitChange]:
    """Give the commits up to `tip` that `without` lacks, along the first parents, oldest first."""
    excluded = [f"^{commit}" for commit in without if commit]
    form = ("--first-parent", "--reverse", "--no-show-signature", "--encoding=UTF-8", "--date=raw", "-z")
    rows = repository.git.fields("log", *form, "--format=%H%n%P%n%T%n%ad%n%B", tip, *excluded, "--") if tip else []
    new = set(repository.commits(tip, (), "--not", "--branches", "--tags", "--remotes")) if rows else set()
    steps: list[CommitChange] = []
    for row in rows:
        commit, listed, tree, date, message = row.split("\n", 4)
        first, *others = listed.split() or [""]
        # A branch of the agent's own may begin with the owner's uncommitted work, so it is not kept as a parent.
        parents = [first, *(parent for parent in others if parent not in new)] if first else []
        before = steps[-1].after if steps else repository.tree_of(first or None)
        steps.append(CommitChange(commit, parents, date, message, before, tree, commit in new))
    return steps


def work_since(repository: Repository, base: str | None, tip: str) -> AgentCommits:
    """Give what an agent committed. If it went back past `base` or to another branch, give only what it made there."""
    steps = changes_of(repository, tip, [base])
    if base is None or (steps and steps[0].parents[:1] == [base]):
        return AgentCommits(base, steps)
    steps = [step for step in steps if step.is_new]
    began_on = next(iter(steps[0].parents), None) if steps else tip
    moved, before = [], repository.tree_of(base)
    for step in steps:
        after = step.after
        if began_on:  # otherwise it began a history anew, from the files as they were
            after, _ = carry(repository.objects, repository.tree_of(base), began_on, after, or_built_on=True)
        moved.append(step._replace(parents=[base, *step.parents[1:]], before=before, after=after, is_new=True))
        before = after
    return AgentCommits(began_on or base, moved)


def replayed(
    repository: Repository,
    steps: Sequence[CommitChange],
    onto: str | None,
    without: Iterable[str] = (),
    *,
    adding_untracked: bool = False,
) -> str | None:
    """Make the changes again as unsigned commits of the owner's, and return the last.

    Files that conflict, and new ones in `without`, are left out. With `adding_untracked`, a file that a commit changes
    and `onto` lacks is added whole.
    """
    objects, tree, unwanted = repository.objects, repository.tree_of(onto), set(without)
    for step in steps:
        if not step.is_new and step.parents[:1] == [onto]:
            onto, tree = step.commit, step.after
            continue
        changes, tracked = objects.changes(step.before, step.after), objects.files(tree)
        added = [p for p, (old, new) in changes.items() if new and (not old or (adding_untracked and p not in tracked))]
        left_out = [path for path in added if not unwanted.isdisjoint((path, *disk.parents(path)))]
        before = objects.edit(step.before, {path: None for path in added if changes[path].old})
        after = objects.edit(step.after, dict.fromkeys(left_out))
        merged = after if tree == before else carry(objects, tree, before, after)[0]
        if merged != tree or step.parents[1:]:
            message = defused(step.message)
            onto = repository.commit(merged, onto, message, *step.parents[1:], sign=False, date=step.date)
            tree = merged
    return onto


def signed(repository: Repository, base: str | None, tip: str) -> str:
    """Give `tip` with its new commits since `base` signed, if the owner signs."""
    for step in changes_of(repository, tip, [base]) if tip != base and repository.signs else ():
        if step.is_new:
            tip = base = repository.commit(step.after, base, step.message, *step.parents[1:], date=step.date)
        else:
            tip = base = step.commit
    return tip


def index_after(store: Objects, repository: Repository, checkpoint: Checkpoint, head: str | None) -> tuple[str, str]:
    """The index as a tree, and as it is once HEAD has moved to `head`. What was staged stays staged."""
    index = staging.index_tree(store, repository, checkpoint)
    return index, carry(repository.objects, index, repository.tree_of(checkpoint.head), repository.tree_of(head))[0]


def staged_after(store: Objects, repository: Repository, checkpoint: Checkpoint, head: str | None) -> str | None:
    if checkpoint.staged is None or head == checkpoint.head:
        return checkpoint.staged
    _, index = index_after(store, repository, checkpoint, head)
    return staging.record(store, repository, repository.objects.changes(repository.tree_of(head), index))
