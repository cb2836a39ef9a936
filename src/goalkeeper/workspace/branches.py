"""The branch that work lands on: naming it, and moving it only while it is Goalkeeper's own."""

import itertools
import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from goalkeeper.errors import NeedsOwner
from goalkeeper.workspace import disk
from goalkeeper.workspace.commits import repository_of
from goalkeeper.workspace.repository import Repository

_LONGEST_NAME_BYTES = 100


def free_branch(checkout: Path, wanted: str, elsewhere: Iterable[str] = ()) -> str:
    """A valid name like `wanted` that clashes with no branch, even where file names ignore case."""
    listed = repository_of(checkout).git.line("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/")
    branches = {"head", *listed.lower().split("\n"), *map(str.lower, elsewhere)}
    name = "/".join(map(_valid_part, os.fsencode(wanted)[:_LONGEST_NAME_BYTES].decode(errors="ignore").split("/")))
    if not branches.isdisjoint(disk.parents(name.lower())):  # a branch cannot also be a folder of branches
        name = name.replace("/", "-")
    taken = branches | disk.folders_of(branches)
    candidates = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate.lower() not in taken)


def publish(repository: Repository, branch: str, commit: str) -> None:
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
    """A goal that waits publishes at each look, and mostly has nothing to move. A ref kept otherwise is left to git."""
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


def _valid_part(part: str) -> str:
    plain = re.sub(r"[^\w.-]+|\.{2,}", "-", part).strip(".-")
    return re.sub(r"\.lock$", "-lock", plain) or "goal"
