"""Checkpoints of a workspace, kept in a git directory of Goalkeeper's own."""

import hashlib
import os
import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from goalkeeper.errors import StoreError
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.workspace import compaction, disk
from goalkeeper.workspace.coverage import Coverage
from goalkeeper.workspace.git import staging
from goalkeeper.workspace.git.command import disk_errors
from goalkeeper.workspace.git.object_store import ObjectStore
from goalkeeper.workspace.git.objects import Blob, Change, Edit, Entry, File, Objects
from goalkeeper.workspace.git.repository import Repository
from goalkeeper.workspace.stamps import Stamped, StampsFile

__all__ = ["Checkpoints", "Entry", "File"]

_WHITESPACE = b" \t\n\r\v\f"


class Checkpoints:
    """The trees of one workspace. The caller holds its lock for `take`, `scan` and `apply`, and needs none else."""

    def __init__(self, root: Path, folder: Path, ignored: Sequence[str] = (), name: str = "") -> None:
        """`ignored` stays out of every checkpoint, whatever becomes of the ignore rules.

        Workspaces may share one `folder`, at the same time too, if each has its own `name`.
        """
        self.root = root.resolve()
        self._folder = folder.resolve()
        self._name = name
        self._ignored = [path.rstrip("/") for path in ignored]
        self._scanned: Stamped | None = None
        self._scanned_at = 0.0
        self._applied = ""  # the tree that was last written here, and that the next scan is likely to find
        self._folders = "", set[str]()

    def named(self, name: str) -> "Checkpoints":
        """The same workspace, for whoever scans it without holding its lock."""
        return Checkpoints(self.root, self._folder, self._ignored, name)

    @cached_property
    def objects(self) -> Objects:
        return ObjectStore.open(self._folder / "git")

    @cached_property
    def coverage(self) -> Coverage:
        inside = [self._folder.relative_to(self.root).as_posix()] if self._folder.is_relative_to(self.root) else []
        return Coverage(self.root, self.objects.git.git_dir, [*self._ignored, *inside])

    def take(self) -> Checkpoint:
        tree = self.scan().tree
        repository = Repository.at(self.root)
        if repository is None:
            return Checkpoint(tree)
        head = repository.head()
        staged = staging.record(self.objects, repository, repository.staged(head))
        return Checkpoint(tree, head, repository.branch(), staged)

    def scan(self, *, max_age_s: float = 0) -> Stamped:
        """Store the files as they are now, reading only those that changed since the last scan."""
        if self._scanned is None or time.monotonic() - self._scanned_at >= max_age_s:
            self._scanned = None  # in case the scan fails
            self._scanned = self._scan()
            self._scanned_at = time.monotonic()
        return self._scanned

    def forget_scan(self) -> None:
        """Make the next scan look at the disk again. Call it after touching the workspace."""
        self._scanned = None

    @cached_property
    def _stamps_file(self) -> StampsFile:
        # Among the objects, so that it cannot outlive them, and in a folder that no other workspace writes to.
        return StampsFile(self.objects.git.git_dir / f"workspace-{disk.name_for(self._name)}" / "stamps")

    @disk_errors()
    def _scan(self) -> Stamped:
        last = self._stamps_file.load()
        stamps = self.coverage.stamps(likely=last.stamps)
        gone, changed = last.stamps.keys() - stamps.keys(), last.doubts(stamps)
        if last.tree and not gone and not changed:
            return last
        is_as_applied = last.tree and self._applied and self._is_as_applied(last.tree, [*changed, *gone], stamps)
        tree = self._applied if is_as_applied else self.with_live_files(last.tree or None, changed, without=gone)
        scanned, self._applied = Stamped(tree, stamps), ""
        self._stamps_file.save(scanned)
        return scanned

    def _is_as_applied(self, before: str, touched: Sequence[str], covered: Container[str]) -> bool:
        files = self.files(self._applied)
        return self.changes(before, self._applied).keys() <= set(touched) and all(
            files.get(path) == (disk.entry_at(f"{self.root}/{path}") if path in covered else None) for path in touched
        )

    def with_live_files(self, tree: str | None, paths: Iterable[str], without: Iterable[str] = ()) -> str:
        """Give `tree` with these paths as they are in the workspace. A file that cannot be read is left out."""

        large = []

        def edits() -> Iterator[tuple[str, Edit]]:
            yield from ((path, None) for path in without)
            for path in paths:
                with disk.opened(f"{self.root}/{path}") as file:
                    if file and file.blob.size_bytes >= compaction.LARGE_BYTES:
                        large.append(path)
                    else:
                        yield path, file

        built = self.objects.build(tree, edits())
        for path in large:  # git packs what comes in a batch, and from a pack no single version can be deleted
            with disk.opened(f"{self.root}/{path}") as file:
                built = self.objects.build(built, [(path, file)])
        return built

    def ignored_now(self) -> list[str]:
        """The topmost ignored files and folders, less pure caches."""
        return sorted(self.coverage.ignored())

    def has(self, tree: str) -> bool:
        return not self.objects.missing([tree])

    def files(self, tree: str) -> Mapping[str, Entry]:
        return self.objects.files(tree)

    def folders(self, tree: str) -> set[str]:
        if self._folders[0] != tree:
            self._folders = tree, disk.folders_of(self.files(tree))
        return self._folders[1]

    def changes(self, old_tree: str, new_tree: str) -> dict[str, Entry | None]:
        """Each changed path with its entry in `new_tree`, or None if it was deleted."""
        return {path: change.new for path, change in self.objects.changes(old_tree, new_tree).items()}

    def read(self, oids: Iterable[str]) -> dict[str, bytes]:
        return self.objects.read(oids)

    def edit(self, tree: str, edits: Mapping[str, File | Entry | None]) -> str:
        """Give a new tree with these edits. The workspace is untouched."""
        return self.objects.edit(tree, edits)

    def diff(self, old_tree: str, new_tree: str, *, stat: bool = False, limit_bytes: int = 5_000_000) -> str:
        """A patch for `git apply`, once encoded as UTF-8 with surrogateescape. A long one is cut between files."""
        form, boundary = ("--stat", b"\n") if stat else ("--binary", b"\ndiff --git ")
        gone = compaction.not_kept(self.objects, old_tree, new_tree)
        others = (f":(exclude,literal){path}" for path in gone)
        with self.objects.git.stream("diff-tree", "-r", form, old_tree, new_tree, "--", *others) as output:
            text = b"".join(b"[large, and not kept: %s]\n" % os.fsencode(path) for path in gone)
            text += output.read(limit_bytes + 1)
        if len(text) > limit_bytes:
            text = text[: text.rfind(boundary) + 1] + b"[cut: the rest is past %d bytes]\n" % limit_bytes
        return text.decode(errors="surrogateescape")

    def content_digest(self, start_tree: str, tree: str, skip: Callable[[str], bool]) -> str:
        """A short hash of what changed since `start_tree`, blind to whitespace and to the skipped paths."""
        changes = {path: change for path, change in self.objects.changes(start_tree, tree).items() if not skip(path)}
        oids = list({entry.oid for change in changes.values() for entry in change if entry})
        gists = dict(zip(oids, map(_gist, self.objects.blobs(oids)), strict=True))
        digest = hashlib.sha256()
        for path, change in changes.items():
            old, new = (entry.mode + gists[entry.oid] if entry else "" for entry in change)
            if old != new:
                digest.update(os.fsencode(f"{path}\0{new}\0"))
        return digest.hexdigest()[:16]

    @disk_errors()
    def apply(self, old_tree: str, new_tree: str) -> list[str]:
        """Make that change in the workspace, and return the paths left alone because they match neither side."""
        self.forget_scan()
        self._applied = new_tree
        changes = self.objects.changes(old_tree, new_tree)
        writes = {path: change.new for path, change in changes.items() if change.new}
        if lost := self.objects.missing(entry.oid for entry in writes.values()):
            message = f"{len(lost)} files of the checkpoint are missing from {self._folder}, so nothing was changed."
            raise StoreError("checkpoint_damaged", message, "Restore that folder from a backup.")
        left = [path for path, change in changes.items() if path not in writes and not self._delete(path, change)]
        blobs = self.objects.blobs(entry.oid for entry in writes.values())
        for (path, entry), blob in zip(writes.items(), blobs, strict=True):
            if not self._write(path, changes[path].old, entry, blob):
                left.append(path)
        return sorted(left)

    def write_into(self, folder: Path, files: Mapping[str, Entry]) -> None:
        """Write files where there are none yet, and where no symlink stands in a folder's place."""
        for inner in sorted(disk.folders_of(files)):
            (folder / inner).mkdir(exist_ok=True)
        blobs, root = self.objects.blobs(entry.oid for entry in files.values()), str(folder)
        for (path, entry), blob in zip(files.items(), blobs, strict=True):
            disk.create(f"{root}/{path}", entry.mode, blob)

    def _delete(self, path: str, change: Change) -> bool:
        if not disk.is_reachable(self.root, path):
            return True
        if disk.entry_at(f"{self.root}/{path}") not in change:
            return False
        disk.delete(self.root, path)
        return True

    def _write(self, path: str, old: Entry | None, new: Entry, blob: Blob) -> bool:
        if not disk.is_reachable(self.root, path):
            return False
        found = disk.entry_at(f"{self.root}/{path}")
        if found == old and disk.remove_if_empty(self.root / path):
            disk.replace(self.root / path, new.mode, blob)
            return True
        return found == new


def _gist(blob: Blob) -> str:
    digest = hashlib.sha256()
    for chunk in blob.chunks:
        digest.update(chunk.translate(None, _WHITESPACE))
    return digest.hexdigest()
