"""Goalkeeper's own git directory, which any number of threads and processes may use at once."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from goalkeeper.errors import StoreError
from goalkeeper.workspace import disk, lock
from goalkeeper.workspace.git.command import Git, disk_errors
from goalkeeper.workspace.git.objects import Blob, Objects

_FEW_OBJECTS, _SMALL_BYTES = 30, 200_000
_WRITER = "writer"
_CONFIG = b"""\
[core]
    repositoryFormatVersion = 0
    bare = true
    compression = 1
    fsync = objects
    fsyncMethod = batch
    ignoreCase = false
    protectNTFS = false
    quotePath = false
[gc]
    auto = 0
    pruneExpire = never
"""


class ObjectStore(Objects):
    """Writers take turns, since of two imports that make the same pack, git fails one. Readers never wait."""

    @classmethod
    def open(cls, git_dir: Path) -> "ObjectStore":
        if not (git_dir / "HEAD").exists():
            _create(git_dir)
        return cls(Git(git_dir))

    def missing(self, oids: Iterable[str]) -> list[str]:
        wanted = list(oids)
        return [] if self._loose(wanted) is not None else super().missing(wanted)

    def blobs(self, oids: Iterable[str]) -> Iterator[Blob]:
        wanted = list(oids)
        contents = self._loose(wanted)
        return super().blobs(wanted) if contents is None else map(Blob.of, contents)

    def _loose(self, oids: list[str]) -> list[bytes] | None:
        """The objects, if they are few, small and each whole in a file of its own. Starting git takes far longer."""
        if len(oids) > _FEW_OBJECTS:
            return None
        contents = []
        for oid in oids:
            try:
                with open(f"{self.git.git_dir}/objects/{oid[:2]}/{oid[2:]}", "rb") as file:
                    inflated = zlib.decompressobj().decompress(file.read(_SMALL_BYTES), _SMALL_BYTES)
            except (OSError, zlib.error):
                return None
            if hashlib.sha1(inflated, usedforsecurity=False).hexdigest() != oid:
                return None
            contents.append(inflated.partition(b"\0")[2])
        return contents

    def _import(self, commands: Iterator[bytes]) -> bytes:
        with disk_errors(), lock.in_turn(self.git.git_dir / _WRITER):
            try:
                return super()._import(commands)
            except StoreError:
                for unfinished in self.git.git_dir.glob("objects/pack/tmp_*"):
                    unfinished.unlink(missing_ok=True)  # or it would keep a full disk full
                raise


@disk_errors()
def _create(git_dir: Path) -> None:
    git_dir.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in ("objects", "refs"):
        (git_dir / name).mkdir(parents=True, exist_ok=True)
    with lock.in_turn(git_dir / _WRITER):
        if (git_dir / "HEAD").exists():
            return  # another got here first
        (git_dir / "config").write_bytes(_CONFIG)
        disk.write(git_dir / "HEAD", b"ref: refs/heads/unused\n")
