"""A folder of a project, and how to name its commands and files from the project's root."""

import os
import posixpath
import re
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from goalkeeper.verify.reports.reading import read_chunks


class Folder(NamedTuple):
    root: Path
    path: Path
    programs: str = os.defpath  # the PATH that its commands would get

    @property
    def name(self) -> str:
        """Give the folder's path from the root, which for the root itself is empty."""
        return "" if self.path == self.root else self.path.relative_to(self.root).as_posix()

    def upwards(self) -> list["Folder"]:
        """Give this folder, and then each one above it in the project."""
        return [self._replace(path=path) for path in (self.path, *self.path.parents) if path.is_relative_to(self.root)]

    def has(self, *names: str) -> bool:
        return any((self.path / name).exists() for name in names)

    def nearest(self, *names: str) -> str | None:
        """Give the path from here to the first of these files, here or above.

        A monorepo's packages share such files.
        """
        paths = (folder.path / name for folder in self.upwards() for name in names)
        return next((os.path.relpath(path, self.path) for path in paths if path.exists()), None)

    def text(self, name: str | Path) -> str:
        """Give the beginning of a file, or nothing if it cannot be read."""
        return next(read_chunks(Path(os.path.realpath(self.path / name))), b"").decode("utf-8-sig", errors="replace")

    def can_run(self, program: str) -> bool:
        return shutil.which(program, path=self.programs) is not None

    def command(self, command: str) -> str:
        """Make a command run in this folder. Checks start at the root, so the `cd` becomes part of the command."""
        if not self.name:
            return command
        target = shlex.quote(f"./{self.name}" if self.name.startswith("-") else self.name)
        # After `cd … && a; b`, b would run at the root if the folder had been deleted.
        goes_on = re.search(r"[;\n]|\|\||(?<![&>])&(?![&>])", command)
        return f"cd {target} || exit; {command}" if goes_on else f"cd {target} && {command}"

    def pattern(self, pattern: str) -> str:
        """Give a pattern that means from the root what this one would mean in this folder's `.gitignore`."""
        glob = pattern.removeprefix("!")
        if not (self.name and glob):
            return pattern
        below = glob.lstrip("/") if "/" in glob.rstrip("/") else f"**/{glob}"
        folder = re.sub(r"([\[\]*?\\])", r"\\\1", self.name)
        return "!" * (glob != pattern) + posixpath.normpath(f"/{folder}/{below}") + "/" * glob.endswith("/")
