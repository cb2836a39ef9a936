"""Commits of the files on disk, added as the user's git would add them. No index, HEAD or branch is touched."""

import os
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

from goalkeeper.errors import BadInput
from goalkeeper.kernel.checkpoint import Checkpoint
from goalkeeper.workspace import disk
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git import Git, disk_errors
from goalkeeper.workspace.objects import SUBMODULE
from goalkeeper.workspace.repository import Repository

_SETTINGS = {"core.splitIndex": "false", "core.sparseCheckout": "false", "core.safecrlf": "false"}


@disk_errors()
def commit_uncommitted(checkpoints: Checkpoints, checkpoint: Checkpoint, message: str) -> str:
    """A commit on top of `checkpoint.head` with the files, which are at `checkpoint.tree`. The head, if clean."""
    repository, head = repository_of(checkpoints.root), head_of(checkpoint, checkpoints.root)
    committed, files = repository.objects.files(head), checkpoints.files(checkpoint.tree)
    submodules = set(repository.submodules())
    # A sparse checkout lacks files that nobody deleted.
    skipped = {row[2:] for row in repository.git.fields("ls-files", "-z", "-t") if row[0] == "S"}
    differing = {path for path, entry in files.items() if committed.get(path) != entry} - skipped
    written = differing - inside(submodules, differing)
    present = {path for path in submodules if Repository.at(repository.root / path)}
    deleted = committed.keys() - files.keys() - submodules - skipped
    return commit_paths(repository, head, written | present, deleted, message)


def commit_paths(
    repository: Repository, parent: str, written: Iterable[str], deleted: Iterable[str], message: str
) -> str:
    """A commit on top of `parent`, or `parent` itself if git sees no difference."""
    with tempfile.TemporaryDirectory() as scratch:
        git = Git(repository.git_dir, repository.root, _SETTINGS, index=Path(scratch, "index"))
        git.run("read-tree", "--no-recurse-submodules", parent)
        git.run("update-index", "--force-remove", "-z", "--stdin", stdin=_listing(deleted))
        git.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=_listing(written))
        tree = git.line("write-tree")
    return parent if tree == repository.tree_of(parent) else repository.commit(tree, parent, message)


def submodules_in(repository: Repository, commit: str) -> set[str]:
    return {path for path, entry in repository.objects.files(commit).items() if entry.mode == SUBMODULE}


def inside(folders: set[str], paths: Collection[str]) -> set[str]:
    return {path for path in paths if not folders.isdisjoint(disk.parents(path))}


def repository_of(checkout: Path) -> Repository:
    if repository := Repository.at(checkout):
        return repository
    raise BadInput(
        "not_a_repository",
        f"Worktrees need a git repository, and {checkout} is not the top of one.",
        "Run `git init` there and commit the files, or run one agent in place.",
    )


def head_of(checkpoint: Checkpoint, checkout: Path) -> str:
    if checkpoint.head:
        return checkpoint.head
    raise BadInput(
        "no_commit",
        f"Worktrees start from a commit, and {checkout} has none yet.",
        "Make one with `git add -A && git commit`, or run one agent in place.",
    )


def _listing(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in sorted(paths)))
