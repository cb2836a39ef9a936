"""The owner's repository, which is only read, and copies of its trees that hold nothing of its history."""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from goalkeeper.errors import BadInput
from goalkeeper.experiment.tasks.base import start_repository
from goalkeeper.sandbox.git_dirs import remotes_of
from goalkeeper.sandbox.places import real
from goalkeeper.verify.pins.globs import exactly
from goalkeeper.workspace import disk
from goalkeeper.workspace.coverage import holds_dependencies
from goalkeeper.workspace.git.objects import SUBMODULE, Entry, Objects
from goalkeeper.workspace.git.repository import Repository
from goalkeeper.workspace.lending import generated_folders
from goalkeeper.workspace.relocation import Relocation

Files = tuple[Objects, Mapping[str, Entry]]

_WITH_THE_PROJECT_INSTALLED = (".tox", ".nox")


def repository_around(folder: Path) -> Repository:
    if not folder.is_dir() or not (found := next(filter(None, map(Repository.at, (folder, *folder.parents))), None)):
        raise BadInput("no_repository", f"{folder} is not a folder of a git checkout.", "Name your project's folder.")
    return found


def places_with_answers(repository: Repository) -> Iterator[Path]:
    """Give the checkout, and every other place on this machine that git knows to hold its commits."""
    yield from (repository.root, repository.common_dir)
    for command, label in (
        (("worktree", "list", "--porcelain"), "worktree "),
        (("count-objects", "-v"), "alternate: "),
    ):
        lines = repository.git.line("-c", "core.quotePath=false", *command).splitlines()
        yield from (real(line.removeprefix(label)) for line in lines if line.startswith(label))
    remotes = (repository.root / url.removeprefix("file://") for _, url in remotes_of(repository.root))
    yield from map(real, filter(os.path.exists, remotes))


def dependencies(repository: Repository, paths: Collection[str]) -> list[str]:
    """Give the checkout's environments, such as `.venv`. Build output stays behind, since it is made of the answer."""
    found = (repository.root / path for path in generated_folders(repository.root, disk.folders_of(paths)))
    kept = (each for each in found if holds_dependencies(each) and each.name not in _WITH_THE_PROJECT_INSTALLED)
    return sorted(each.relative_to(repository.root).as_posix() for each in kept)


def lay_out(repository: Repository, folder: Path, *layers: Files) -> None:
    """Make a repository of one commit, with copies of the dependencies. Where two layers clash, the earlier wins."""
    folder.mkdir(parents=True, exist_ok=True)
    for objects, files in layers:
        plain = {path: entry for path, entry in files.items() if entry.mode != SUBMODULE}
        for (path, entry), blob in zip(plain.items(), objects.blobs(e.oid for e in plain.values()), strict=True):
            if _is_free(folder, path):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                disk.create(str(folder / path), entry.mode, blob)
    start_repository(folder, "--force")
    lent = dependencies(repository, [path for _, files in layers for path in files])
    for path in lent:
        if _is_free(folder, path):
            Relocation(repository.root, folder).copy(path)
    disk.write(folder / ".git/info/exclude", os.fsencode("".join(f"{exactly(path)}\n" for path in lent)))


def _is_free(folder: Path, path: str) -> bool:
    is_inside = {"..", ".git"}.isdisjoint(path.lower().split("/"))
    return is_inside and disk.is_reachable(folder, path) and not os.path.lexists(folder / path)
