"""Copying what was installed in one worktree to another. A link would break when the first is removed."""

import os
import shutil
from pathlib import Path

from goalkeeper.workspace import disk
from goalkeeper.workspace.coverage import CACHES

# A virtualenv spells out its own location, and that of an editable install, in these.
_NAME_THEIR_PLACE = ("bin/*", "*.pth", "*.egg-link", "site-packages/_*editable*.py", "direct_url.json")


class Adoption:
    def __init__(self, giver: Path, taker: Path) -> None:
        self._giver = giver
        self._taker = taker

    def fill(self, path: str) -> None:
        """Copy what the taker lacks at this path. A package comes whole or not at all, so versions never mix."""
        source, location = self._giver / path, self._taker / path
        if source.name in (*CACHES, disk.PARTIAL_NAME) or not disk.is_reachable(self._taker, path):
            return
        if not os.path.lexists(location):
            self._add(source, location)
        elif disk.is_folder(source) and disk.is_folder(location) and not _is_package(source):
            for name in os.listdir(source):
                self.fill(f"{path}/{name}")

    def _add(self, source: Path, location: Path) -> None:
        partial = location.with_name(disk.PARTIAL_NAME)
        location.parent.mkdir(parents=True, exist_ok=True)
        disk.destroy(str(partial))
        self._copy(source, partial)
        if os.path.lexists(partial):
            partial.rename(location)

    def _copy(self, source: Path, location: Path) -> None:
        if source.is_symlink():
            os.symlink(self._moved(os.fsencode(os.readlink(source))), location)
        elif source.is_dir():
            location.mkdir()
            for name in set(os.listdir(source)).difference(CACHES):
                self._copy(source / name, location / name)
        elif source.is_file():
            shutil.copy2(source, location)
            if any(map(source.match, _NAME_THEIR_PLACE)):
                self._rewrite(location)

    def _rewrite(self, file: Path) -> None:
        content = file.read_bytes()
        if b"\0" not in content and (moved := self._moved(content)) != content:
            file.write_bytes(moved)

    def _moved(self, text: bytes) -> bytes:
        return text.replace(os.fsencode(self._giver), os.fsencode(self._taker))


def _is_package(folder: Path) -> bool:
    return folder.parent.name == "site-packages" or (folder / "package.json").exists()
