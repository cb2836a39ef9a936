"""A host's own sandbox makes empty mount points in the workspace, and leaves them there if the host is ended."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from goalkeeper.sandbox.layout import real


@contextmanager
def swept(workspace: Path, patterns: Sequence[str]) -> Iterator[None]:
    """Afterwards removes what matches, is new and is empty."""
    root = real(workspace)

    def matches() -> set[Path]:
        return {path for pattern in patterns for path in root.glob(pattern) if real(path) == path}

    before = matches()
    try:
        yield
    finally:
        for path in sorted(matches() - before, reverse=True):
            with suppress(OSError):
                if path.is_dir():
                    path.rmdir()
                elif path.stat().st_size == 0:
                    path.unlink()
