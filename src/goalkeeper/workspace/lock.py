"""One runner to a workspace. The system frees the lock when its process ends, however that happens."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from goalkeeper.errors import Refused

PATIENCE_S = 0.5  # `holder` takes the lock for an instant, which must not turn a runner away
_GIVEN_BACK = "\n"  # follows the holder's name in the file


@contextmanager
def exclusive(path: Path, purpose: str, patience_s: float = 0) -> Iterator[bool]:
    """Hold the lock, and give whether its last holder finished in good order, and so left nothing running."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+", encoding="utf-8", errors="replace") as file:
        deadline = time.monotonic() + max(patience_s, PATIENCE_S)
        while not try_to_take(file, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise Refused(
                    "workspace_busy",
                    f"This workspace is in use by {_name_in(file)}.",
                    "Watch it with `goalkeeper status`, or stop it with `goalkeeper goal pause`.",
                )
            time.sleep(0.02)
        was_given_back = _text_of(file).endswith(_GIVEN_BACK)
        file.truncate(0)
        file.write(f"{purpose} (process {os.getpid()})")
        file.flush()
        yield was_given_back
        with suppress(OSError):
            os.write(file.fileno(), _GIVEN_BACK.encode())


@contextmanager
def in_turn(path: Path) -> Iterator[None]:
    """Wait for a lock that is only ever held for one operation, and so needs no holder's name."""
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def holder(path: Path) -> str | None:
    try:
        with path.open(encoding="utf-8") as file:
            return None if try_to_take(file, fcntl.LOCK_SH) else _name_in(file)
    except FileNotFoundError:
        return None


def try_to_take(file: IO[str] | IO[bytes], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _name_in(file: IO[str]) -> str:
    return _text_of(file).removesuffix(_GIVEN_BACK) or "another Goalkeeper process"


def _text_of(file: IO[str]) -> str:
    file.seek(0)
    return file.read()
