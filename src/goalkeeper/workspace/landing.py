"""Landing a turn's change: in the owner's checkout, or on the goal's branch.

A turn works in a private tree, and the owner may have changed anything meanwhile. So each landing is a three-way merge
of the turn's start, the turn's end and what is there now. Every step is safe to repeat after a kill.

- In the checkout, `land_commits` moves HEAD and the index, and `land_files` writes the files.
- On a branch, `PrivateTree.commit` makes the commits, and `publish` moves the branch to them.
- When someone else has pushed to that branch, `join` takes their commits in.

`git/merge.py` merges the trees.
"""

import itertools
import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from goalkeeper.errors import NeedsOwner, StoreError
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.workspace import disk
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git import history, staging
from goalkeeper.workspace.git.command import disk_errors
from goalkeeper.workspace.git.commits import repository_of
from goalkeeper.workspace.git.merge import carry, merge
from goalkeeper.workspace.git.objects import Objects
from goalkeeper.workspace.git.repository import Repository

_LONGEST_NAME_BYTES = 100
TRIES = 3  # the owner may be committing at this very moment


@disk_errors()
def land_files(checkout: Checkpoints, before: str, after: str) -> list[str]:
    """Make the change from `before` to `after` in the checkout.

    Returns the files in which the owner has changed the same lines. Those stay as the owner has them.
    """
    if before == after or not (left := checkout.apply(before, after)):
        return []
    files = checkout.files(after)
    rest = checkout.edit(before, {path: files.get(path) for path in left})
    live = checkout.with_live_files(before, left)
    merged, conflicts = carry(checkout.objects, live, before, rest)
    return sorted({*conflicts, *checkout.apply(live, merged)})


@disk_errors()
def land_commits(store: Objects, repository: Repository, before: str | None, after: str | None) -> None:
    """Put the commits from `before` to `after` on top of HEAD, wherever the owner has moved it meanwhile."""
    for tries_left in reversed(range(TRIES if after != before else 0)):
        try:
            return _land_commits(store, repository, before, after)
        except StoreError:
            if not tries_left:
                raise
    return None


def _land_commits(store: Objects, repository: Repository, before: str | None, after: str | None) -> None:
    head = repository.head()
    target = after if head == before else _on_top_of(repository, head, before, after)
    if target and target != head:
        now = Checkpoint("", head, staged=staging.record(store, repository, repository.staged(head)))
        if changes := repository.objects.changes(*history.index_after(store, repository, now, target)):
            repository.stage(changes)
        repository.advance_head(head, target)


def _on_top_of(repository: Repository, head: str | None, before: str | None, after: str | None) -> str | None:
    """Make the turn's commits again on `head`, which has moved since the turn began."""
    steps, tree = history.changes_of(repository, after, [before, head]), repository.tree_of(head)
    if not steps or carry(repository.objects, tree, steps[0].before, steps[-1].after)[0] == tree:
        return head  # they have landed already
    tip = history.replayed(repository, steps, head)
    return tip and history.signed(repository, head, tip)


def publish(repository: Repository, branch: str, commit: str) -> None:
    """Move the branch to `commit`, unless the owner has moved it or has it checked out."""
    record = f"refs/goalkeeper/published/{disk.name_for(branch)}"
    if all(_is_loose_at(repository, ref, commit) for ref in (f"refs/heads/{branch}", record)):
        return
    tip = repository.tip(branch)
    if tip and tip != commit:
        _require_unmoved(repository, branch, tip, record)
        _require_not_checked_out(repository, branch)
    # git checks the old tip again under its lock, so a commit that the owner makes meanwhile is not lost.
    move = f"update refs/heads/{branch} {commit} {tip}" if tip else f"create refs/heads/{branch} {commit}"
    script = os.fsencode(f"{move}\nupdate {record} {commit}\n")
    repository.git.run("update-ref", "--no-deref", "-m", "goalkeeper: land", "--stdin", stdin=script)


def _is_loose_at(repository: Repository, ref: str, commit: str) -> bool:
    """Read a ref without starting git, since a waiting goal publishes often and mostly has nothing to move."""
    try:
        return (repository.common_dir / ref).read_bytes() == f"{commit}\n".encode()
    except OSError:
        return False


def _require_unmoved(repository: Repository, branch: str, tip: str, record: str) -> None:
    if tip != repository.git.line("rev-parse", "-q", "--verify", record, ok=(0, 1)):
        rename = _command(repository.root, "branch", "-m", branch, free_branch(repository.root, f"{branch}-yours"))
        raise NeedsOwner(
            "branch_moved",
            f"The branch {branch} is at {tip[:12]}, where Goalkeeper did not put it, so it was left alone.",
            f"Keep those commits under another name with `{rename}`, then run again.",
        )


def _require_not_checked_out(repository: Repository, branch: str) -> None:
    if folder := repository.git.line("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}"):
        raise NeedsOwner(
            "branch_checked_out",
            f"The branch {branch} is checked out in {folder}, so it cannot move.",
            f"Run `{_command(Path(folder), 'switch', '--detach')}`, then run again.",
        )


def _command(folder: Path, *args: str) -> str:
    return shlex.join(["git", "-C", str(folder), *args])


def free_branch(checkout: Path, wanted: str, elsewhere: Iterable[str] = ()) -> str:
    """Give a valid name like `wanted` that clashes with no branch, even where file names ignore case."""
    listed = repository_of(checkout).git.line("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/")
    branches = {"head", *listed.lower().split("\n"), *map(str.lower, elsewhere)}
    name = "/".join(map(_valid_part, os.fsencode(wanted)[:_LONGEST_NAME_BYTES].decode(errors="ignore").split("/")))
    if not branches.isdisjoint(disk.parents(name.lower())):  # a branch cannot also be a folder of branches
        name = name.replace("/", "-")
    taken = branches | disk.folders_of(branches)
    candidates = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate.lower() not in taken)


def _valid_part(part: str) -> str:
    plain = re.sub(r"[^\w.-]+|\.{2,}", "-", part).strip(".-")
    return re.sub(r"\.lock$", "-lock", plain) or "goal"


class Joined(NamedTuple):
    commit: str
    parted_at: str  # their changes are those since this commit
    conflicts: tuple[str, ...] = ()


def join(repository: Repository, ours: str, theirs: str, since: str | None = None) -> Joined:
    """Merge someone else's commit with ours. No file, index or branch is touched.

    With `since`, their history is kept as it is, and our work after that commit goes on top of it.
    """
    base = since or repository.git.line("merge-base", ours, theirs, ok=(0, 1)) or repository.tree_of(None)
    if base in (ours, theirs):
        return Joined(theirs if base == ours else ours, base)
    tree, conflicts = merge(repository.objects, base, repository.tree_of(theirs), ours)
    if since:
        commit = repository.commit(tree, theirs, "Carry the work over to the rewritten branch")
    else:
        commit = repository.commit(tree, ours, f"Merge {theirs[:12]}", theirs)
    return Joined(commit, base, tuple(conflicts))


def folded(repository: Repository, joined: str, resolution: str) -> str:
    """Make the commit from `join` again with the files of `resolution`, so that no history has its conflict markers."""
    header, _, message = repository.git.line("cat-file", "commit", joined).partition("\n\n")
    first, *others = (row.removeprefix("parent ") for row in header.split("\n") if row.startswith("parent "))
    repository.keep(joined)  # the log names it
    return repository.commit(repository.tree_of(resolution), first, message, *others)
