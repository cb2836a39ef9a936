"""A hidden check's files: read from their sources once, kept in the store, and laid into one snapshot at a time."""

import os
import posixpath
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from goalkeeper.errors import BadInput
from goalkeeper.kernel.base import BlobId, Value
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.sandbox import hidden_sources
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.sandbox.places import located, real
from goalkeeper.store.store import Store
from goalkeeper.workspace import disk
from goalkeeper.workspace.coverage import CACHES
from goalkeeper.workspace.git.objects import EXECUTABLE, REGULAR, Blob

_NOT_COPIED = (*CACHES, ".git")


class HiddenFile(Value, frozen=True):
    content: BlobId
    mode: str


class Manifest(Value, frozen=True):
    targets: tuple[str, ...]
    files: dict[str, HiddenFile]


def find(check: CheckSpec, confinement: Confinement) -> dict[str, Path]:
    """Give the source of each hidden file, by its path in the snapshot. Raises BadInput if `hidden` cannot be used."""
    targets = _targets(check)
    files: dict[str, Path] = {}
    for target, written in zip(targets, check.hidden.values(), strict=True):
        source = located(written, confinement.checkout, confinement.env)
        found = _files_in(source, check, confinement.checkout)
        files.update({(target / file.relative_to(source)).as_posix(): file for file in found})
    return files


def keep(check: CheckSpec, confinement: Confinement, store: Store) -> BlobId:
    """Copy a check's hidden files into the store, and return their manifest."""
    files = {
        path: HiddenFile(store.put(file.read_bytes()), EXECUTABLE if file.stat().st_mode & 0o100 else REGULAR)
        for path, file in find(check, confinement).items()
    }
    return store.put_value(Manifest(tuple(target.as_posix() for target in _targets(check)), files))


class HiddenFiles:
    def __init__(self, store: Store, manifest: BlobId) -> None:
        self._store = store
        kept = store.get_value(manifest, Manifest)
        self.targets = kept.targets
        self._files: Mapping[str, HiddenFile] = kept.files

    def replaces(self, path: str) -> bool:
        """Say whether a hidden file or folder takes this path's place in the snapshot."""
        return any(f"{path}/".startswith(f"{target}/") or target.startswith(f"{path}/") for target in self.targets)

    def lay_into(self, root: Path) -> None:
        """Write the files into a snapshot. No link is followed, since the agent chose where it leads."""
        for target in self.targets:
            for folder in reversed(list(disk.parents(target))):
                if not disk.is_folder(root / folder):
                    disk.destroy(f"{root}/{folder}")
                    (root / folder).mkdir()
            disk.destroy(f"{root}/{target}")
        for path, file in self._files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            disk.create(f"{root}/{path}", file.mode, Blob.of(self._store.get(file.content)))

    def altered_in(self, root: Path) -> list[str]:
        return [path for path, file in self._files.items() if _digest(f"{root}/{path}") != file.content]


def _digest(location: str) -> str | None:
    with disk.opened(location) as file:
        return sha256(b"".join(file.blob.chunks)).hexdigest() if file else None


def _targets(check: CheckSpec) -> list[Path]:
    targets = [Path(posixpath.normpath(written)) for written in check.hidden]
    for index, (written, target) in enumerate(zip(check.hidden, targets, strict=True)):
        if target.is_absolute() or not target.parts or target.parts[0] in ("..", ".git", "~") or "\0" in written:
            problem = f"puts hidden files at {written!r}, which is not a place inside the snapshot"
            raise _refusal(check, problem, "Give a path from the project's root, such as `holdout`.")
        if any(target.is_relative_to(other) or other.is_relative_to(target) for other in targets[:index]):
            problem = f"puts hidden files at {written!r}, which overlaps another of its paths"
            raise _refusal(check, problem, "Give each source a place of its own.")
    return targets


def _files_in(source: Path, check: CheckSpec, workspace: Path) -> list[Path]:
    def refusal(fault: str, hint: str, path: Path = source) -> BadInput:
        return _refusal(check, f"takes hidden files from {os.path.normpath(path)}, which {fault}", hint)

    files = []
    try:
        for path in hidden_sources.walk(source, _NOT_COPIED):
            if real(path).is_relative_to(workspace):
                fault = "is inside the workspace, where the agent can read it"
                raise refusal(fault, "Move it out of the project, and out of its git history.", path)
            if workspace.is_relative_to(real(path)):
                raise refusal("holds the workspace itself", "Name a folder that holds only the hidden files.", path)
            if not path.exists():
                raise refusal("does not exist", "A source is relative to the project's root, or starts with ~.", path)
            if path.is_file():
                path.open("rb").close()
                files.append(path)
    except OSError as error:
        raise refusal(f"cannot be read: {error}", "Correct its permissions.") from None
    if not any(file.stat().st_size for file in files):
        raise refusal("is empty", "Put the hidden files there first: they are copied when the goal starts.")
    return files


def _refusal(check: CheckSpec, problem: str, hint: str) -> BadInput:
    return BadInput("bad_hidden", f"Check {check.id!r} {problem}.", hint)
