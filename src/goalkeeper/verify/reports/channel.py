"""A pipe from the probes. Unlike a file, it lets the code under test neither read nor take back what was said."""

import os
import select
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from goalkeeper.verify.reports.reading import CHUNK_BYTES, MatchingLines

MAX_MESSAGES = 30_000


class Announced(NamedTuple):
    runner: str
    key: bytes  # seals the journal's records


class Channel:
    def __init__(self, path: Path) -> None:
        self.journals: dict[str, Announced] = {}  # by file name
        self.planted: set[str] = set()  # names of tests that must have failed
        self.swallowed: set[str] = set()  # runners that let one pass
        self.is_intact = True
        self._path = path
        self._lines = MatchingLines(rb"journal |planted |swallowed ")
        self._room = MAX_MESSAGES
        try:
            os.mkfifo(path)
        except OSError:  # a file system with no pipes: a file keeps no secret, but it carries the messages
            path.touch()
        self._source = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        self._made = os.fstat(self._source)
        self._closing, self._close = os.pipe()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def close(self) -> None:
        if not self._listener.is_alive():
            return
        os.close(self._close)
        self._listener.join()
        while self._room > 0 and self._read():
            pass
        try:
            now = self._path.lstat()
            self.is_intact &= (now.st_ino, now.st_mode) == (self._made.st_ino, self._made.st_mode)
        except OSError:
            self.is_intact = False
        os.close(self._source)
        os.close(self._closing)

    def _listen(self) -> None:
        """A key is taken out of the pipe at once, long before the tests are imported."""
        waiting = select.poll()
        waiting.register(self._closing, select.POLLIN)
        if self._path.is_fifo():
            waiting.register(self._source, select.POLLIN)
        while self._closing not in dict(waiting.poll()):
            self._read()

    def _read(self) -> bool:
        chunk = b""
        with suppress(BlockingIOError):
            chunk = os.read(self._source, CHUNK_BYTES)
        for line in self._lines.feed(chunk):
            self._room -= 1
            if self._room > 0:
                self._take(line[:300].decode(errors="replace").split())
            else:
                self.is_intact = False
        return bool(chunk)

    def _take(self, words: list[str]) -> None:
        match words:
            case ["journal", runner, file, key] if "/" not in file and "\0" not in file:
                self.journals.setdefault(file, Announced(runner, key.encode()))
            case ["planted", name]:
                self.planted.add(name)
            case ["swallowed", runner]:
                self.swallowed.add(runner)
