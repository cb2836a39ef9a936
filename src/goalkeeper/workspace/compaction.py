"""Dropping the objects that no checkpoint needs, and old versions of large files.

The ids of the large files that were let go are listed, so that their absence is not taken for damage.
"""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from goalkeeper.workspace.git.command import Git, disk_errors
from goalkeeper.workspace.git.objects import Objects

LARGE_BYTES = 20_000_000
_LIST = "let-go"


def versions(objects: Objects, trees: Iterable[str], paths: Collection[str]) -> set[str]:
    """The blobs that those trees have at those paths."""
    wanted = b"".join(b"%s:%s\n" % (tree.encode(), os.fsencode(path)) for tree in trees for path in paths)
    answers = objects.git.run("cat-file", "--batch-check=%(objecttype) %(objectname)", stdin=wanted).splitlines()
    return {answer[5:].decode() for answer in answers if answer.startswith(b"blob ")}


@disk_errors()
def let_go(git_dir: Path, oids: Collection[str]) -> None:
    """Delete these blobs. Each is stored by itself, and one that pruning has packed goes with the next pruning."""
    with (git_dir / _LIST).open("a", encoding="ascii") as listed:
        listed.writelines(f"{oid}\n" for oid in oids)
    for oid in oids:
        (git_dir / "objects" / oid[:2] / oid[2:]).unlink(missing_ok=True)


def not_kept(objects: Objects, old_tree: str, new_tree: str) -> list[str]:
    """The paths that differ, and of which a version has been let go."""
    if not (listed := objects.git.git_dir / _LIST).exists():
        return []
    gone, changes = set(listed.read_text(encoding="ascii").split()), objects.changes(old_tree, new_tree)
    gone = set(objects.missing(gone & {entry.oid for change in changes.values() for entry in change if entry}))
    return [path for path, change in changes.items() if any(entry and entry.oid in gone for entry in change)]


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
    """Drop all objects but those that `roots` and `listings` need, and return the bytes that they took.

    The caller holds every workspace that shares the git directory. What is kept is packed anew before anything is
    deleted. Large files are kept only for the roots in `with_large_files`.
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
