"""A private tree's own copies of ignored files and dependencies. They are made once, and then kept up by the part.

A part is a file, or one installed package. Each has a stamp on both sides, which tells who has changed it since.
"""

import marshal
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from goalkeeper.workspace import disk
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.coverage import CACHES, holds_build_output, holds_dependencies
from goalkeeper.workspace.git.command import disk_errors
from goalkeeper.workspace.lending import generated_folders, is_generated
from goalkeeper.workspace.relocation import Relocation
from goalkeeper.workspace.stamps import per_listing

MOST_PARTS = 2_000  # in an ignored folder with more files, each of its entries is one part
COPY_LIMIT_BYTES = 1_000_000_000  # of one ignored folder that holds no dependencies. The rest is linked
_HOLD_PACKAGES = ("bin", ".bin", ".pnpm", "lib", "site-packages")
_PACKAGE_MARKERS = ("package.json", "__init__.py", "RECORD")
_TOOL_CACHES = (*CACHES, disk.PARTIAL_NAME, ".cache", ".vite", ".vite-temp")

Stamps = dict[str, int]


class _Record(NamedTuple):
    made_ns: int
    theirs: Stamps  # of the lender's parts, when they were copied
    ours: Stamps
    landed: set[str]  # the parts that were made here
    tops: list[str]  # the files and folders that were lent


class Landed(NamedTuple):
    kept_back: list[str]  # files of the owner's that were changed here
    dependencies: list[str]  # folders in which packages were added, changed or removed


class IgnoredCopies:
    def __init__(self, checkpoints: Checkpoints, file: Path, lent: Sequence[str], *, shares_rules: bool) -> None:
        """With `shares_rules`, what the owner begins to ignore later is copied too, and is not committed here."""
        self._shares_rules = shares_rules
        self._checkpoints = checkpoints
        self._root = checkpoints.root
        self._file = file
        self._lent = lent

    def generated(self, root: Path, tree: str) -> Iterator[str]:
        return generated_folders(root, self._checkpoints.folders(tree))

    def lent(self) -> set[str]:
        """Give what is lent, with what the owner has begun to ignore since the goal was declared."""
        return {*self._lent, *self._load().tops}

    def was_cleaned(self) -> bool:
        return not all(os.path.lexists(self._root / top) for top in self._load().tops)

    @disk_errors()
    def refresh(self, lender: Checkpoints, tree: str) -> list[str]:
        """Copy what the lender has changed, and what has been cleaned away here. Returns the dependencies among it."""
        record, files = self._load(), self._checkpoints.files(tree)
        tops = self._tops(lender, tree)
        found = {top: _parts(lender.root, top) for top in tops}
        theirs = {part: stamp for parts in found.values() for part, stamp in parts.items() if part not in files}
        if theirs == record.theirs and all(os.path.lexists(self._root / top) for top in tops):
            return []
        gone = record.theirs.keys() - theirs.keys()
        for part in gone:
            if part not in files and not os.path.lexists(lender.root / part) and disk.is_reachable(self._root, part):
                disk.destroy(f"{self._root}/{part}")
            record.ours.pop(part, None)
        # Builds go by mtime, so no output of the lender's may look newer than the sources here.
        copier, copied = Relocation(lender.root, self._root, newest_ns=record.made_ns), {}
        dependencies = {top for top in tops if holds_dependencies(lender.root / top)}
        for top, parts in found.items():
            is_missing = not os.path.lexists(self._root / top)
            room_bytes = None if top in dependencies else COPY_LIMIT_BYTES
            for part in [p for p in parts if p in theirs and (is_missing or record.theirs.get(p) != theirs[p])]:
                room_bytes = copier.copy(part, room_bytes)
                record.ours[part] = _stamp(f"{self._root}/{part}")
                record.landed.discard(part)
                copied[part] = top
            for folder in _empty_folders(lender.root, top) if is_missing else ():
                if disk.is_reachable(self._root, folder) and not os.path.lexists(self._root / folder):
                    (self._root / folder).mkdir(parents=True)
        if copied or gone:
            self._save(record._replace(theirs=theirs, tops=[top for top in tops if found[top]]))
        return [part for part, top in copied.items() if top in dependencies]

    @disk_errors()
    def land(self, checkout: Path, tree: str, is_in_scope: Callable[[str], bool]) -> Landed:
        """Give the checkout the new files. One of the owner's is replaced only if the scope names it."""
        record, landed, copier = self._load(), Landed([], []), Relocation(self._root, checkout)
        for top, changed in self._changed(record, tree):
            if holds_dependencies(self._root / top):
                landed.dependencies.append(top)
                continue
            for part in changed if not holds_build_output(self._root / top) else ():
                here, there = f"{self._root}/{part}", f"{checkout}/{part}"
                is_ours = part in record.landed or is_in_scope(part)
                if os.path.islink(here) or not os.path.exists(here) or not disk.is_reachable(checkout, part):
                    continue
                if not os.path.lexists(there) or (is_ours and _stamp(there) == record.theirs.get(part)):
                    copier.copy(part)
                    record.theirs[part] = _stamp(there)
                    record.landed.add(part)
                elif disk.entry_at(here) != disk.entry_at(there) or disk.is_folder(here):
                    landed.kept_back.append(part)
                record.ours[part] = _stamp(here)
        if record.landed or landed.kept_back:
            self._save(record)
        return landed

    @disk_errors()
    def changed_dependencies(self, tree: str) -> list[str]:
        """The packages that were added, changed or removed here."""
        changed = self._changed(self._load(), tree)
        return [part for top, parts in changed if holds_dependencies(self._root / top) for part in parts]

    @disk_errors()
    def pass_on(self, parts: Iterable[str], lender: Path) -> None:
        record, copier = self._load(), Relocation(self._root, lender)
        for part in parts:
            copier.copy(part)
            record.ours[part], record.theirs[part] = _stamp(f"{self._root}/{part}"), _stamp(f"{lender}/{part}")
        self._save(record)

    def _changed(self, record: _Record, tree: str) -> Iterator[tuple[str, list[str]]]:
        """Each ignored file or folder here that has changed, with the parts that are new, different or gone."""
        files = self._checkpoints.files(tree)
        for top in self._tops(self._checkpoints, tree):
            parts = _parts(self._root, top)
            gone = [
                part for part in record.ours.keys() - parts.keys() if record.ours[part] and part.startswith(f"{top}/")
            ]
            gone = [part for part in gone if not os.path.lexists(self._root / part)]
            if changed := sorted(gone + [part for part, _ in parts.items() - record.ours.items() if part not in files]):
                yield top, changed

    def _tops(self, workspace: Checkpoints, tree: str) -> list[str]:
        """Give the ignored files and folders to copy.

        Marked build output, such as Cargo's, is large and tied to its place, so each tree makes its own.
        """
        root = workspace.root
        others = self._beside(root, tree)
        tops = {*self._lent, *(path for path in others if os.path.isdir(root / path) and is_generated(root / path))}
        if self._shares_rules and not tops.issuperset(others):  # only then need git say what is ignored
            tops |= workspace.coverage.ignored_here()
        return sorted(
            top
            for top in tops
            if tops.isdisjoint(disk.parents(top))
            and disk.is_reachable(root, top)
            and (top.endswith(".egg-info") or holds_dependencies(root / top) or not holds_build_output(root / top))
        )

    def _beside(self, root: Path, tree: str) -> list[str]:
        """List what lies in the tree's folders and is no part of it."""
        files, folders, top = self._checkpoints.files(tree), self._checkpoints.folders(tree), str(root)
        prefixes = ("", *(f"{folder}/" for folder in folders))
        paths = (prefix + name for prefix in prefixes for name in _names_in(f"{top}/{prefix}"))
        return [path for path in paths if path not in files and path not in folders]

    def _load(self) -> _Record:
        if self._file.exists():
            return _Record(*marshal.loads(self._file.read_bytes()))
        return _Record(self._root.parent.stat().st_mtime_ns, {}, {}, set(), [])

    def _save(self, record: _Record) -> None:
        disk.write(self._file, marshal.dumps(tuple(record)))


