"""JSON lines that a host writes. The agent can write them too, so they may hold anything."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Generic, TypeVar

import msgspec

from goalkeeper.sandbox.capture import KIB, MIB, Lines

Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
Dollars = Annotated[float, msgspec.Meta(ge=0, le=10**9)]
EpochSeconds = Annotated[float, msgspec.Meta(ge=0, le=10**10)]
Instant = Annotated[datetime, msgspec.Meta(tz=True)]
SessionId = Annotated[str, msgspec.Meta(pattern=r"\A[^\x00-\x1f]{1,200}\Z")]

Record = TypeVar("Record")

_CHUNK_BYTES = 256 * KIB


def parse(line: bytes | str, shape: type[Record]) -> Record | None:
    try:
        return msgspec.json.decode(line, type=shape)
    except (ValueError, RecursionError):
        return None


class Tail(Generic[Record]):
    """Reads a file's records as it grows. Lines of another shape are passed over, as is anything but a plain file."""

    def __init__(
        self, path: Path, shape: type[Record], on_record: Callable[[Record], None], limit_bytes: int = 2048 * MIB
    ) -> None:
        self._path = path
        self._shape = shape
        self._on_record = on_record
        self._limit_bytes = limit_bytes
        self._offset = 0
        self.passed_over = 0
        self._lines = Lines(self._on_line)

    def read(self) -> None:
        while chunk := self._next_chunk():
            self._offset += len(chunk)
            self._lines.write(chunk)

    def finish(self) -> None:
        """Reads the rest, where the last line may lack its newline."""
        self.read()
        self._lines.close()

    def _next_chunk(self) -> bytes:
        with suppress(OSError):
            descriptor = os.open(self._path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                if stat.S_ISREG(os.fstat(descriptor).st_mode):
                    return os.pread(descriptor, min(_CHUNK_BYTES, self._limit_bytes - self._offset), self._offset)
            finally:
                os.close(descriptor)
        return b""

    def _on_line(self, line: bytes) -> None:
        if line.startswith((b"{", b" ")) and (record := parse(line, self._shape)) is not None:
            self._on_record(record)
        elif line.strip():
            self.passed_over += 1


def first_record(path: Path, shape: type[Record]) -> Record | None:
    records: list[Record] = []
    Tail(path, shape, records.append, limit_bytes=MIB).finish()
    return records[0] if records else None
