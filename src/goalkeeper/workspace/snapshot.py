"""A copy of one tree for a check to run in. The folder is reused, and only what differs is written."""

import os
import re
import stat
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from goalkeeper.workspace import disk
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.coverage import holds_dependencies
from goalkeeper.workspace.git.command import disk_errors
from goalkeeper.workspace.git.objects import Entry
from goalkeeper.workspace.git.private_git import exclude_rule
from goalkeeper.workspace.git.repository import Repository
from goalkeeper.workspace.lending import USUAL_TERMS, Lender, LendingTerms, Loan
from goalkeeper.workspace.redirect import redirected
from goalkeeper.workspace.stamps import Stamp, Stamped, StampsFile, mtime_of, stamps_under

_JUST_SCANNED_S = 0.5  # a check comes straight after a checkpoint
_DISPOSABLE = "disposable"
_READ_WRITE = stat.S_IRUSR | stat.S_IWUSR
_SHARED = ("refs", "packed-refs", "reftable", "shallow", "info")
_PER_WORKTREE = ("HEAD", "index", "sharedindex.*")
_POINTS_ELSEWHERE = re.compile(rb"^[ \t]*(worktree|bare)[ \t]*=.*$", re.IGNORECASE | re.MULTILINE)
# The exported files have the live files' mtimes and sizes, so with these settings the copied index is warm.
_SETTINGS = b"\n[core]\n\tcheckStat = minimal\n\ttrustCtime = false\n\tfsmonitor =\n[gc]\n\tauto = 0\n"


