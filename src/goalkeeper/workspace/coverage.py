"""Which files of a workspace a checkpoint covers, and which it leaves alone."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from fnmatch import fnmatchcase
from pathlib import Path

from goalkeeper.workspace import disk
from goalkeeper.workspace.git.command import Git
from goalkeeper.workspace.git.repository import Repository
from goalkeeper.workspace.stamps import Stamp, stamps_under

# Many repositories forget to ignore these. They are left out unless they are tracked.
OWN_FILES = ("ACTIVE_GOAL_STATE.md", ".goalkeeper")
CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage", ".DS_Store")
DEPENDENCY_NAMES = ("node_modules", ".venv", ".tox", ".nox", "__pypackages__", "bower_components")
BUILD_NAMES = ("*.egg-info",)
# A virtualenv, a conda environment or a Cargo target can have any name, and is known by a file inside it.
DEPENDENCY_MARKERS = ("pyvenv.cfg", "conda-meta/history")
BUILD_MARKERS = ("CACHEDIR.TAG", ".rustc_info.json")

_EXCLUDES = (
    *(f"--exclude=/{name}" for name in OWN_FILES),
    *(f"--exclude={name}" for name in (*CACHES, *DEPENDENCY_NAMES, *BUILD_NAMES, disk.PARTIAL_NAME)),
    "--exclude=.[gG][iI][tT]",  # no tree may hold it, in any spelling
)
_NEVER_LENT = (*CACHES, disk.PARTIAL_NAME, ".git")
_MARKER_ENDINGS = tuple(f"/{marker}" for marker in (*DEPENDENCY_MARKERS, *BUILD_MARKERS))


def holds_dependencies(folder: Path) -> bool:
    return _is_one_of(folder, DEPENDENCY_NAMES, DEPENDENCY_MARKERS)


def holds_build_output(folder: Path) -> bool:
    return folder.name not in CACHES and _is_one_of(folder, BUILD_NAMES, BUILD_MARKERS)


def _is_one_of(folder: Path, names: Iterable[str], markers: Iterable[str]) -> bool:
    named = any(fnmatchcase(folder.name, name) for name in names)
    return named or any(os.path.exists(folder / marker) for marker in markers)


class Coverage:
    """Asks each repository in the workspace about its own files, so that its own index and ignore rules decide."""

    def __init__(self, root: Path, spare_git_dir: Path, left_out: Collection[str]) -> None:
        self._root = root
        self._spare_git_dir = spare_git_dir  # one with no index, for a folder that is no repository
        self._left_out = frozenset(left_out)

    def stamps(self, likely: Iterable[str] = (), *, ignore_rules: bool = True) -> dict[str, Stamp]:
        """Every file and symlink that is covered. The `likely` ones are stamped while git makes its list."""
        found: dict[str, Stamp] = {}
        stamps: dict[str, Stamp] = {}
        prefixes = [""]
        while prefixes:
            prefix = prefixes.pop()
            with self._listing(prefix, ignore_rules) as rows:
                if not prefix:
                    found = stamps_under(self._root, likely)
            paths = list(map(sys.intern, self._candidates(prefix, rows)))
            rest = [path for path in paths if path not in found]
            found |= stamps_under(self._root, rest)
            stamps |= {path: found[path] for path in paths if path in found}
            prefixes += (f"{path}/" for path in rest if path not in found and self._is_nested(path))
        return stamps

    def ignored(self, prefix: str = "") -> Iterator[str]:
        """The topmost ignored files and folders, less caches."""
        with self._listing(prefix, ignore_rules=True) as rows:
            innermost = self._listed_as_ignored(prefix)
        marked = _marked_folders(_untracked(prefix, rows))
        for path in _outside(innermost, marked) + _outside(marked, marked, inclusive=False):
            if path not in OWN_FILES and path.rpartition("/")[2] not in CACHES:
                yield path
        for path in self._candidates(prefix, rows):
            if self._is_nested(path):
                yield from self.ignored(f"{path}/")

    def ignored_here(self) -> set[str]:
        """Do as `ignored` at a fraction of its cost, but overlook nested repositories and marked folders."""
        listed = self._listed_as_ignored("") - set(OWN_FILES)
        return {path for path in listed if path.rpartition("/")[2] not in _NEVER_LENT}

    def git_for(self, folder: Path) -> Git:
        """git with the workspace's own excludes, on another work tree."""
        return Git(self._git("").git_dir, folder)

    def _listed_as_ignored(self, prefix: str) -> set[str]:
        options = ("--others", "--exclude-standard", *_EXCLUDES, "--ignored", "--directory")
        listed = {prefix + path.rstrip("/") for path in self._git(prefix).fields("ls-files", "-z", *options)}
        # git also lists a folder that merely holds ignored files, along with them. New work may yet go there.
        return listed - disk.folders_of(listed)

    def _listing(self, prefix: str, ignore_rules: bool) -> AbstractContextManager[list[str]]:
        rules = ["--exclude-standard"] if ignore_rules else []
        return self._git(prefix).fields_meanwhile("ls-files", "-z", "-t", "--cached", "--others", *rules, *_EXCLUDES)

    def _candidates(self, prefix: str, rows: list[str]) -> list[str]:
        tracked, untracked = [prefix + row[2:] for row in rows if row[0] != "?"], _untracked(prefix, rows)
        root, left_out = str(self._root), self._left_out
        # The index may list files under what has since become a symlink.
        closed = {each for each in disk.folders_of(tracked) if each in left_out or not disk.is_folder(f"{root}/{each}")}
        kept = [path for path in _outside(tracked, closed, inclusive=False) if path not in left_out]
        return kept + _outside(untracked, _marked_folders(untracked) | left_out)

    def _is_nested(self, path: str) -> bool:
        return disk.is_folder(f"{self._root}/{path}") and os.path.lexists(f"{self._root}/{path}/.git")

    def _git(self, prefix: str) -> Git:
        folder = self._root / prefix
        repository = Repository.at(folder)
        return repository.git if repository else Git(self._spare_git_dir, folder)


def _untracked(prefix: str, rows: list[str]) -> list[str]:
    return [prefix + row[2:].rstrip("/") for row in rows if row[0] == "?"]


def _marked_folders(paths: Iterable[str]) -> set[str]:
    markers = [path for path in paths if path.endswith(_MARKER_ENDINGS)]
    return {path.removesuffix(ending) for path in markers for ending in _MARKER_ENDINGS if path.endswith(ending)}


def _outside(paths: Collection[str], excluded: Collection[str], *, inclusive: bool = True) -> list[str]:
    """The paths that are not under an excluded one. With `inclusive`, the excluded paths themselves go too."""
    if not excluded:
        return list(paths)
    closed = {
        folder
        for folder in disk.folders_of(paths)
        if folder in excluded or any(parent in excluded for parent in disk.parents(folder))
    }
    return [path for path in paths if path.rpartition("/")[0] not in closed and not (inclusive and path in excluded)]
