"""What is pinned for one check, and the view of a tree that pins need."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from hashlib import sha256
from posixpath import basename
from typing import Literal, Protocol

from goalkeeper.kernel.base import Value
from goalkeeper.verify.pins.globs import select
from goalkeeper.workspace.checkpoints import Entry, File

# test:          tests, fixtures and snapshots, and whatever the owner protects
# configuration: the test runner's own, `conftest.py` included
# checker:       the command's scripts, its expected output, a linter's rules, and anything that would shadow a tool
Role = Literal["test", "configuration", "checker"]
ROLES: tuple[Role, ...] = ("test", "configuration", "checker")

Key = tuple[str, ...]  # a place in a parsed file, such as ("tool", "pytest")
Stored = Callable[[str], bytes]  # a pinned file's content, by its SHA-256


class Tree(Protocol):
    def entries(self) -> Mapping[str, Entry]:
        """Every file, by its workspace-relative POSIX path."""

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        """The content of these files. A call is costly however few it asks for."""


class Pin(Value, frozen=True):
    sha256: str
    oid: str
    mode: str
    role: Role = "test"
    settings_only: bool = False  # only a part is held: what `Pins.settings` names, or the tests inside a source file

    @classmethod
    def of(cls, entry: Entry, content: bytes, role: Role = "test", *, settings_only: bool = False) -> "Pin":
        return cls(sha256(content).hexdigest(), entry.oid, entry.mode, role, settings_only)


class Setting(Value, frozen=True):
    """A part of a mixed file that is pinned, whether it is present or absent."""

    file: str  # a name, for such a file in any folder, or "/" and a path, for one file
    key: Key  # each part may hold wildcards
    role: Role = "checker"


class Pins(Value, frozen=True):
    files: dict[str, Pin] = {}
    protected: dict[Role, tuple[str, ...]] = {}  # gitignore-style patterns
    mixed: tuple[str, ...] = ()  # patterns of the files that `settings` applies to
    settings: tuple[Setting, ...] = ()
    free: tuple[str, ...] = ()  # paths that match a pattern and are the agent's to change all the same
    freed: tuple[str, ...] = ()  # those of them that the scope lists
    admitted: tuple[Role, ...] = ()  # additions in these roles are part of the snapshot
    began_without_tests: bool = False  # the tests that the command asks for are yet to be written

    def roles(self, paths: Iterable[str]) -> dict[str, Role]:
        """Give the role of each protected path among these. Where roles overlap, the stricter one holds."""
        ordered = sorted(paths)
        return {path: role for role in ROLES for path in select(self.protected.get(role, ()), ordered)}

    def settings_of(self, path: str) -> list[Setting]:
        return [setting for setting in self.settings if setting.file in (basename(path), f"/{path}")]


class Changes:
    """How a tree differs from its pins."""

    def __init__(self, pins: Pins, tree: Tree) -> None:
        entries = tree.entries()
        self.changed: dict[str, Pin] = {
            path: pin
            for path, pin in pins.files.items()
            if (entry := entries.get(path)) is None or entry.oid != pin.oid or entry.mode != pin.mode
        }
        free = set(pins.free)
        others = [path for path in entries if path not in pins.files and path not in free]
        unmatched = _unmatched_by(tuple(pins.protected.items()), pins.mixed)
        others = [path for path in others if path not in unmatched]
        self.added: dict[str, Role] = pins.roles(others)
        self.added_mixed: set[str] = select(pins.mixed, others)
        unmatched.update(path for path in others if path not in self.added and path not in self.added_mixed)


@lru_cache(maxsize=4)
def _unmatched_by(*patterns: object) -> set[str]:
    """The paths that these patterns are known not to match, so that only a turn's new files are matched."""
    return set()


def contents_of(tree: Tree, paths: Iterable[str]) -> dict[str, bytes]:
    """Read those of the files that exist, in the order of their paths."""
    present = sorted(tree.entries().keys() & set(paths))
    return tree.read(present) if present else {}


def read_files(tree: Tree, paths: Iterable[str]) -> dict[str, File]:
    entries = tree.entries()
    return {path: File(entries[path].mode, content) for path, content in contents_of(tree, paths).items()}


def pins_for(tree: Tree, paths: Iterable[str], *, settings_only: bool = False) -> dict[str, Pin]:
    """Pin these files as tests."""
    entries, contents = tree.entries(), contents_of(tree, paths)
    return {path: Pin.of(entries[path], content, settings_only=settings_only) for path, content in contents.items()}


def pinned_file(pin: Pin, pinned: Stored) -> File:
    return File(pin.mode, pinned(pin.sha256))
