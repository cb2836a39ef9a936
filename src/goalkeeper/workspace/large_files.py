"""Letting go of old versions of large files. Their ids are listed, so that this is not taken for damage."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from goalkeeper.workspace.git.command import disk_errors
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
