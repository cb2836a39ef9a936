"""The file in which one run of a test runner is written down, a JSON line at a time."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from io import FileIO

JOURNALS = "GOALKEEPER_JOURNALS"  # the folder to write in; absent beneath a runner that is already reporting
SHIMS = "GOALKEEPER_SHIMS"
MAX_TEXT_CHARS = 2000

# Taken now, so that a test's mocks neither swallow a record nor count a call that the test did not make.
_getpid, _encode, _open = os.getpid, json.JSONEncoder().encode, FileIO


class Results:
    """What a probe can say about a run. A test that is mentioned twice under one `key` keeps its worst status."""

    def test(self, name: str, status: str, *, file: str = "", key: str = "", raised_in: str = "") -> None:
        self.write(event="test", name=name, status=status, file=file, key=key, raised_in=raised_in)

    def unloaded(self, status: str, *, name: str = "", file: str = "", raised_in: str = "") -> None:
        self.write(event="unloaded", name=name, status=status, file=file, raised_in=raised_in)

    def end(self, *, exhaustive: bool) -> None:
        self.write(event="end" if exhaustive else "stop")

    def write(self, **record: str) -> None:
        """Unless a subclass keeps it, the record is dropped."""


class Journal(Results):
    """While one is open, the runners that tests start find no folder to write in, and leave no report."""

    def __init__(self, folder: str, runner: str) -> None:
        self._pid = os.getpid()
        self._path = os.path.join(folder, f"{time.time_ns() // 1000}-{self._pid}.jsonl")
        self._environment = {name: os.environ[name] for name in (JOURNALS, "PATH") if name in os.environ}
        self.write(event="start", name=runner)

        del os.environ[JOURNALS]
        if "PATH" in os.environ:
            folders = os.environ["PATH"].split(os.pathsep)
            os.environ["PATH"] = os.pathsep.join(each for each in folders if each != os.environ.get(SHIMS))

    @classmethod
    def claim(cls, runner: str) -> Journal | None:
        """A journal for the outermost runner, and None for any other."""
        return cls(os.environ[JOURNALS], runner) if JOURNALS in os.environ else None

    def release(self) -> None:
        os.environ.update(self._environment)

    def write(self, **record: str) -> None:
        if _getpid() != self._pid:  # a test forked
            return
        line = _encode({field: text[:MAX_TEXT_CHARS] for field, text in record.items() if text}) + "\n"
        # Opened afresh each time, because a test may close every descriptor.
        with suppress(OSError), _open(self._path, "ab") as file:
            file.write(line.encode())
