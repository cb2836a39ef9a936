"""The screenshots and other files that a check leaves for people. The code under test may have written any of them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from goalkeeper.kernel.acceptance.checks import Artifact
from goalkeeper.store.redact import Redactor
from goalkeeper.store.store import Store
from goalkeeper.verify.reports.files import files_under
from goalkeeper.verify.reports.reading import read_chunks
from goalkeeper.workspace import disk

VARIABLE = "GOALKEEPER_ARTIFACTS"  # names the folder in which a check leaves them
MAX_FILES = 20
MAX_FILE_BYTES = 5_000_000
MAX_TOTAL_BYTES = 10_000_000  # every turn may add this much to the store, for each check
MAX_LOOKED_AT = 10_000
MAX_NAME_CHARS = 200

# By how each begins. SVG is not among them, since it can hold a script.
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


class LeftFiles(NamedTuple):
    contents: tuple[tuple[str, bytes], ...] = ()  # each with its name
    dropped: int = 0  # past the limits


def collect(folder: Path) -> LeftFiles:
    """Read as many regular files as the limits allow, images first. No link is followed."""
    names = islice(files_under(folder, set()), MAX_LOOKED_AT) if disk.is_folder(folder) else ()
    contents: list[tuple[str, bytes]] = []
    room, dropped = MAX_TOTAL_BYTES, 0
    for name in sorted(names, key=lambda name: (not name.lower().endswith(_IMAGE_SUFFIXES), name)):
        content = _read(folder / name[1:], min(room, MAX_FILE_BYTES) if len(contents) < MAX_FILES else 0)
        if content is None:
            dropped += 1
        elif content:
            contents.append((name[1:], content))
            room -= len(content)
    return LeftFiles(tuple(contents), dropped)


def keep(contents: Iterable[tuple[str, bytes]], store: Store, redact: Redactor) -> tuple[Artifact, ...]:
    """Put the files in the store. Secrets can be taken out of text only."""
    kept = []
    for name, content in contents:
        safe = content
        with suppress(UnicodeDecodeError):
            safe = redact(content.decode()).encode()
        shown = plain_name(redact(name))
        kept.append(Artifact(shown, store.put(safe), len(safe), is_image=image_type(safe) is not None))
    return tuple(kept)


def image_type(content: bytes) -> str | None:
    """The media type, if this is a picture that a browser can only draw. A file's name is not believed."""
    return next((kind for kind, beginning in _IMAGES.items() if re.match(beginning, content)), None)


def plain_name(name: str) -> str:
    """A relative path that means nothing to a terminal, a shell or a file system."""
    parts = re.sub(r"[^\w./-]+", "-", name)[-MAX_NAME_CHARS:].split("/")
    return "/".join(part.lstrip(".-") or "file" for part in parts)


def _read(path: Path, limit_bytes: int) -> bytes | None:
    """None if it is too large. What is not a regular file reads as empty."""
    content = bytearray()
    for chunk in read_chunks(path):
        content += chunk
        if len(content) > limit_bytes:
            return None
    return bytes(content)
