"""Output of any size, kept within a bound."""

import codecs
from collections.abc import Callable
from pathlib import Path
from typing import Self

KIB = 1024
MIB = 1024 * KIB


class Capture:
    """Keeps the head and the tail of a stream, as valid text.

    With a path, the head reaches the file as it arrives, so that a killed run still leaves a log.
    """

    def __init__(self, path: Path | None = None, *, head_bytes: int = 256 * KIB, tail_bytes: int = 256 * KIB) -> None:
        self._head: list[str] = []
        self._head_room_bytes = head_bytes
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._tail = bytearray()
        self._tail_bytes = tail_bytes
        self._cut_bytes = 0
        self._file = path.open("wb") if path else None

    def write(self, chunk: bytes) -> None:
        for_head, for_tail = chunk[: self._head_room_bytes], chunk[self._head_room_bytes :]
        if for_head:
            self._extend_head(for_head)
        self._tail += for_tail
        excess_bytes = max(0, len(self._tail) - self._tail_bytes)
        del self._tail[:excess_bytes]
        self._cut_bytes += excess_bytes

    def text(self) -> str:
        return "".join(self._head) + self._after_head()

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with file:
                file.write(self._after_head().encode())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _extend_head(self, chunk: bytes) -> None:
        self._head_room_bytes -= len(chunk)
        text = self._decoder.decode(chunk)
        self._head.append(text)
        if self._file:
            self._file.write(text.encode())
            self._file.flush()

    def _after_head(self) -> str:
        unfinished_character, _ = self._decoder.getstate()
        if not self._cut_bytes:
            return (unfinished_character + self._tail).decode(errors="replace")
        start = _first_character_at(self._tail)
        return _mark(len(unfinished_character) + self._cut_bytes + start) + self._tail[start:].decode(errors="replace")


def clip(text: str, limit: int) -> str:
    """The text's head and tail, in at most `limit` bytes of UTF-8 with the mark included."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return text
    room_bytes = limit - len(_mark(len(data)).encode())
    if room_bytes < 0:
        return data[:limit].decode(errors="ignore")
    capture = Capture(head_bytes=room_bytes // 2, tail_bytes=room_bytes - room_bytes // 2)
    capture.write(data)
    return capture.text()


class Lines:
    """Splits a stream into lines, without their newline. A line longer than the limit is dropped."""

    def __init__(self, on_line: Callable[[bytes], None], limit_bytes: int = 8 * MIB) -> None:
        self._on_line = on_line
        self._limit_bytes = limit_bytes
        self._line = bytearray()
        self._overlong = False

    def write(self, chunk: bytes) -> None:
        *finished, unfinished = chunk.split(b"\n")
        for piece in finished:
            self._extend(piece)
            self._end_line()
        self._extend(unfinished)

    def close(self) -> None:
        if self._line:
            self._end_line()

    def _extend(self, piece: bytes) -> None:
        if self._overlong or len(self._line) + len(piece) > self._limit_bytes:
            self._overlong = True
            self._line.clear()
        else:
            self._line += piece

    def _end_line(self) -> None:
        line, overlong = bytes(self._line), self._overlong
        self._line.clear()
        self._overlong = False
        if not overlong:
            self._on_line(line)


def _mark(cut_bytes: int) -> str:
    return f"\n[… {cut_bytes:,} bytes cut …]\n"


def _first_character_at(data: bytearray) -> int:
    """Steps over the end of a character that a cut went through, which is at most three bytes."""
    start = 0
    while start < min(3, len(data)) and 0x80 <= data[start] < 0xC0:
        start += 1
    return start
