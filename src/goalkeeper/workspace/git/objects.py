"""Trees and blobs in a git directory. No index, ref or lock is used, so a kill leaves nothing to clean up."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from io import BufferedReader
from typing import IO, NamedTuple

from goalkeeper.errors import StoreError
from goalkeeper.kernel.base import Value
from goalkeeper.workspace.git.command import Git

REGULAR, EXECUTABLE, SYMLINK, SUBMODULE, ABSENT = "100644", "100755", "120000", "160000", "000000"
CHUNK_BYTES = 1 << 20
_FEW_FILES = 300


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
    def __init__(self, git: Git) -> None:
        self.git = git
        self.files = lru_cache(maxsize=3)(self._list_files)
        self._compare = lru_cache(maxsize=8)(self._diff_tree)
        self._listed: tuple[str, dict[str, Entry]] = "", {}

    def _list_files(self, tree: str) -> Mapping[str, Entry]:
        """List a tree. A large one is mostly like the one listed before it, so only their difference is read."""
        known, files = self._listed
        try:
            changes = self.changes(known, tree) if len(files) > _FEW_FILES else None
        except StoreError:  # that one is gone
            changes = None
        if changes is None:
            files = self._read_files(tree)
        else:
            files = {**files, **{path: new for path, (_, new) in changes.items() if new}}
            gone = {path for path, (_, new) in changes.items() if new is None}
            files = {path: files[path] for path in sorted(files) if path not in gone}
        self._listed = tree, files
        return files

    def _read_files(self, tree: str) -> dict[str, Entry]:
        files = {}
        for row in self.git.fields("ls-tree", "-r", "-z", "--full-tree", tree):
            details, _, path = row.partition("\t")
            mode, _, oid = details.split(" ")
            files[path] = Entry(mode, oid)
        return files

    def changes(self, old_tree: str, new_tree: str) -> dict[str, Change]:
        return {} if old_tree == new_tree else dict(self._compare(old_tree, new_tree))

    def _diff_tree(self, old_tree: str, new_tree: str) -> dict[str, Change]:
        return parse_changes(self.git.fields("diff-tree", "-r", "-z", "--ignore-submodules=none", old_tree, new_tree))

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
                blob = Blob.next_in(output, int(header[2]))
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


def parse_changes(fields: list[str]) -> dict[str, Change]:
    """Read git's raw diff format."""
    changes = {}
    for details, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_oid, new_oid, _ = details.removeprefix(":").split(" ")
        changes[path] = Change(parse_entry(old_mode, old_oid), parse_entry(new_mode, new_oid))
    return changes


def parse_entry(mode: str, oid: str) -> Entry | None:
    return None if mode == ABSENT else Entry(mode, oid)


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
    return b'"%s"' % re.sub(rb'["\\\n]', lambda match: b"\\%03o" % ord(match[0]), os.fsencode(path))


def _lines(oids: Iterable[str]) -> bytes:
    return "".join(f"{oid}\n" for oid in oids).encode()
