"""git's record of a linked worktree, in the owner's repository and in each of its submodules."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from goalkeeper.workspace import disk
from goalkeeper.workspace.repository import Repository

_CHANGING = threading.Lock()  # `git worktree add` fails if it meets another's half-written record


def register(repository: Repository, location: Path, commit: str) -> None:
    """Make a worktree with no files. It is locked, or a prune from behind a wall that hides it would drop it."""
    with _CHANGING:
        repository.git.run("worktree", "add", "--quiet", "--detach", "--no-checkout", "--lock", str(location), commit)
    for path, submodule in _submodules(repository):
        if head := submodule.head():
            register(submodule, location / path, head)


def unregister(repository: Repository, location: Path) -> None:
    """Unlike `git worktree prune`, this leaves the owner's other worktrees alone."""
    for path, submodule in _submodules(repository):
        unregister(submodule, location / path)
    with _CHANGING:
        for record in list(_records(repository, location)):
            disk.destroy(str(record))


def registered(repository: Repository, location: Path) -> Repository | None:
    """The worktree at `location`, if it and the repository still name each other."""
    found = Repository.at(location)
    return found if found and found.git_dir in _records(repository, location) else None


def settle(repository: Repository, location: Path, commit: str) -> None:
    """Give a new worktree its index, and likewise each submodule in it."""
    if worktree := registered(repository, location):
        worktree.detach_at(commit)
        for path in worktree.submodules():  # one that was never cloned is an empty folder, or git takes it for deleted
            if disk.is_reachable(location, path):
                (location / path).mkdir(parents=True, exist_ok=True)
    for path, submodule in _submodules(repository):
        if head := submodule.head():
            settle(submodule, location / path, head)


def _records(repository: Repository, location: Path) -> Iterator[Path]:
    for pointer in repository.common_dir.glob("worktrees/*/gitdir"):
        with suppress(FileNotFoundError):
            link = os.fsdecode(pointer.read_bytes()).removesuffix("\n")
            if os.path.normpath(pointer.parent / link) == str(location / ".git"):
                yield pointer.parent.resolve()


def _submodules(repository: Repository) -> Iterator[tuple[str, Repository]]:
    for path in repository.submodules():
        if disk.is_folder(repository.root / path) and (submodule := Repository.at(repository.root / path)):
            yield path, submodule
