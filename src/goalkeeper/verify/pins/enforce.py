"""Holding a tree to its pins: in the snapshot that is judged, and in the workspace after a turn."""

from collections.abc import Sequence

from goalkeeper.kernel.base import Value
from goalkeeper.verify.pins import mixed, whole
from goalkeeper.verify.pins.changes import Changes, Stored, pinned_file, read_files
from goalkeeper.verify.pins.globs import exactly, select
from goalkeeper.verify.pins.model import Pins, Tree
from goalkeeper.verify.pins.remarks import remarks
from goalkeeper.workspace.checkpoints import File
from goalkeeper.workspace.disk import parents

__all__ = ["Review", "overlay", "remarks", "review"]

Edits = dict[str, File | None]  # None deletes; deletions come first


class Review(Value, frozen=True):
    undo: Edits = {}
    touched: tuple[str, ...] = ()  # pinned files that changed at all in a pinned part
    altered: tuple[str, ...] = ()  # those that lost something that was pinned


def overlay(pins: Pins, candidate: Tree, pinned: Stored) -> Edits:
    """The edits that turn the candidate into the snapshot that is judged."""
    changes = Changes(pins, candidate)
    originals = {path: pinned_file(pin, pinned) for path, pin in changes.changed.items()}
    edits: Edits = {path: None for path, role in changes.added.items() if role not in pins.admitted}
    by_setting = (changes.added_mixed - edits.keys()) | {path for path in originals if pins.files[path].settings_only}
    may_grow = {path for path in originals if pins.files[path].role in pins.admitted}
    files = read_files(candidate, by_setting | may_grow)

    for path in by_setting:
        file = mixed.for_snapshot(path, originals.get(path), files.get(path), pins.settings_of(path), pins.admitted)
        if file != files.get(path):
            edits[path] = file
    for path in originals.keys() - by_setting:
        if not (path in may_grow and whole.is_additive(originals[path], files.get(path))):
            edits[path] = originals[path]
    return _with_room(edits, candidate)


def review(all_pins: Sequence[Pins], before: Tree, after: Tree, pinned: Stored) -> Review:
    """What one change did to the pinned files, and the edits to `after` that put it right."""
    earlier, later = before.entries(), after.entries()
    paths = {path for pins in all_pins for path in pins.files if earlier.get(path) != later.get(path)}
    old_files, new_files = read_files(before, paths), read_files(after, paths)
    touched: set[str] = set()
    undo: Edits = {}
    for path in sorted(paths):
        old, new = old_files.get(path), new_files.get(path)
        mended = new
        for pins in (pins for pins in all_pins if path in pins.files):
            pin, settings = pins.files[path], pins.settings_of(path)
            if not pin.settings_only:
                touched.add(path)
                mended = whole.undone(path, pinned_file(pin, pinned), old, mended)
            elif (mixed.values(path, old, settings) or {}) != (mixed.values(path, new, settings) or {}):
                touched.add(path)
                mended = mixed.undone(path, pinned_file(pin, pinned), old, mended, settings)
        if mended != new:
            undo[path] = mended
    return Review(_with_room(undo, after), tuple(sorted(touched)), altered=tuple(undo))


def _with_room(edits: Edits, tree: Tree) -> Edits:
    """Also delete what stands in the way: a folder where a file must go, or a file or link where its folder must."""
    entries = tree.entries()
    missing = [path for path, file in edits.items() if file is not None and path not in entries]
    in_the_way = [folder for path in missing for folder in parents(path) if folder in entries]
    if missing:
        in_the_way += select([f"{exactly(path)}/" for path in missing], entries)
    everything = dict.fromkeys(in_the_way) | edits
    return dict(sorted(everything.items(), key=lambda edit: (edit[1] is not None, edit[0])))
