"""Finding the project that a folder belongs to. Only files are read, so it costs no git process."""

import os
from pathlib import Path

import msgspec

from goalkeeper.errors import BadInput, NeedsOwner
from goalkeeper.whole_files import ORDINARY, write_whole

MARKER = "goalkeeper.json"
PLAIN_FOLDER = ".goalkeeper"  # holds the marker where there is no git directory
PROJECTION = "ACTIVE_GOAL_STATE.md"


class Marker(msgspec.Struct, frozen=True):
    """Moves with the project, and says which state folders have seen it."""

    project: str
    homes: tuple[str, ...] = ()
    team: str | None = None  # its id on a server, which is the same in every clone


class Place(msgspec.Struct, frozen=True):
    """A project as seen from one of its workspaces."""

    workspace: Path
    marker_folder: Path  # the git directory that all its worktrees share, or PLAIN_FOLDER
    worktree: str | None = None  # git's name for a linked worktree

    @classmethod
    def containing(cls, start: Path) -> "Place":
        start = start.resolve()
        if not start.is_dir():
            raise BadInput("no_project", f"{start} is not a folder.", "Name the project's folder.")
        for folder in (start, *start.parents):
            if (folder / PLAIN_FOLDER / MARKER).is_file():
                return cls(folder, folder / PLAIN_FOLDER)
            if git_dir := git_dir_of(folder):
                common = pointed_at(git_dir / "commondir")
                return cls(folder, common or git_dir, git_dir.name if common else None)
        return cls(start, start / PLAIN_FOLDER)

    @property
    def root(self) -> Path:
        """Give the main workspace, as against a linked worktree."""
        return self.marker_folder.parent if self.worktree else self.workspace

    @property
    def git_dir(self) -> Path:
        return git_dir_of(self.workspace) or self.workspace / ".git"

    def in_worktree(self, worktree: str | None) -> "Place":
        """The same project, seen from the workspace that a goal was started in."""
        if worktree == self.worktree:
            return self
        if worktree is None:
            return Place(self.root, self.marker_folder)
        link = pointed_at(self.marker_folder / "worktrees" / worktree / "gitdir")
        if link is None or not link.exists():
            raise NeedsOwner(
                "worktree_gone",
                f"The goal was started in the worktree {worktree!r}, which is gone.",
                "Bring it back with `git worktree add` or `git worktree repair`, or run `goalkeeper goal cancel`.",
            )
        return Place(link.parent, self.marker_folder, worktree)

    def read_marker(self) -> Marker | None:
        path = self.marker_folder / MARKER
        try:
            marker = msgspec.json.decode(path.read_bytes(), type=Marker)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, msgspec.DecodeError) as error:
            raise _unusable(path, error) from None
        if not (marker.project + (marker.team or "")).isalnum():
            raise _unusable(path, "the project id is malformed")
        return marker

    def write_marker(self, marker: Marker) -> None:
        path = self.marker_folder / MARKER
        try:
            self.marker_folder.mkdir(exist_ok=True)
            self._keep_out_of_commits()
            write_whole(path, msgspec.json.encode(marker), permissions=ORDINARY)
        except OSError as error:
            raise BadInput("no_project", f"{path} cannot be written: {error}.", "Use a writable project.") from None

    def _keep_out_of_commits(self) -> None:
        if self.marker_folder.name == PLAIN_FOLDER:
            (self.marker_folder / ".gitignore").write_text("*\n")
        if git_dir := git_dir_of(self.workspace):
            excludes = (pointed_at(git_dir / "commondir") or git_dir) / "info" / "exclude"
            excludes.parent.mkdir(exist_ok=True)
            line = f"/{PROJECTION}".encode()
            if not excludes.exists() or line not in excludes.read_bytes().splitlines():
                with excludes.open("ab") as file:
                    file.write(b"\n" + line + b"\n")


def git_dir_of(folder: Path) -> Path | None:
    """A linked worktree or a submodule names its git directory in a file."""
    dot_git = folder / ".git"
    return dot_git if os.path.isfile(dot_git / "HEAD") else pointed_at(dot_git, prefix="gitdir: ")


def pointed_at(file: Path, prefix: str = "") -> Path | None:
    """Git links its folders by small files that hold a path."""
    if not os.path.isfile(file):
        return None
    return Path(os.path.realpath(file.parent / os.fsdecode(file.read_bytes()).rstrip("\r\n").removeprefix(prefix)))


def _unusable(path: Path, cause: object) -> BadInput:
    return BadInput("bad_marker", f"{path} cannot be read: {cause}.", "Delete it and run `goalkeeper connect`.")
