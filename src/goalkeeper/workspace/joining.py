"""Joining someone else's commit to ours, in the user's repository. No file, index or branch is touched."""

import os
import stat
import tempfile
from pathlib import Path
from typing import NamedTuple

from goalkeeper.workspace.git import Git, disk_errors
from goalkeeper.workspace.merge import merge
from goalkeeper.workspace.objects import SUBMODULE, File
from goalkeeper.workspace.repository import Repository


class Joined(NamedTuple):
    commit: str
    parted_at: str  # their changes are those since this commit
    conflicts: tuple[str, ...] = ()


def join(repository: Repository, ours: str, theirs: str, since: str | None = None) -> Joined:
    """A merge. With `since`, their history is kept as it is, and our work after that commit goes on top of it."""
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
    """The commit that `join` made, with the files of `resolution`, so that its markers enter no history."""
    header, _, message = repository.git.line("cat-file", "commit", joined).partition("\n\n")
    first, *others = (row.removeprefix("parent ") for row in header.split("\n") if row.startswith("parent "))
    repository.keep(joined)  # the log names it
    return repository.commit(repository.tree_of(resolution), first, message, *others)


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
        listing = os.fsencode("".join(f"{path}\0" for path in modes))
        git.run("checkout-index", f"--prefix={scratch}/files/", "-z", "--stdin", stdin=listing)
        return edits | {path: File(mode, _content(Path(scratch, "files", path))) for path, mode in modes.items()}


def _content(path: Path) -> bytes:
    return os.fsencode(os.readlink(path)) if stat.S_ISLNK(path.lstat().st_mode) else path.read_bytes()
