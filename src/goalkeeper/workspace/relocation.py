"""Copying ignored files from one tree to another, so that what led into the first leads into the second."""

import os
import re
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from goalkeeper.workspace import disk
from goalkeeper.workspace.coverage import CACHES

# A virtualenv spells out its own location, and that of an editable install, in these.
_NAMES_ITS_PLACE = re.compile(r"/\.?bin/[^/]+$|\.(pth|egg-link)$|/_[^/]*editable[^/]*\.py$|/direct_url\.json$")
_LONGEST_SCRIPT_BYTES = 1_000_000
_LONGEST_SHEBANG = 127
_BLOCK_BYTES = 4096


class Relocation:
    def __init__(self, giver: Path, taker: Path, newest_ns: int | None = None) -> None:
        """No copy gets a later mtime than `newest_ns`."""
        self._giver = giver
        self._taker = taker
        self._newest_ns = newest_ns
        self._givers_path = re.compile(re.escape(os.fsencode(giver)) + rb"(?![\w.-])")

    def copy(self, path: str, room_bytes: int | None = None) -> int | None:
        """Copy a path from the giver to the taker, or link it if it needs more room. Returns the room that is left."""
        source, location = f"{self._giver}/{path}", self._taker / path
        if not disk.is_reachable(self._taker, path):
            return room_bytes
        partial = str(location.with_name(disk.PARTIAL_NAME))
        location.parent.mkdir(parents=True, exist_ok=True)
        disk.destroy(partial)
        if room_bytes is not None and (size_bytes := _size_bytes(source, room_bytes)) > room_bytes:
            os.symlink(source, partial)
        else:
            disk.copy_tree(source, partial, CACHES, self._link_from, self._copy_file)
            room_bytes = None if room_bytes is None else room_bytes - size_bytes
        if disk.is_folder(location) or disk.is_folder(partial) or not os.path.lexists(partial):
            disk.destroy(str(location))
        with suppress(FileNotFoundError):
            os.replace(partial, location)
        return room_bytes

    def _copy_file(self, source: str, location: str) -> None:
        status = os.lstat(source)
        descriptor = os.open(location, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with open(descriptor, "wb") as copy, open(source, "rb") as original:
            if status.st_size < _LONGEST_SCRIPT_BYTES and _NAMES_ITS_PLACE.search(source, len(str(self._giver))):
                copy.write(self._moved(original.read()))
            elif not _cloned(original.fileno(), descriptor):
                shutil.copyfileobj(original, copy)
        os.chmod(location, stat.S_IMODE(status.st_mode) & 0o777)
        os.utime(location, ns=(status.st_atime_ns, min(status.st_mtime_ns, self._newest_ns or status.st_mtime_ns)))

    def _link_from(self, link: str) -> str:
        target = os.readlink(link)
        end = Path(os.path.normpath(os.path.join(os.path.dirname(link), target)))
        if not end.is_relative_to(self._giver):
            return str(end)
        return str(self._taker / end.relative_to(self._giver)) if os.path.isabs(target) else target

    def _moved(self, content: bytes) -> bytes:
        taker = os.fsencode(self._taker)
        moved = content if b"\0" in content else self._givers_path.sub(lambda _: taker, content)
        first, _, rest = moved.partition(b"\n")
        if first.startswith(b"#!" + taker) and b"python" in first and (b" " in taker or len(first) > _LONGEST_SHEBANG):
            program, space, options = first[2 + len(taker) :].partition(b" ")
            line = b'\'\'\'exec\' "%s"%s "$0" "$@"' % (taker + program, space + options)
            return b"#!/bin/sh\n%s\n' '''\n%s" % (line, rest)  # as pip writes it where a plain line would not work
        return moved


def _cloned(source: int, target: int) -> bool:
    """On a file system that can share blocks, this takes neither time nor space."""
    try:
        while os.copy_file_range(source, target, 1 << 30):
            pass
    except (AttributeError, OSError):
        return False
    return True


def _size_bytes(location: str, enough: int) -> int:
    pending, total = [location], 0
    while pending and total <= enough:
        if status := disk.status_of(current := pending.pop()):
            total += max(status.st_size, _BLOCK_BYTES)
            pending += (entry.path for entry in disk.entries(current)) if stat.S_ISDIR(status.st_mode) else ()
    return total
