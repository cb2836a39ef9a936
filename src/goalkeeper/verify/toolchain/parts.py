"""One file of a toolchain, and reading such files only when they have changed."""

import marshal
import os
import stat
import time
from base64 import urlsafe_b64encode
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import NamedTuple

from goalkeeper.workspace import disk
from goalkeeper.workspace.stamps import Stamp, is_certain, stamp_of

ANY_RELEASE = ""  # for a file that an installer may write anew at any time


class ToolFile(NamedTuple):
    path: Path
    digest: str
    # What an installer put it there as, or None if none did. A release is held from the first time that it is pinned.
    release: Callable[[], str | None] = lambda: None
    is_cache: bool = False  # bytecode, which Python makes again if it is missing
    is_packaged: bool = False  # an installer replaces all the files of its release at once


class Digests:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._is_saved = True
        try:
            self._known: dict[str, tuple[Stamp, str]] = marshal.loads(file.read_bytes())
        except (OSError, EOFError, ValueError, TypeError):
            self._known = {}

    def of(self, path: Path) -> str:
        """Give a file's hash as a wheel's RECORD spells it, or "" if it is no readable file."""
        with suppress(OSError):
            status = os.stat(path)
            stamp, (known_stamp, digest) = stamp_of(status, time.time_ns()), self._known.get(str(path), (None, ""))
            if stat.S_ISREG(status.st_mode) and not (is_certain(stamp) and stamp == known_stamp):
                with path.open("rb") as file:
                    digest = _spelled(file_digest(file, "sha256").digest())
                self._known[str(path)], self._is_saved = (stamp, digest), False
            return digest if stat.S_ISREG(status.st_mode) else ""
        return ""

    def save(self) -> None:
        if not self._is_saved:
            with suppress(OSError):  # they only save time
                disk.write(self._file, marshal.dumps(self._known))
            self._is_saved = True


def digest_of(text: str) -> str:
    return _spelled(sha256(os.fsencode(text)).digest())


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def files_under(path: Path, suffixes: tuple[str, ...], skipped: Container[str]) -> Iterator[Path]:
    """Find the files with these suffixes. A link to a folder is followed too, but each folder is entered once."""
    if path.name.endswith(suffixes) and os.path.isfile(path):
        yield path
    entered = set()
    for folder, folders, files in os.walk(path, followlinks=True):
        is_new = (place := os.path.realpath(folder)) not in entered
        entered.add(place)
        folders[:] = [name for name in folders if is_new and name not in skipped]
        yield from (Path(folder, name) for name in files if is_new and name.endswith(suffixes))


def _spelled(digest: bytes) -> str:
    return urlsafe_b64encode(digest).rstrip(b"=").decode()
