"""Carrying a change from one tree over to another, three-way, where the change wins any conflict."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from goalkeeper.workspace.objects import EXECUTABLE, REGULAR, Entry, File, Objects


def replay(objects: Objects, tree: str, changes: Iterable[tuple[str, str]]) -> tuple[str, set[str]]:
    """Make each (before, after) change to `tree`. Also returns the paths where the changed file was taken whole."""
    conflicts = set()
    for before, after in changes:
        edits: dict[str, Entry | File | None] = {}
        for path, (old, new) in objects.changes(before, after).items():
            present = objects.files(tree).get(path)
            if present == old:
                edits[path] = new
            elif present != new:
                merged = _merge_file(objects, present, old, new)
                edits[path] = merged or new
                if merged is None:
                    conflicts.add(path)
        tree = objects.edit(tree, edits)
    return tree, conflicts


def _merge_file(objects: Objects, present: Entry | None, old: Entry | None, new: Entry | None) -> File | None:
    if not (present and old and new) or not {present.mode, old.mode, new.mode} <= {REGULAR, EXECUTABLE}:
        return None
    mode = present.mode if new.mode == old.mode else new.mode
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in ("present", "old", "new")]
        for file, blob in zip(files, objects.blobs([present.oid, old.oid, new.oid]), strict=True):
            with file.open("wb") as output:
                output.writelines(blob.chunks)
        if objects.git.succeeds("merge-file", "--quiet", *map(str, files)):
            return File(mode, files[0].read_bytes())
    return None
