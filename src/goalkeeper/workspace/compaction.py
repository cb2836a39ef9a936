"""Dropping the objects that no checkpoint needs. The caller holds every workspace that shares the git directory."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from goalkeeper.workspace.git.command import Git, disk_errors
from goalkeeper.workspace.git.objects import Objects
from goalkeeper.workspace.large_files import LARGE_BYTES, let_go


class _Size(NamedTuple):
    whole: int
    on_disk: int


@disk_errors()
def keep_only(
    git_dir: Path,
    roots: Collection[str],
    listings: Collection[str],
    with_large_files: Collection[str],
    *,
    dry_run: bool,
) -> int:
    """Returns the bytes that the other objects took. What is kept is packed anew before anything is deleted.

    Large files are kept only for the roots in `with_large_files`.
    """
    git = Git(git_dir, settings={"core.fsync": "all"})
    sizes = _sizes(git)
    listed = b"".join(Objects(git).read(sizes.keys() & listings).values())
    staged = set(map(bytes.decode, re.findall(rb"[0-9a-f]{40}", listed)))
    kept = _reachable(git, sizes.keys() & {*roots, *staged})
    large = {oid for oid in kept if sizes[oid].whole >= LARGE_BYTES}
    large -= _reachable(git, sizes.keys() & {*with_large_files, *staged}) if large else set()
    kept -= large
    spare = sizes.keys() - kept
    if spare and not dry_run:
        objects, names = git_dir / "objects", "".join(f"{oid}\n" for oid in sorted(kept)).encode()
        old = [*objects.glob("pack/*.idx"), *objects.glob("pack/*"), *objects.glob("??/*")]  # an index before its pack
        pack = git.run("pack-objects", "-q", "--window=0", str(objects / "pack" / "pack"), stdin=names).decode().strip()
        if large:
            let_go(git_dir, large)
        for file in [*git_dir.glob("workspace-*/stamps"), *old]:  # stamps vouch for trees that may go
            if file.stem != f"pack-{pack}":
                file.unlink(missing_ok=True)
    return sum(sizes[oid].on_disk for oid in spare)


def _reachable(git: Git, roots: Collection[str]) -> set[str]:
    listing = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--all", "--stdin")
    return set(git.run(*listing, stdin="\n".join(roots).encode()).decode().split())


def _sizes(git: Git) -> dict[str, _Size]:
    listing = git.run("cat-file", "--batch-all-objects", "--batch-check=%(objectname) %(objectsize) %(objectsize:disk)")
    return {oid: _Size(int(whole), int(disk)) for oid, whole, disk in map(str.split, listing.decode().splitlines())}
