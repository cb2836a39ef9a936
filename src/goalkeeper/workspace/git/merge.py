"""Carrying a change from one tree over to another, three-way.

`merge`, `replay` and `carry` differ in what a conflict leaves: markers, the changed file, or the file that was there.
"""

import re
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from goalkeeper.workspace import disk
from goalkeeper.workspace.git.command import disk_errors
from goalkeeper.workspace.git.objects import EXECUTABLE, REGULAR, SUBMODULE, Blob, Change, Entry, File, Objects

_LABELS = ("-L", "the branch", "-L", "before", "-L", "your work")
_MARKER = re.compile(rb"^(<{7} the branch|>{7} your work)\r?$", re.MULTILINE)
ANY_MARKER = re.compile(rb"^<{7} .*^>{7} ", re.MULTILINE | re.DOTALL)


class _Merged(NamedTuple):
    file: Entry | File | None
    clean: bool


@disk_errors()
def merge(objects: Objects, base: str, trunk: str, lane: str) -> tuple[str, list[str]]:
    """The merged tree, and the paths in conflict.

    Text gets conflict markers. Otherwise the lane's version is kept, or the trunk's if the lane deleted the file.
    """
    present = objects.files(trunk)
    changes = objects.changes(base, lane)
    merged = {path: _merge_path(objects, present.get(path), change) for path, change in changes.items()}
    edits = {path: result.file for path, result in merged.items() if result.file != present.get(path)}
    conflicts = {path for path, result in merged.items() if not result.clean}

    written = {path for path, change in changes.items() if change.new}
    kept = {path for path in present.keys() - written if edits.get(path, present[path])}
    displaced = _clashing(kept, written)
    conflicts |= displaced | _clashing(written, displaced)
    return objects.edit(trunk, edits | dict.fromkeys(displaced)), sorted(conflicts)


def unresolved(objects: Objects, tree: str, paths: Iterable[str], marker: re.Pattern[bytes] = _MARKER) -> list[str]:
    """Those of the paths that still hold a marker, by default one from `merge`."""
    files = objects.files(tree)
    present = sorted(path for path in files.keys() & set(paths) if files[path].mode != SUBMODULE)
    blobs = objects.blobs(files[path].oid for path in present)
    return [path for path, blob in zip(present, blobs, strict=True) if marker.search(b"".join(blob.chunks))]


def replay(objects: Objects, tree: str, changes: Iterable[tuple[str, str]]) -> tuple[str, set[str]]:
    """Make each (before, after) change to `tree`. In a conflict the changed file is taken whole, and is listed."""
    conflicts = set()
    for before, after in changes:
        edits: dict[str, Entry | File | None] = {}
        for path, change in objects.changes(before, after).items():
            present = objects.files(tree).get(path)
            if present == change.new:
                continue
            merged = _merge_path(objects, present, change)
            edits[path] = merged.file if merged.clean else change.new
            if not merged.clean:
                conflicts.add(path)
        tree = objects.edit(tree, edits)
    return tree, conflicts


def carry(objects: Objects, tree: str, before: str, after: str, *, or_built_on: bool = False) -> tuple[str, list[str]]:
    """Make a change to `tree`. In a conflict the file of `tree` stays whole, and is listed.

    With `or_built_on`, a changed file is taken whole if it is more like that of `tree` than like its own past.
    """
    files, edits, conflicts = objects.files(tree), dict[str, Entry | File | None](), set()
    for path, change in objects.changes(before, after).items():
        merged = _merge_path(objects, files.get(path), change)
        if merged.clean:
            edits[path] = merged.file
        elif or_built_on and _is_built_on(objects, files.get(path), change):
            edits[path] = change.new
        else:
            conflicts.add(path)
    if added := {path for path, file in edits.items() if file and path not in files}:
        conflicts |= _clashing(added, {path for path in files if edits.get(path, True)})
    wanted = {path: file for path, file in edits.items() if path not in conflicts and file != files.get(path)}
    return objects.edit(tree, wanted), sorted(conflicts)


def _is_built_on(objects: Objects, present: Entry | None, change: Change) -> bool:
    entries = (present, *change)
    if not (present and change.new) or any(entry and entry.mode == SUBMODULE for entry in entries):
        return False
    contents = objects.read(entry.oid for entry in entries if entry)
    here, old, new = (set(contents[entry.oid].splitlines()) if entry else set() for entry in entries)
    return len(new ^ here) <= len(new ^ old)


def _clashing(paths: Collection[str], others: set[str]) -> set[str]:
    """The paths that are a folder of one of the others, or that need one of the others to be a folder."""
    folders = disk.folders_of(others)
    return {path for path in paths if path in folders or not others.isdisjoint(disk.parents(path))}


def _merge_path(objects: Objects, present: Entry | None, change: Change) -> _Merged:
    old, new = change
    if present in (old, new):
        return _Merged(new, clean=True)
    if not (present and new) or any(entry.mode not in (REGULAR, EXECUTABLE) for entry in (present, old, new) if entry):
        return _Merged(new or present, clean=False)
    if old is None:
        return _Merged(_merge_text(objects, new.mode, present, None, new).file, clean=False)
    mode = present.mode if new.mode == old.mode else new.mode
    if old.oid in (present.oid, new.oid) or present.oid == new.oid:  # which settles a binary file too
        return _Merged(Entry(mode, present.oid if new.oid == old.oid else new.oid), clean=True)
    return _merge_text(objects, mode, present, old, new)


def _merge_text(objects: Objects, mode: str, present: Entry, old: Entry | None, new: Entry) -> _Merged:
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in ("present", "old", "new")]
        for file, entry in zip(files, (present, old, new), strict=True):
            with file.open("wb") as output:
                for blob in objects.blobs([entry.oid] if entry else []):
                    output.writelines(blob.chunks)
        clean = objects.git.succeeds("merge-file", "--quiet", *_LABELS, *map(str, files))
        content = files[0].read_bytes()
    marked = _MARKER.search(content) and Blob.of(content).oid() != present.oid  # git leaves a binary file as it was
    return _Merged(File(mode, content) if clean or marked else new, clean)


def lacks(objects: Objects, present: Entry | None, change: Change) -> bool:
    """Whether the file is plainly without that change, so that making it would be clean and would alter the file."""
    merged = _merge_path(objects, present, change)
    made = Blob.of(merged.file.content).oid() if isinstance(merged.file, File) else merged.file and merged.file.oid
    return merged.clean and made != (present and present.oid)
