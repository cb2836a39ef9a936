"""A throwaway `.git` for a snapshot: copies of the refs and the index, and the objects on a read-only loan."""

import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from os import fsencode
from pathlib import Path

from goalkeeper.workspace.lending import Loan
from goalkeeper.workspace.repository import Repository

_SHARED = ("refs", "packed-refs", "reftable", "shallow", "info")
_PER_WORKTREE = ("HEAD", "index", "sharedindex.*")
_POINTS_ELSEWHERE = re.compile(rb"^[ \t]*(worktree|bare)[ \t]*=.*$", re.IGNORECASE | re.MULTILINE)
# The exported files have the live files' mtimes and sizes, so with these settings the copied index is warm.
_SETTINGS = b"\n[core]\n\tcheckStat = minimal\n\ttrustCtime = false\n\tfsmonitor =\n[gc]\n\tauto = 0\n"


def make_git_view(repository: Repository, snapshot: Path, lent: Iterable[str]) -> Loan:
    view, common_dir = snapshot / ".git", repository.common_dir
    for name in ("objects/info", "refs", "info"):
        (view / name).mkdir(parents=True)
    for folder, patterns in ((common_dir, _SHARED), (repository.git_dir, _PER_WORKTREE)):
        for source in (match for pattern in patterns for match in folder.glob(pattern)):
            _copy(source, view / source.name)
    config = common_dir / "config"
    settings = _POINTS_ELSEWHERE.sub(b"", config.read_bytes()) if config.is_file() else b""
    (view / "config").write_bytes(settings + _SETTINGS)
    with (view / "info/exclude").open("ab") as excludes:  # a rule such as `.venv/` does not match a link
        excludes.writelines(b"\n/" + re.sub(rb"[][*?\\ ]", rb"\\\g<0>", fsencode(path)) for path in lent)
    (view / "objects/info/alternates").write_text("../borrowed\n")
    return Loan((common_dir / "objects").resolve(), ".git/borrowed", writable=False)


def _copy(source: Path, location: Path) -> None:
    """Symlinks stay behind: one could fetch a file that the wall hides, or lead a write back out."""
    if source.is_symlink():
        return
    with suppress(FileNotFoundError):  # the owner's git may be packing refs
        if source.is_dir():
            location.mkdir(exist_ok=True)
            for inner in source.iterdir():
                _copy(inner, location / inner.name)
        elif source.is_file():
            shutil.copy2(source, location)
