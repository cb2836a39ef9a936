"""Holding a tree to its pins: the snapshot that is judged, and putting pinned files back."""

from collections.abc import Iterable, Sequence

from goalkeeper.verify.pins import mixed
from goalkeeper.verify.pins.globs import exactly, select
from goalkeeper.verify.pins.model import Changes, Pins, Role, Stored, Tree, pinned_file, read_files
from goalkeeper.verify.syntax import inline
from goalkeeper.verify.syntax.compare import bearing_on, differences
from goalkeeper.verify.syntax.languages import language_of
from goalkeeper.verify.syntax.pairing import Difference
from goalkeeper.workspace.checkpoints import File
from goalkeeper.workspace.disk import parents
from goalkeeper.workspace.git.objects import SYMLINK

Edits = dict[str, File | None]  # None deletes; deletions come first


def overlay(pins: Pins, candidate: Tree, pinned: Stored) -> Edits:
    """The edits that turn the candidate into the snapshot that is judged."""
    changes = Changes(pins, candidate)
    originals = {path: pinned_file(pin, pinned) for path, pin in changes.changed.items()}
    edits: Edits = {path: None for path, role in changes.added.items() if role not in pins.admitted}
    in_part = (changes.added_mixed - edits.keys()) | {path for path in originals if pins.files[path].settings_only}
    may_grow = {path for path in originals if pins.files[path].role in pins.admitted}
    files = read_files(candidate, in_part | may_grow)
    for path in in_part | originals.keys():
        original, file = originals.get(path), files.get(path)
        if path in may_grow and original and not _differences(pins, {path: original}, files, only=path):
            continue
        wanted = _with_part_of(pins, path, original, file, pins.admitted) if path in in_part else original
        if wanted != file or path not in in_part:
            edits[path] = wanted
    return _with_room(edits, candidate)


def alterations(pins: Pins, tree: Tree, pinned: Stored) -> list[Difference]:
    """How the tree has changed what is pinned. Formatting, moves and additions are no part of it."""
    changes = Changes(pins, tree)
    homes = [path for path, role in changes.added.items() if role != "checker"]
    if not (changes.changed or homes):
        return []
    originals = {path: pinned_file(pin, pinned) for path, pin in changes.changed.items()}
    if any(map(_is_source, originals)):  # tests may have moved into a source file that had none
        homes += [path for path in tree.entries() if _is_source(path) and path not in pins.files]
    # A new helper can shadow one that a test in an untouched file uses.
    code = (path for path, pin in pins.files.items() if language_of(path) and not pin.settings_only)
    untouched = bearing_on([*originals, *homes], homes, (path for path in code if path not in originals))
    files = read_files(tree, [*originals, *homes, *untouched])
    return _differences(pins, originals | {path: files[path] for path in untouched}, files)


def put_back(pins: Pins, paths: Iterable[str], earlier: Tree, tree: Tree) -> Edits:
    """The edits that give these pinned files what they had in `earlier`. Of a part-pinned one, only that part."""
    wanted = [path for path in paths if path in pins.files]
    old, new = read_files(earlier, wanted), read_files(tree, wanted)
    edits = {
        path: _with_part_of(pins, path, old.get(path), new.get(path), ())
        if pins.files[path].settings_only
        else old.get(path)
        for path in wanted
    }
    return _with_room({path: file for path, file in edits.items() if file != new.get(path)}, tree)


def _with_part_of(
    pins: Pins, path: str, original: File | None, file: File | None, admitted: Sequence[Role]
) -> File | None:
    """Give `file` with its pinned part as it is in `original`."""
    if not _is_source(path):
        return mixed.for_snapshot(path, original, file, pins.settings_of(path), admitted)
    if file is None or original is None or file.mode == SYMLINK:
        return file
    return File(file.mode, inline.with_tests_of(file.content, original.content))


def _differences(pins: Pins, old: dict[str, File], new: dict[str, File], only: str | None = None) -> list[Difference]:
    settings = {path for path in old if pins.files[path].settings_only and not _is_source(path)}
    altered = [path for path in settings if mixed.is_altered(path, old[path], new.get(path), pins.settings_of(path))]

    def shown(path: str) -> Difference:
        before, after = (mixed.as_text(path, side.get(path), pins.settings_of(path)) for side in (old, new))
        return Difference("file", path, "", before, after, None)

    def held(files: dict[str, File]) -> dict[str, bytes]:
        wanted = (path for path in files if path not in settings and only in (None, path))
        return {path: _held_part(pins, path, files[path]) for path in wanted}

    return [*map(shown, sorted(altered)), *differences(held(old), held(new))]


def _held_part(pins: Pins, path: str, file: File) -> bytes:
    if file.mode == SYMLINK:
        return b"\0a link to " + file.content
    pin = pins.files.get(path)
    in_part = pin.settings_only if pin else _is_source(path) and not pins.roles([path])
    return inline.tests_part(file.content) if in_part else file.content


def _is_source(path: str) -> bool:
    """Say whether this kind of source file may have tests inside it."""
    return path.endswith(".rs")


def _with_room(edits: Edits, tree: Tree) -> Edits:
    """Also delete what stands in the way: a folder where a file must go, or a file or link where its folder must."""
    entries = tree.entries()
    missing = [path for path, file in edits.items() if file is not None and path not in entries]
    in_the_way = [folder for path in missing for folder in parents(path) if folder in entries]
    if missing:
        in_the_way += select([f"{exactly(path)}/" for path in missing], entries)
    everything = dict.fromkeys(in_the_way) | edits
    return dict(sorted(everything.items(), key=lambda edit: (edit[1] is not None, edit[0])))