def _parts(root: Path, top: str) -> Stamps:
    if not disk.is_folder(root / top):
        paths: Iterable[str] = [top]
    elif holds_dependencies(root / top):
        return _packages(root, top)
    elif len(paths := list(islice(_walk(root, top, lambda _: True), MOST_PARTS + 1))) > MOST_PARTS:
        paths = _walk(root, top, lambda _: False)
    return {path: stamp for path in paths if (stamp := _stamp(f"{root}/{path}"))}


@per_listing
def _names_in(folder: str) -> list[str]:
    return [sys.intern(each.name) for each in disk.entries(folder) if each.name not in (*CACHES, ".git")]


def _packages(root: Path, folder: str) -> Stamps:
    packages, others = _listing(f"{root}/{folder}")
    stamps = {f"{folder}/{name}": stamp for name, stamp in packages.items()}
    for path in (f"{folder}/{name}" for name in others):
        if disk.is_folder(root / path):
            stamps |= _packages(root, path)
        elif stamp := _stamp(f"{root}/{path}"):
            stamps[path] = stamp
    return stamps


@per_listing
def _listing(folder: str) -> tuple[Stamps, list[str]]:
    """The packages with their stamps, and the other entries. An installer replaces a package whole."""
    entries = [entry for entry in disk.entries(folder) if entry.name not in _TOOL_CACHES]
    folders = (entry for entry in entries if entry.is_dir(follow_symlinks=False))
    packages = {entry.name: _stamp(entry.path) for entry in folders if not _holds_packages(entry.path)}
    return packages, [entry.name for entry in entries if entry.name not in packages]


def _empty_folders(root: Path, top: str) -> Iterator[str]:
    """Find the empty folders. No part stands for them, and programs expect them, such as `log/`."""
    for folder, folders, files in os.walk(root / top) if disk.is_folder(root / top) else ():
        folders[:] = (name for name in folders if name not in CACHES)
        if not (folders or files):
            yield os.path.relpath(folder, root)


def _walk(root: Path, folder: str, enters: Callable[[str], bool]) -> Iterator[str]:
    for entry in disk.entries(f"{root}/{folder}"):
        path = f"{folder}/{entry.name}"
        if entry.name in CACHES or entry.name == disk.PARTIAL_NAME:
            continue
        if entry.is_dir(follow_symlinks=False) and enters(path):
            yield from _walk(root, path, enters)
        else:
            yield path


def _holds_packages(path: str) -> bool:
    above, _, name = path.rpartition("/")
    if above.endswith("/site-packages"):
        return False
    return name in _HOLD_PACKAGES or name.startswith("@") or (above.endswith("/lib") and name.startswith("py"))


def _stamp(location: str) -> int:
    """Give a number that changes with a part, or 0 if nothing is there.

    A package goes by one of its files, since compiling it changes its folder.
    """
    status = disk.status_of(location)
    if status and stat.S_ISDIR(status.st_mode):
        status = next(filter(None, (disk.status_of(f"{location}/{name}") for name in _PACKAGE_MARKERS)), status)
    return hash((status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode)) if status else 0
