"""A throwaway `.git` for a snapshot: copies of the refs and the index, and the objects on a read-only loan."""

import re
from collections.abc import Iterable
from pathlib import Path

from goalkeeper.workspace import disk
from goalkeeper.workspace.lending import Loan
from goalkeeper.workspace.private_git import exclude_rule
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
            disk.copy_plain(source, view / source.name)
    config = common_dir / "config"
    settings = _POINTS_ELSEWHERE.sub(b"", config.read_bytes()) if config.is_file() else b""
    (view / "config").write_bytes(settings + _SETTINGS)
    with (view / "info/exclude").open("ab") as excludes:  # a rule such as `.venv/` does not match a link
        excludes.writelines(map(exclude_rule, lent))
    (view / "objects/info/alternates").write_text("../borrowed\n")
    return Loan((common_dir / "objects").resolve(), ".git/borrowed", writable=False)
