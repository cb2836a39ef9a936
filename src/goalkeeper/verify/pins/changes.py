"""How a tree differs from its pins."""

from collections.abc import Callable, Iterable

from goalkeeper.verify.pins.globs import select
from goalkeeper.verify.pins.model import Pin, Pins, Role, Tree
from goalkeeper.workspace.checkpoints import File

Stored = Callable[[str], bytes]  # a pinned file's content, by its SHA-256


class Changes:
    def __init__(self, pins: Pins, tree: Tree) -> None:
        entries = tree.entries()
        self.changed: dict[str, Pin] = {
            path: pin
            for path, pin in pins.files.items()
            if (entry := entries.get(path)) is None or entry.oid != pin.oid or entry.mode != pin.mode
        }
        free = set(pins.free)
        others = [path for path in entries if path not in pins.files and path not in free]
        self.added: dict[str, Role] = pins.roles(others)
        self.added_mixed: set[str] = select(pins.mixed, others)


def read_files(tree: Tree, paths: Iterable[str]) -> dict[str, File]:
    """Read those of the files that exist."""
    entries = tree.entries()
    present = [path for path in paths if path in entries]
    contents = tree.read(present) if present else {}
    return {path: File(entries[path].mode, content) for path, content in contents.items()}


def pinned_file(pin: Pin, pinned: Stored) -> File:
    return File(pin.mode, pinned(pin.sha256))
