"""One runner to a workspace. The system frees the lock when its process ends, however that happens."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from goalkeeper.errors import Refused

PATIENCE_S = 0.5  # `holder` takes the lock for an instant, which must not turn a runner away


@contextmanager
def exclusive(path: Path, purpose: str, patience_s: float = 0) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+", encoding="utf-8") as file:
        deadline = time.monotonic() + max(patience_s, PATIENCE_S)
        while not _take(file, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise Refused(
                    "workspace_busy",
                    f"This workspace is in use by {_name_in(file)}.",
                    "Watch it with `goalkeeper status`, or stop it with `goalkeeper goal pause`.",
                )
            time.sleep(0.02)
        file.truncate(0)
        file.write(f"{purpose} (process {os.getpid()})")
        file.flush()
        yield


def holder(path: Path) -> str | None:
    try:
        with path.open(encoding="utf-8") as file:
            return None if _take(file, fcntl.LOCK_SH) else _name_in(file)
    except FileNotFoundError:
        return None


def _take(file: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _name_in(file: IO[str]) -> str:
    file.seek(0)
    return file.read() or "another Goalkeeper process"
