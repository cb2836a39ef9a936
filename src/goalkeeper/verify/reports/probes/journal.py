"""The file in which one run of a test runner is written down, a JSON line at a time.

The tests can write that file too. So each line is numbered, and sealed with a key that went out through a pipe
before any test was imported.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from hashlib import sha256
from io import FileIO
from itertools import count

JOURNALS = "GOALKEEPER_JOURNALS"  # the folder to write in; absent beneath a runner that is already reporting
SHIMS = "GOALKEEPER_SHIMS"
CANARY = "GOALKEEPER_CANARY"  # the pipe, if tests that must fail are to be planted
CHANNEL = "channel"  # the pipe's name among the journals
MAX_TEXT_CHARS = 2000

# Taken now, so that a test's mocks neither swallow a record nor count a call that the test did not make.
_getpid, _encode, _open = os.getpid, json.JSONEncoder().encode, FileIO
_open_descriptor, _TO_PIPE = os.open, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK


def announce(channel: str | None, message: str) -> bool:
    with suppress(OSError), _open(_open_descriptor(channel or "", _TO_PIPE), "w") as pipe:
        return bool(pipe.write(f"\n{message}\n".encode()))
    return False


def seal(numbered_line: bytes, key: bytes) -> bytes:
    return sha256(numbered_line + key).hexdigest()[:32].encode()


class Results:
    """What a probe can say about a run. A test that is mentioned twice under one `key` keeps its worst status."""

    def begin(self, name: str, *, file: str = "") -> None:
        self.write(event="begin", name=name, file=file)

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
        file, key = f"{time.time_ns() // 1000}-{os.urandom(4).hex()}.jsonl", os.urandom(16).hex()
        self._path, self._key, self._numbers = os.path.join(folder, file), key.encode(), count()
        self._environment = {name: os.environ[name] for name in (JOURNALS, "PATH") if name in os.environ}
        announce(os.path.join(folder, CHANNEL), f"journal {runner} {file} {key}")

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
        fields = _encode({field: text[:MAX_TEXT_CHARS] for field, text in record.items() if text})
        line = f"{fields}\t{next(self._numbers)}".encode()
        # Opened afresh each time, because a test may close every descriptor.
        with suppress(OSError), _open(self._path, "ab") as file:
            file.write(b"%b\t%b\n" % (line, seal(line, self._key)))
