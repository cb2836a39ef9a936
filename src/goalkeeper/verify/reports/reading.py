"""Read, in bounded memory, bytes that the code under test may have written."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

MAX_LINE_BYTES = 65536
MAX_FILE_BYTES = 1 << 30
CHUNK_BYTES = 1 << 18


def read_chunks(path: Path) -> Iterator[bytes]:
    """Read a regular file, and nothing else: a FIFO would block, and a link could lead out of the wall."""
    with suppress(OSError), open(path, "rb", opener=_open_in_place) as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            while file.tell() < MAX_FILE_BYTES and (chunk := file.read(CHUNK_BYTES)):
                yield chunk


def _open_in_place(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOFOLLOW)


class MatchingLines:
    """Picks the lines that begin with a pattern out of a stream. The end of a very long line is dropped."""

    def __init__(self, beginning: bytes) -> None:
        self._wanted = re.compile(rb"\n((?:%b)[^\n]*)" % beginning)
        self._partial = b"\n"

    def feed(self, chunk: bytes) -> list[bytes]:
        end = chunk.rfind(b"\n")
        if end < 0:
            self._partial += chunk[: MAX_LINE_BYTES + 1 - len(self._partial)]
            return []
        whole, self._partial = self._partial + chunk[:end], chunk[end : end + MAX_LINE_BYTES + 1]
        return [line[:MAX_LINE_BYTES] for line in self._wanted.findall(whole)]

    def close(self) -> list[bytes]:
        return self.feed(b"\n")

    def of(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.close()
