"""Telling that a file has not changed without reading it.

git's index does the same, but commonly to the second, so it misses a quick edit that restores the mtime.
"""

import marshal
import os
import stat
import time
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, TypeVar

from goalkeeper.workspace import disk

# The mtime in the high bits, and in the low ones a fingerprint, which is 0 if the file is too new to be sure of.
# It is one number because a large tree's stamps are held several times over, and a tuple takes thrice the memory.
Stamp = int
T = TypeVar("T")

_FINGERPRINT_BITS = 64
_FINGERPRINT_MASK = (1 << _FINGERPRINT_BITS) - 1
_FOLDERS_REMEMBERED = 20_000
_SECOND_NS = 1_000_000_000
_FINE_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2 * _SECOND_NS


def stamp_of(status: os.stat_result, now_ns: int) -> Stamp:
    """No program can set a ctime, but two writes within one tick of the file system's clock share it."""
    changed_ns = status.st_ctime_ns
    tick_ns = _FINE_TICK_NS if changed_ns % _SECOND_NS else _COARSE_TICK_NS
    is_too_new = changed_ns + tick_ns > now_ns
    fingerprint = 0 if is_too_new else hash((changed_ns, status.st_size, status.st_mode, status.st_ino))
    return status.st_mtime_ns << _FINGERPRINT_BITS | fingerprint & _FINGERPRINT_MASK


def mtime_of(stamp: Stamp) -> int:
    return stamp >> _FINGERPRINT_BITS


def is_certain(stamp: Stamp) -> bool:
    """Say whether any later change to the file would give it another stamp."""
    return stamp & _FINGERPRINT_MASK != 0


def stamp_at(location: str) -> Stamp:
    now_ns = time.time_ns()
    status = disk.status_of(location)
    return stamp_of(status, now_ns) if status else 0


def stamps_under(root: Path, paths: Iterable[str]) -> dict[str, Stamp]:
    """Stamp those of the paths that are files or symlinks. Every turn does this to whole trees, so it is kept tight."""
    stamps = {}
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)  # so that the way to it is not walked for each file
    try:
        for path in paths:
            now_ns = time.time_ns()
            try:
                status = os.lstat(path, dir_fd=folder)
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                stamps[path] = stamp_of(status, now_ns)
    finally:
        os.close(folder)
    return stamps


def per_listing(look: Callable[[str], T]) -> Callable[[str], T]:
    """Looks at a folder again only once an entry has come or gone. Several steps of a turn walk the same folders."""
    remembered: dict[str, tuple[Stamp, T]] = {}

    @wraps(look)
    def looked(folder: str) -> T:
        stamp, known = stamp_at(folder), remembered.get(folder)
        if known and known[0] == stamp:
            return known[1]
        if len(remembered) >= _FOLDERS_REMEMBERED:
            remembered.clear()
        found = look(folder)
        if is_certain(stamp):
            remembered[folder] = stamp, found
        return found

    return looked


class Stamped(NamedTuple):
    """A folder that held exactly `tree` when its files had these stamps."""

    tree: str
    stamps: dict[str, Stamp]

    def doubts(self, found: Mapping[str, Stamp]) -> list[str]:
        """List the files that may have changed, given the stamps that they have now."""
        known = self.stamps.get
        return [path for path, stamp in found.items() if known(path) != stamp or not is_certain(stamp)]


class StampsFile:
    """It is read each time, since another process may have written it, and decoded only if one has."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._known = b"", Stamped("", {})

    def save(self, stamped: Stamped) -> None:
        # marshal is quick, and unlike JSON libraries it takes names that are not valid Unicode.
        disk.write(self._file, content := marshal.dumps(tuple(stamped)))
        self._known = sha256(content).digest(), stamped

    def load(self) -> Stamped:
        """Stamps only save time, so a missing or damaged file counts as none."""
        try:
            content = self._file.read_bytes()
            if (digest := sha256(content).digest()) != self._known[0]:
                self._known = digest, Stamped(*marshal.loads(content))
        except (OSError, EOFError, ValueError, TypeError):
            return Stamped("", {})
        return self._known[1]
