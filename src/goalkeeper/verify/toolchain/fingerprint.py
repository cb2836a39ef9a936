"""Holding a toolchain to its fingerprint, and telling the owner's changes to it from an agent's."""

import marshal
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from goalkeeper.kernel.base import BlobId, Value
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.words import listed
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.sandbox.places import text_of
from goalkeeper.store.store import Store
from goalkeeper.verify.toolchain.parts import ANY_RELEASE, Digests, ToolFile, digest_of
from goalkeeper.verify.toolchain.survey import Survey
from goalkeeper.workspace import disk
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.lending import generated_folders

_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")


class ToolchainFingerprint(Value, frozen=True):
    files: dict[str, str] = {}  # digests, by path from the project's root or absolute
    releases: dict[str, list[str]] = {}  # each with the names and digests of its files
    newest_ns: int = 0  # the latest ctime among the files
    project_is_plugin: bool = False  # of pytest, so that installing it adds one


class Folders(NamedTuple):
    digests: Path  # the workspace's own
    custody: Path  # says who made each change. Lanes share it, as they share dependencies.


class Toolchain:
    def __init__(
        self, store: Store, checkpoints: Checkpoints, confinement: Confinement, folders: Folders, *, walled: bool
    ) -> None:
        self._store = store
        self._checkpoints = checkpoints
        self._confinement = confinement
        self._folders = folders
        self._walled = walled
        self._copies_file = folders.digests.with_name("copies")

    def fingerprint(self, check: CheckSpec, tree: str, lent: Sequence[str]) -> BlobId:
        manifests = (path for path in self._checkpoints.files(tree) if os.path.basename(path) in _MANIFESTS)
        is_plugin = any("pytest11" in text_of(self._confinement.workspace / path) for path in manifests)
        # With the home folder, since a later run may have no wall.
        parts = list(self._parts(check, tree, lent, with_home=True, project_is_plugin=is_plugin))
        files = {self._name(part.path): part.digest for part in parts}
        releases: dict[str, list[str]] = {}
        for part in parts:
            if release := part.release():
                releases.setdefault(release, []).append(_content(part))
        return self._store.put_value(
            ToolchainFingerprint(files, releases, max(map(_changed_ns, parts), default=0), is_plugin)
        )

    def take_in_owner_changes(
        self, check: CheckSpec, fingerprint: BlobId, tree: str, lent: Sequence[str], within: Collection[str] = ()
    ) -> None:
        """Call it only while no agent's work is unjudged. A change that no check has seen is then the owner's."""

        def is_within(name: str) -> bool:
            return any(path in within for path in (name, *disk.parents(name)))

        if within:
            parts = self._parts(check, tree, lent, with_home=False, project_is_plugin=False)
            copies = {name: _changed_ns(part) for part in parts if is_within(name := self._name(part.path))}
            disk.write(self._copies_file, marshal.dumps(self._copied_ns() | copies))
        for name, digest in self._changes(check, fingerprint, tree, lent).items():
            if not within or is_within(name):
                self._maker(name, digest, if_new="owner")

    def fault(self, check: CheckSpec, fingerprint: BlobId, tree: str, lent: Sequence[str]) -> str | None:
        """Say what an agent has changed in the toolchain, or return None if it has changed nothing."""
        changes = self._changes(check, fingerprint, tree, lent)
        names = sorted(name for name, digest in changes.items() if self._maker(name, digest, if_new="agent") != "owner")
        if not names:
            return None
        return (
            f"its toolchain was changed: {listed(names)}. Remove what was added and reinstall what was altered."
            " If the change is needed, ask the owner, who accepts it with `goalkeeper goal repin`"
        )

    def _changes(self, check: CheckSpec, fingerprint: BlobId, tree: str, lent: Sequence[str]) -> dict[str, str]:
        """Give the files that are neither as they were pinned nor from a release that was installed since."""
        pinned = self._store.get_value(fingerprint, ToolchainFingerprint)
        found = self._parts(check, tree, lent, with_home=not self._walled, project_is_plugin=pinned.project_is_plugin)
        parts = {self._name(part.path): part for part in found if part.digest}
        differing = {name: part for name, part in parts.items() if pinned.files.get(name) != part.digest}

        @cache
        def not_installed_since() -> set[str | None]:
            same, copied_ns = (name for name in parts.keys() - differing if parts[name].is_packaged), self._copied_ns()
            old = (name for name in same if _changed_ns(parts[name]) <= max(pinned.newest_ns, copied_ns.get(name, 0)))
            return {parts[name].release() for name in old}

        def is_installed(part: ToolFile) -> bool:
            if (release := part.release()) is None or release == ANY_RELEASE:
                return release is not None
            if release in pinned.releases:  # a package manager may move a package, or lay out a second copy
                return _content(part) in pinned.releases[release]
            return release not in not_installed_since()

        return {
            name: part.digest
            for name, part in differing.items()
            if not (_discard(part.path) if part.is_cache else is_installed(part))
        }

    def _parts(
        self, check: CheckSpec, tree: str, lent: Sequence[str], *, with_home: bool, project_is_plugin: bool
    ) -> Iterator[ToolFile]:
        root, digests = self._confinement.workspace, Digests(self._folders.digests)
        ignored = {*lent, *generated_folders(root, self._checkpoints.folders(tree))}
        survey = Survey(check, self._confinement, digests, with_home=with_home, project_is_plugin=project_is_plugin)
        yield from survey.parts([root / path for path in sorted(ignored)])
        digests.save()

    def _copied_ns(self) -> dict[str, int]:
        """When each file was copied into this private tree. A copy is new, and nobody installed it."""
        return marshal.loads(self._copies_file.read_bytes()) if self._copies_file.exists() else {}

    def _name(self, path: Path) -> str:
        """Name a file so that the name is the same in the checkout and in its private trees."""
        for root in (self._confinement.workspace, self._confinement.checkout):
            if str(path).startswith(f"{root}/"):
                return str(path).removeprefix(f"{root}/")
        return str(path)

    def _maker(self, name: str, digest: str, *, if_new: str) -> str:
        """Say who made a change.

        The first answer stands, and is kept as a link, which is written whole or not at all.
        """
        record = self._folders.custody / digest_of(f"{name}\0{digest}")
        record.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.symlink(if_new, record)
        except FileExistsError:
            return os.readlink(record)
        return if_new


def _content(part: ToolFile) -> str:
    return f"{part.path.name} {part.digest}"


def _changed_ns(part: ToolFile) -> int:
    status = disk.status_of(part.path)
    return status.st_ctime_ns if status else 0


def _discard(bytecode: Path) -> bool:
    """Delete bytecode, since nothing shows that it was compiled from its source. Returns False if it has to stay."""
    with suppress(OSError):
        if not bytecode.parent.is_symlink():
            bytecode.unlink(missing_ok=True)
            return True
    return False
