"""Trees and blobs in a git directory. No index, ref or lock is used, so a kill leaves nothing to clean up."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from io import BufferedReader
from typing import IO, NamedTuple, TypeVar

from goalkeeper.errors import StoreError
from goalkeeper.kernel.base import Value
from goalkeeper.workspace.git.command import Git

REGULAR, EXECUTABLE, SYMLINK, SUBMODULE, ABSENT = "100644", "100755", "120000", "160000", "000000"
CHUNK_BYTES = 1 << 20
_FEW_FILES = 300
_TO_ESCAPE = re.compile(rb'["\\\n]')
_LISTINGS_KEPT, _DIFFS_KEPT, _LARGEST_DIFF_KEPT = 3, 8, 2_000

Key = TypeVar("Key")
Kept = TypeVar("Kept")


class Entry(Value, frozen=True, gc=False):
    mode: str
    oid: str


class File(Value, frozen=True):
    mode: str
    content: bytes


class Blob(NamedTuple):
    """Content of any size, to be read once."""

    size_bytes: int
    chunks: Iterable[bytes]

    @classmethod
    def of(cls, content: bytes) -> "Blob":
        return cls(len(content), [content])

    @classmethod
    def next_in(cls, source: IO[bytes], size_bytes: int) -> "Blob":
        """Exactly that many bytes, padded if the source ends early, since git is told the size in advance."""
        sizes = (min(CHUNK_BYTES, size_bytes - start) for start in range(0, size_bytes, CHUNK_BYTES))
        return cls(size_bytes, (source.read(size).ljust(size, b"\0") for size in sizes))

    def oid(self) -> str:
        digest = hashlib.sha1(b"blob %d\0" % self.size_bytes, usedforsecurity=False)
        for chunk in self.chunks:
            digest.update(chunk)
        return digest.hexdigest()


class Streamed(NamedTuple):
    mode: str
    blob: Blob


class Change(NamedTuple):
    old: Entry | None
    new: Entry | None


Edit = Entry | File | Streamed | None


class Objects:
    """Remembers its last few listings and small diffs. Paths are interned, since many large listings share them."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._listings: dict[str, Mapping[str, Entry]] = {}
        self._diffs: dict[tuple[str, str], dict[str, Change]] = {}

    def files(self, tree: str) -> Mapping[str, Entry]:
        files = self._listings.get(tree)
        if files is None:
            files = self._derive_files(tree) or self._read_files(tree)
        self._listings = _with_latest(self._listings, tree, files, _LISTINGS_KEPT)
        return files

    def _derive_files(self, tree: str) -> dict[str, Entry] | None:
        """A large tree is mostly like the one that was listed before it, so only their difference is read."""
        known, files = next(reversed(self._listings.items()), ("", dict[str, Entry]()))
        if len(files) <= _FEW_FILES:
            return None
        try:
            changes = self.changes(known, tree)
        except StoreError:  # that tree is gone
            return None
        paths = sorted([*files, *(path for path in changes if path not in files)])
        return {path: entry for path in paths if (entry := changes[path].new if path in changes else files[path])}

    def _read_files(self, tree: str) -> dict[str, Entry]:
        files = {}
        for row in self.git.fields("ls-tree", "-r", "-z", "--full-tree", tree):
            details, _, path = row.partition("\t")
            mode, _, oid = details.split(" ")
            files[sys.intern(path)] = Entry(sys.intern(mode), oid)
        return files

    def changes(self, old_tree: str, new_tree: str) -> dict[str, Change]:
        trees = old_tree, new_tree
        changes = {} if old_tree == new_tree else self._diffs.get(trees)
        if changes is None:
            changes = parse_changes(self.git.fields("diff-tree", "-r", "-z", "--ignore-submodules=none", *trees))
            if len(changes) <= _LARGEST_DIFF_KEPT:
                self._diffs = _with_latest(self._diffs, trees, changes, _DIFFS_KEPT)
        return dict(changes)

    def missing(self, oids: Iterable[str]) -> list[str]:
        answers = self.git.run("cat-file", "--batch-check", stdin=_lines(oids)).decode().splitlines()
        return [answer.split()[0] for answer in answers if answer.endswith(" missing")]

    def blobs(self, oids: Iterable[str]) -> Iterator[Blob]:
        """The blobs in order, from one git call. Each can be read until the next is asked for."""
        wanted = list(oids)
        if not wanted:
            return
        with self.git.stream("cat-file", "--batch", "--buffer", stdin=_lines(wanted)) as output:
            for oid in wanted:
                header = output.readline().split()
                if len(header) != 3:
                    raise self._damaged(oid)
                if (size_bytes := int(header[2])) <= CHUNK_BYTES:
                    content = output.read(size_bytes)
                    if not output.read(1):
                        raise self._damaged(oid)
                    yield Blob.of(content)
                    continue
                blob = Blob.next_in(output, size_bytes)
                yield blob._replace(chunks=self._whole(oid, blob, output))
                for _ in blob.chunks:
                    pass
                output.read(1)

    def _whole(self, oid: str, blob: Blob, output: BufferedReader) -> Iterator[bytes]:
        yield from blob.chunks
        if not output.peek(1):  # git died before the newline that ends a blob
            raise self._damaged(oid)

    def read(self, oids: Iterable[str]) -> dict[str, bytes]:
        wanted = sorted(set(oids))
        return {oid: b"".join(blob.chunks) for oid, blob in zip(wanted, self.blobs(wanted), strict=True)}

    def add(self, blobs: Iterable[Blob]) -> None:
        self._import(chunk for blob in blobs for chunk in _command(b"blob\n", blob))

    def copy_from(self, source: "Objects", oids: Iterable[str]) -> None:
        """Take those of the blobs that are missing here and that the source still has."""
        if wanted := set(self.missing(oids)):
            self.add(source.blobs(wanted - set(source.missing(wanted))))

    def edit(self, tree: str | None, edits: Mapping[str, Edit]) -> str:
        if tree and not edits:
            return tree
        # Deletions go first, so that a file can take a folder's place.
        return self.build(tree, sorted(edits.items(), key=lambda edit: edit[1] is not None))

    def build(self, tree: str | None, edits: Iterable[tuple[str, Edit]]) -> str:
        """The tree that results from making the edits in order, to `tree` or to an empty one."""
        return self._import(_tree_commands(tree, edits)).split()[2].decode()

    def _import(self, commands: Iterator[bytes]) -> bytes:
        def script() -> Iterator[bytes]:
            yield from commands
            yield b"done\n"

        return self.git.feed("fast-import", "--quiet", "--done", "--depth=0", chunks=script())

    def _damaged(self, oid: str) -> StoreError:
        return StoreError(
            "checkpoint_damaged",
            f"The object {oid} is missing or damaged in {self.git.git_dir}.",
            "Restore that folder from a backup, or start the goal again.",
        )


