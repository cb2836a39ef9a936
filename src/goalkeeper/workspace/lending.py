"""Lending a snapshot what no checkpoint holds: `.env`, build output, dependencies."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from goalkeeper.kernel.base import Value
from goalkeeper.workspace import disk
from goalkeeper.workspace.coverage import CACHES, holds_build_output, holds_dependencies
from goalkeeper.workspace.stamps import per_listing

COPY_LIMIT_FILES = 500
COPY_LIMIT_BYTES = 32_000_000


class Loan(Value, frozen=True):
    """A live folder, or a large file, shared into the snapshot at a relative path."""

    source: Path
    path: str
    writable: bool = True


class LendingTerms(NamedTuple):
    generated: bool = True  # dependencies and build output are lent too
    reserved: tuple[str, ...] = ()  # paths that will be filled later, so that no loan may cover them
    may_share: Callable[[Path], bool] = lambda _: True  # anything else is copied, however large


USUAL_TERMS = LendingTerms()


class Lender:
    def __init__(self, live: Path, snapshot: Path, *, mounted: bool, terms: LendingTerms = USUAL_TERMS) -> None:
        self._terms = terms
        self._live = live
        self._snapshot = snapshot
        self._mounted = mounted

    def lend(self, declared: Iterable[str], files: Collection[str], folders: Collection[str]) -> list[Loan]:
        """Copy what is small and share the rest. The exported files and folders are never covered over."""
        loans = []
        wanted = {path.rstrip("/") for path in declared} | set(generated_folders(self._live, folders))
        pending = [path for path in wanted if wanted.isdisjoint(disk.parents(path))]
        folders = {*folders, *disk.folders_of(self._terms.reserved)}
        while pending:
            path = pending.pop()
            source = self._live / path
            if path in files or path in self._terms.reserved:
                continue
            if not (disk.is_reachable(self._live, path) and disk.is_reachable(self._snapshot, path)):
                continue
            if not self._terms.generated and is_generated(source):
                continue
            if path in folders:  # never through a link, which could lead to what the wall hides
                pending += (f"{path}/{entry.name}" for entry in disk.entries(source) if disk.is_folder(source))
            elif not ((disk.is_folder(source) and holds_dependencies(source)) or _is_large(source)):
                self._copy(source, self._snapshot / path)
            elif self._terms.may_share(source):
                loans.append(Loan(source, path))
            else:
                self._copy(source, self._snapshot / path, skipped=())
        return sorted(loans, key=lambda loan: loan.path)

    def place(self, loan: Loan) -> None:
        """Make the loan's mount point, or without a wall, link it."""
        location = self._snapshot / loan.path
        location.parent.mkdir(parents=True, exist_ok=True)
        if self._mounted and loan.source.is_dir():
            location.mkdir()
        elif self._mounted:
            location.touch()
        elif loan.source.name == "node_modules":
            self._link_packages(loan.source, location)
        else:
            location.symlink_to(loan.source)

    def _copy(self, source: Path, location: Path, skipped: Collection[str] = CACHES) -> None:
        """Copy with mtimes, which builds go by."""
        if os.path.lexists(source) and source.name not in skipped:
            location.parent.mkdir(parents=True, exist_ok=True)
            disk.copy_tree(str(source), str(location), skipped, os.readlink if self._mounted else self._counterpart)

    def _link_packages(self, source: Path, location: Path) -> None:
        """Link package by package, so that a link to one of the project's own packages can lead into the snapshot."""
        location.mkdir()
        for entry in disk.entries(source):
            if entry.is_symlink():
                os.symlink(self._counterpart(source / entry.name), f"{location}/{entry.name}")
            elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
                self._link_packages(source / entry.name, location / entry.name)
            elif entry.is_file() and entry.name.startswith(".") and not _is_large(source / entry.name):
                self._copy(source / entry.name, location / entry.name)  # a package manager's record of this folder
            else:
                os.symlink(entry.path, f"{location}/{entry.name}")

    def _counterpart(self, link: Path | str) -> Path:
        """Where a live link must lead from the snapshot."""
        target = Path(os.path.realpath(link))
        return self._snapshot / target.relative_to(self._live) if target.is_relative_to(self._live) else target


def is_generated(folder: Path) -> bool:
    return holds_dependencies(folder) or holds_build_output(folder)


def generated_folders(root: Path, folders: Collection[str]) -> Iterator[str]:
    """The dependencies and build output that lie among the folders of a tree."""
    top = str(root)
    for prefix in ("", *(f"{folder}/" for folder in folders)):
        for name in _folders_in(f"{top}/{prefix}"):
            path = prefix + name
            if path not in folders and is_generated(root / path):
                yield path


@per_listing
def _folders_in(folder: str) -> tuple[str, ...]:
    return tuple(entry.name for entry in disk.entries(folder) if entry.is_dir())


def _is_large(source: Path) -> bool:
    pending, count, size_bytes = [str(source)], 0, 0
    while pending and count <= COPY_LIMIT_FILES and size_bytes <= COPY_LIMIT_BYTES:
        location = pending.pop()
        status = disk.status_of(location)
        if status and stat.S_ISDIR(status.st_mode):
            inside = [entry.path for entry in disk.entries(location) if entry.name not in CACHES]
            pending += inside
            count += len(inside)
        elif status:
            size_bytes += status.st_size
    return count > COPY_LIMIT_FILES or size_bytes > COPY_LIMIT_BYTES
