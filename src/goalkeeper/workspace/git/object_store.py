"""Goalkeeper's own git directory, which any number of threads and processes may use at once."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from goalkeeper.errors import StoreError
from goalkeeper.workspace import disk
from goalkeeper.workspace.git.command import Git, disk_errors
from goalkeeper.workspace.git.objects import Objects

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

    def _import(self, commands: Iterator[bytes]) -> bytes:
        with disk_errors(), _writing(self.git.git_dir):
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
    with _writing(git_dir):
        if (git_dir / "HEAD").exists():
            return  # another got here first
        (git_dir / "config").write_bytes(_CONFIG)
        disk.write(git_dir / "HEAD", b"ref: refs/heads/unused\n")


@contextmanager
def _writing(git_dir: Path) -> Iterator[None]:
    with (git_dir / "writer").open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
