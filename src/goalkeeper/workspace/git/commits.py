"""Commits of the files on disk, added as the user's git would add them. No index, HEAD or branch is touched."""

import os
import stat
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from goalkeeper.errors import BadInput
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.workspace import disk
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git.command import Git, as_fields, disk_errors
from goalkeeper.workspace.git.messages import defused
from goalkeeper.workspace.git.objects import SUBMODULE, Entry, File
from goalkeeper.workspace.git.repository import Repository

KEPT = "Keep the work that was not committed"
_SETTINGS = {"core.splitIndex": "false", "core.sparseCheckout": "false", "core.safecrlf": "false"}


class FileSize(NamedTuple):
    """How many lines of a file a change adds and removes. A binary file counts as one of each."""

    path: str
    added: int
    removed: int


@disk_errors()
def commit_uncommitted(
    checkpoints: Checkpoints, checkpoint: Checkpoint, also: Collection[str], message: str = KEPT, *, only: bool = False
) -> str:
    """Commit the checkpoint's files on top of its head, or return the head if nothing is uncommitted.

    Of the untracked files it takes only those in `also`, since the others may be private. With `only`, it
    takes no other tracked file either.
    """
    repository, head = repository_of(checkpoints.root), head_of(checkpoint, checkpoints.root)
    repository.require_at_rest("no branch was made")
    files = checkpoints.files(checkpoint.tree)
    wanted = set(also) if only else {*repository.git.fields("ls-files", "-z"), *repository.objects.files(head), *also}
    paths = (uncommitted(repository, head, files) - overlooked(repository)) & wanted
    heads = {path: submodule.head() for path, submodule in cloned_submodules(repository, nested=False)}
    tree = tree_with(repository, repository.root, head, paths, files)
    tree = repository.objects.edit(tree, {path: Entry(SUBMODULE, oid) for path, oid in heads.items() if oid})
    is_clean = tree == repository.tree_of(head)
    return head if is_clean else repository.commit(tree, head, defused(message))


def uncommitted(repository: Repository, head: str | None, files: Mapping[str, Entry]) -> set[str]:
    """The paths outside submodules whose bytes are not those of the commit. A filter may make up for that."""
    committed = repository.files(head)
    paths = {path for path, entry in files.items() if committed.get(path) != entry} | (committed.keys() - files.keys())
    submodules = {*gitlinks(repository, head), *(path for path, _ in cloned_submodules(repository, nested=False))}
    return paths - submodules - inside(submodules, paths)


def untracked(repository: Repository, head: str | None, files: Mapping[str, Entry]) -> set[str]:
    return uncommitted(repository, head, files) - repository.files(head).keys()


def left_out_of_checkout(repository: Repository) -> set[str]:
    """Give the files that a sparse checkout lacks, though nobody deleted them."""
    return {row[2:] for row in repository.git.fields("ls-files", "-z", "-t") if row[0] == "S"}


def overlooked(repository: Repository) -> set[str]:
    """The files whose changes the owner has told git to pass over, as for a local password."""
    return {row[2:] for row in repository.git.fields("ls-files", "-z", "-v") if row[0] == "S" or row[0].islower()}


def commit_paths(
    repository: Repository, root: Path, parent: str, paths: Collection[str], present: Collection[str], message: str
) -> str:
    """An unsigned commit of these paths as they are in `root`, or `parent` itself if git sees no difference.

    What changed inside a submodule is committed there, and kept by a ref.
    """
    links, edits = gitlinks(repository, parent), {}
    for path, entry in links.items():
        inner = {each.removeprefix(f"{path}/") for each in inside({path}, paths)}
        if inner and (submodule := Repository.at(repository.root / path)):
            there = {each for each in inner if f"{path}/{each}" in present}
            if (commit := commit_paths(submodule, root / path, entry.oid, inner, there, message)) != entry.oid:
                submodule.keep(commit)
                edits[path] = Entry(SUBMODULE, commit)
    own = set(paths) - links.keys() - inside(set(links), paths)
    tree = repository.objects.edit(tree_with(repository, root, parent, own, present), edits)
    return parent if tree == repository.tree_of(parent) else repository.commit(tree, parent, message, sign=False)


def tree_with(repository: Repository, root: Path, parent: str | None, paths: set[str], present: Collection[str]) -> str:
    """Give the parent's tree with these paths as git would add them from `root`.

    The owner's own settings name the filters that run, and never those of a tree that an agent could write.
    """
    if not paths:
        return repository.tree_of(parent)
    written = {path for path in paths if path in present}
    with tempfile.TemporaryDirectory() as scratch:
        git = Git(repository.git_dir, root, _SETTINGS, index=Path(scratch, "index"))
        git.run("read-tree", "--no-recurse-submodules", parent or "--empty")
        git.run("update-index", "--force-remove", "-z", "--stdin", stdin=as_fields(paths - written))
        git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=as_fields(written))
        return git.line("write-tree", "--missing-ok")  # a partial clone lacks the files that it never needed


def gitlinks(repository: Repository, commit: str | None) -> dict[str, Entry]:
    return {path: entry for path, entry in repository.files(commit).items() if entry.mode == SUBMODULE}


def cloned_submodules(repository: Repository, *, nested: bool = True) -> Iterator[tuple[str, Repository]]:
    for path in repository.submodules() if (repository.root / ".gitmodules").exists() else ():
        if disk.is_folder(repository.root / path) and (submodule := Repository.at(repository.root / path)):
            yield path, submodule
            yield from ((f"{path}/{inner}", each) for inner, each in cloned_submodules(submodule)) if nested else ()


def inside(folders: set[str], paths: Collection[str]) -> set[str]:
    return {path for path in paths if not folders.isdisjoint(disk.parents(path))} if folders else set()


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


@disk_errors()
def checked_out(repository: Repository, old: str, new: str) -> dict[str, File | None]:
    """What differs between two commits, as a checkout would write it: line endings and filters apply."""
    changes = repository.objects.changes(old, new)
    modes = {path: entry.mode for path, (_, entry) in changes.items() if entry and entry.mode != SUBMODULE}
    edits: dict[str, File | None] = {
        path: None for path, (before, _) in changes.items() if before and before.mode != SUBMODULE
    }
    with tempfile.TemporaryDirectory() as scratch:
        git = Git(repository.git_dir, repository.root, {"core.splitIndex": "false"}, index=Path(scratch, "index"))
        git.run("read-tree", "--no-recurse-submodules", new)
        git.run("checkout-index", f"--prefix={scratch}/files/", "-z", "--stdin", stdin=as_fields(modes))
        return edits | {path: File(mode, _content(Path(scratch, "files", path))) for path, mode in modes.items()}


def _content(path: Path) -> bytes:
    return os.fsencode(os.readlink(path)) if stat.S_ISLNK(path.lstat().st_mode) else path.read_bytes()
