"""The project's files."""

import os
import stat
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.providers.base import Effect, ProviderError, Query, Surroundings, digest_of, failure, not_offered


class WriteFile(Effect, frozen=True):
    provider = "file"
    repeatable = True
    path: str
    text: str


class Files:
    def __init__(self, surroundings: Surroundings) -> None:
        self._root = surroundings.folder

    def observe(self, query: Query[Any]) -> Any:
        raise not_offered(query)

    def act(self, effect: Effect, marker: str) -> None:
        if not isinstance(effect, WriteFile):
            raise not_offered(effect)
        path = self._unlinked(effect.path)
        draft = path.with_name(f".{path.name}.{marker}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.unlink(missing_ok=True)
            with draft.open("xb") as file:
                file.write(effect.text.encode())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        except OSError as error:
            problem = f"{effect.path} cannot be written: {error.strerror}."
            raise ProviderError("not_written", problem, "Check its folder and the free space.") from error

    def read_back(self, effect: Effect, marker: str) -> Observation:
        if not isinstance(effect, WriteFile):
            raise not_offered(effect)
        wanted = effect.text.encode()
        found = self._read(effect.path, len(wanted) + 1)
        return Observation(found == wanted, digest_of(found or b""), effect.path)

    def _read(self, name: str, most_bytes: int) -> bytes | None:
        try:
            with open(os.open(self._unlinked(name), os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                return file.read(most_bytes) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else None
        except (OSError, ProviderError):
            return None

    def _unlinked(self, name: str) -> Path:
        """This runs outside the wall, so it must not follow a link that the agent made."""
        root = self._root.resolve()
        if (path := Path(os.path.realpath(root / name))) != root / name or not path.is_relative_to(root):
            problem = f"{name} is behind a link, or outside the project."
            raise ProviderError("not_written", problem, "Put a plain folder in the link's place.")
        return path


def observe_file(path: Path) -> Observation:
    """Look at a path. The observation is met when it exists, and its text never holds the content."""
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            names = sorted(os.listdir(os.fsencode(path)))
            return Observation(True, digest_of(b"folder", *names), f"It is a folder. Entries: {len(names):,}.")
        if not stat.S_ISREG(status.st_mode):
            return Observation(True, digest_of(b"special"), "It is a pipe, a socket or a device, and was not read.")
        # A pipe may have taken the file's place by now.
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            content = file_digest(file, sha256).digest()
        return Observation(True, digest_of(b"file", content), f"It is a file of {status.st_size:,} bytes.")
    except (FileNotFoundError, NotADirectoryError):
        return Observation(False, digest_of(b"absent"), "It does not exist.")
    except OSError as error:
        return failure(f"It cannot be read: {error.strerror}.")