def _with_latest(cache: Mapping[Key, Kept], key: Key, value: Kept, size: int) -> dict[Key, Kept]:
    """Give a new cache, so that threads need no lock. `lru_cache` on a method would keep its owner from being freed."""
    others = [item for item in cache.items() if item[0] != key]
    return dict([*others, (key, value)][-size:])


def oid_of(entry: Entry | None) -> str:
    """Empty where there is no file."""
    return entry.oid if entry else ""


def parse_changes(fields: list[str]) -> dict[str, Change]:
    """Read git's raw diff format."""
    changes = {}
    for details, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_oid, new_oid, _ = details.removeprefix(":").split(" ")
        changes[sys.intern(path)] = Change(parse_entry(old_mode, old_oid), parse_entry(new_mode, new_oid))
    return changes


def parse_entry(mode: str, oid: str) -> Entry | None:
    return None if mode == ABSENT else Entry(sys.intern(mode), oid)


def _tree_commands(tree: str | None, edits: Iterable[tuple[str, Edit]]) -> Iterator[bytes]:
    # fast-import builds trees only inside a commit. The closing reset keeps its branch from being written.
    yield b"commit refs/goalkeeper/scratch\ncommitter Goalkeeper <goalkeeper@localhost> 0 +0000\ndata 0\n"
    if tree:
        yield b'M 040000 %s ""\n' % tree.encode()
    for path, edit in edits:
        if edit is None:
            yield b"D %s\n" % _quoted(path)
        elif isinstance(edit, Entry):
            yield b"M %s %s %s\n" % (edit.mode.encode(), edit.oid.encode(), _quoted(path))
        else:
            blob = Blob.of(edit.content) if isinstance(edit, File) else edit.blob
            yield from _command(b"M %s inline %s\n" % (edit.mode.encode(), _quoted(path)), blob)
    yield b'ls ""\n\nreset refs/goalkeeper/scratch\n\n'


def _command(opening: bytes, blob: Blob) -> Iterator[bytes]:
    yield b"%sdata %d\n" % (opening, blob.size_bytes)
    yield from blob.chunks
    yield b"\n"


def _quoted(path: str) -> bytes:
    return b'"%s"' % _TO_ESCAPE.sub(lambda match: b"\\%03o" % ord(match[0]), os.fsencode(path))


def _lines(oids: Iterable[str]) -> bytes:
    return "".join(f"{oid}\n" for oid in oids).encode()