class Snapshot:
    def __init__(self, checkpoints: Checkpoints, folder: Path) -> None:
        self._checkpoints = checkpoints
        self._live = checkpoints.root
        self._folder = folder.resolve()
        self._stamps_file = StampsFile(self._folder / "stamps")
        self._outdated_file = self._folder / "outdated"
        self._links_an_environment = False
        self.helpers = self._folder / "python"  # what `environment` needs
        self.path = self._folder / "tree" / (self._live.name or "workspace")  # some tools go by the folder's name

    def beside(self, number: int) -> "Snapshot":
        """Give one of several snapshots that are in use at once. The first is this one."""
        return Snapshot(self._checkpoints, self._folder / str(number)) if number else self

    @contextmanager
    def disposable(self) -> Iterator["Snapshot"]:
        """Give another snapshot, which is never reused, since a file can carry more than its content."""
        folder = self._folder / _DISPOSABLE
        disk.destroy(str(folder))  # a runner that was killed has left it
        try:
            yield Snapshot(self._checkpoints, folder)
        finally:
            disk.destroy(str(folder))

    @disk_errors()
    def export(self, tree: str, lend: Sequence[str], *, mounted: bool, terms: LendingTerms = USUAL_TERMS) -> list[Loan]:
        """Make `path` hold exactly `tree` and what is lent.

        If `mounted`, the caller mounts `path` at the workspace's own path and each loan inside it.
        Otherwise the loans are already linked, and the check runs in `path` with `environment`.
        """
        self.release()
        files = self._checkpoints.files(tree)
        folders = self._checkpoints.folders(tree)
        live = self._checkpoints.scan(max_age_s=_JUST_SCANNED_S)
        differing = set(self._checkpoints.changes(live.tree, tree))
        if not mounted:  # Cargo compiles a crate's location into it, and does not rebuild when only that changes
            differing.update(path for path in files if path.endswith(".rs"))
        stamps = self._sweep(tree, folders)
        self._checkpoints.write_into(self.path, {path: entry for path, entry in files.items() if path not in stamps})
        # Builds go by mtime. A file like the live one is as old as that, and any other is newer than every build.
        now_ns = time.time_ns()
        self._date(((path, now_ns if path in differing else mtime_of(live.stamps[path])) for path in files), stamps)
        self._stamps_file.save(Stamped(tree, stamps))

        lender = Lender(self._live, self.path, mounted=mounted, terms=terms)
        loans = lender.lend(lend, files, folders)
        self._links_an_environment = any((loan.source / "pyvenv.cfg").exists() for loan in loans)
        if not all(holds_dependencies(loan.source) for loan in loans):
            disk.write(self._outdated_file, os.fsencode("\0".join(differing)))
        if repository := Repository.at(self._live):
            loans.append(_make_git_view(repository, self.path, [loan.path for loan in loans]))
        for loan in loans:
            lender.place(loan)
        return loans

    @disk_errors()
    def altered(self, among: Collection[str] | None = None) -> list[str]:
        """End the check, and list the exported files whose content it changed or that it removed."""
        self.release()
        exported = self._stamps_file.load()
        files = self._checkpoints.files(exported.tree)
        asked = files if among is None else [path for path in among if path in files]
        found = {path: disk.entry_at(f"{self.path}/{path}") for path in exported.doubts(self._stamps_of(asked))}
        return sorted(path for path, entry in found.items() if entry is None or entry.oid != files[path].oid)

    def written(self, paths: Iterable[str]) -> list[str]:
        """Those of the exported files whose mtime has moved, whatever their content is now."""
        stamps = self._stamps_file.load().stamps
        now = self._stamps_of([path for path in paths if path in stamps])
        return [path for path, stamp in now.items() if mtime_of(stamp) != mtime_of(stamps[path])]

    @disk_errors()
    def release(self) -> None:
        """Make the next live build redo whatever the check built, into a shared folder, from other content.

        It touches the live files that differed. `altered` and `export` call it; call it if a check is cut short.
        """
        if not self._outdated_file.exists():
            return
        self._checkpoints.forget_scan()
        for path in os.fsdecode(self._outdated_file.read_bytes()).split("\0"):
            if path and disk.is_reachable(self._live, path):
                with suppress(FileNotFoundError, PermissionError):
                    _set_mtime(f"{self._live}/{path}", time.time_ns())
        self._outdated_file.unlink()

    @disk_errors()
    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """`env` for a check that runs in `path`, with whatever led to the live workspace leading there instead."""
        disk.destroy(str(self.helpers))  # the last check could write there
        # `uv run` would point the editable install of a linked environment at this snapshot, and leave it so.
        no_sync = {"UV_NO_SYNC": "1"} if self._links_an_environment else {}
        return no_sync | redirected(env, self._live, self.path, self.helpers)

    def _stamps_of(self, paths: Collection[str]) -> dict[str, Stamp]:
        """What is no longer a file has the stamp 0, even if the check has removed or locked the whole folder."""
        stamps = dict.fromkeys(paths, 0)
        with suppress(OSError):
            stamps |= stamps_under(self.path, paths)
        return stamps

    def _sweep(self, tree: str, folders: Collection[str]) -> dict[str, Stamp]:
        """Remove all that does not belong to `tree`, and return the stamps of the files that stay."""
        files, last = self._checkpoints.files(tree), self._stamps_file.load()
        stale = self._checkpoints.changes(last.tree, tree) if last.tree and self._checkpoints.has(last.tree) else files
        self._clear_surroundings()
        root, prefixes, wanted = str(self.path), [""], []
        while prefixes:
            prefix = prefixes.pop()
            disk.unlock(f"{root}/{prefix}")
            for found in list(os.scandir(f"{root}/{prefix}")):
                path = sys.intern(prefix + found.name)
                if path in files and path not in stale:
                    wanted.append(path)
                elif path in folders and found.is_dir(follow_symlinks=False):
                    prefixes.append(f"{path}/")
                else:
                    disk.destroy(found.path)
        kept = self._stamps_of(wanted)
        for path in last.doubts(kept):
            if not _is_intact(f"{root}/{path}", files[path]):
                disk.destroy(f"{root}/{path}")
                del kept[path]
        return kept

    def _clear_surroundings(self) -> None:
        """Without a wall a check can write beside `path`, where the next would find a `conftest.py`, or replace it."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.parent.mkdir(exist_ok=True)
        for neighbour in self.path.parent.iterdir():
            if neighbour != self.path or not disk.is_folder(neighbour):
                disk.destroy(str(neighbour))
        self.path.mkdir(exist_ok=True)

    def _date(self, mtimes_ns: Iterable[tuple[str, int]], stamps: dict[str, Stamp]) -> None:
        """Give the files these mtimes, and bring `stamps` up to date."""
        due = {
            path: mtime_ns for path, mtime_ns in mtimes_ns if path not in stamps or mtime_of(stamps[path]) != mtime_ns
        }
        root = str(self.path)
        for path, mtime_ns in due.items():
            _set_mtime(f"{root}/{path}", mtime_ns)
        stamps |= self._stamps_of(due)


def _is_intact(location: str, entry: Entry) -> bool:
    return os.lstat(location).st_mode & _READ_WRITE == _READ_WRITE and disk.entry_at(location) == entry


def _set_mtime(location: str, mtime_ns: int) -> None:
    os.utime(location, ns=(mtime_ns, mtime_ns), follow_symlinks=False)


def _make_git_view(repository: Repository, snapshot: Path, lent: Iterable[str]) -> Loan:
    """Give the snapshot a throwaway `.git`: copies of the refs and the index, and the objects on a read-only loan."""
    view, common_dir = snapshot / ".git", repository.common_dir
    for name in ("objects/info", "refs", "info"):
        (view / name).mkdir(parents=True)
    for folder, patterns in ((common_dir, _SHARED), (repository.git_dir, _PER_WORKTREE)):
        for source in (match for pattern in patterns for match in folder.glob(pattern)):
            disk.copy_plain(source, view / source.name)
    config = common_dir / "config"
    settings = _POINTS_ELSEWHERE.sub(b"", config.read_bytes()) if config.is_file() else b""
    (view / "config").write_bytes(settings + _SETTINGS)
    with (view / "info/exclude").open("ab") as excludes:  # a rule such as `.venv/` does not match a link
        excludes.writelines(map(exclude_rule, lent))
    (view / "objects/info/alternates").write_text("../borrowed\n")
    return Loan((common_dir / "objects").resolve(), ".git/borrowed", writable=False)
