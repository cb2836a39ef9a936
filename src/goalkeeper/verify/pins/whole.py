"""Files that are pinned whole: lines may be added to them, and none removed or altered."""

import ast
import warnings
from collections.abc import Sequence

from goalkeeper.verify.pins.formats import parse
from goalkeeper.verify.pins.lines import Hunk, Line, all_kept, hunks, joined, split
from goalkeeper.verify.pins.model import SYMLINK
from goalkeeper.verify.pins.outline import defined_name, starts_definition
from goalkeeper.workspace.checkpoints import File

_MAX_PARSED_BYTES = 2_000_000


def is_text(file: File) -> bool:
    return file.mode != SYMLINK and b"\0" not in file.content


def is_additive(pinned: File, file: File | None) -> bool:
    if file is None or file.mode != pinned.mode:
        return False
    return file == pinned or (
        is_text(pinned) and is_text(file) and all_kept(split(pinned.content), split(file.content))
    )


def undone(path: str, pinned: File, before: File | None, after: File | None) -> File | None:
    """`after` if it alters nothing that is held, or else the nearest file to it that does not."""
    if before is None or is_additive(pinned, after):
        return after  # with no `before`, the owner has deleted the file and nothing of it is left to hold
    if after is None or not (is_text(pinned) and is_text(before) and is_text(after)):
        return before
    earlier, current = split(before.content), split(after.content)
    held = _held(split(pinned.content), earlier)
    if all_kept(held, current):
        return File(before.mode, after.content)
    merged = _with_additions(earlier, current, held)
    if merged is None or not all_kept(held, merged) or not _parses(path, joined(merged)):
        return before
    return File(before.mode, joined(merged))


def _held(pinned: list[Line], earlier: list[Line]) -> list[Line]:
    """The pinned lines, with the owner's in place of any that the owner has changed."""
    if all_kept(pinned, earlier):
        return pinned
    return [line for hunk in hunks(pinned, earlier) if hunk.old for line in (hunk.old if hunk.shared else hunk.new)]


def _with_additions(earlier: list[Line], current: list[Line], held: list[Line]) -> list[Line] | None:
    """The earlier lines, and what was purely added to them. None when an addition is bound up with an alteration."""
    changes = list(hunks(earlier, current))
    held_keys = {line.key for line in held}
    old_names = set(map(defined_name, earlier))
    removed = {line.text.strip() for hunk in changes if not hunk.shared for line in hunk.old if _says_something(line)}
    merged: list[Line] = []
    for hunk in changes:
        if hunk.shared or (hunk.old and held_keys.isdisjoint(line.key for line in hunk.old)):
            merged += hunk.new
            continue
        added = _added_part(hunk)
        first_name = next(filter(None, map(defined_name, added)), "")
        moved = first_name in old_names or (not first_name and any(line.text.strip() in removed for line in added))
        if moved or not _balanced(joined(added)):
            return None
        merged += [*hunk.old, *added]
    return merged


def _added_part(hunk: Hunk) -> Sequence[Line]:
    """All of an insertion. Of a replacement, the new tests that follow the replaced lines after a blank one."""
    if not hunk.old:
        return hunk.new
    if any(map(defined_name, hunk.old)):
        return []  # what follows may be one of these, renamed
    for index in range(1, len(hunk.new)):
        if starts_definition(hunk.new[index]) and not hunk.new[index - 1].text.strip():
            while index and not hunk.new[index - 1].text.strip():
                index -= 1
            return hunk.new[index:]
    return []


def _says_something(line: Line) -> bool:
    return bool(line.text.strip(b" \t\r\n(){}[];,"))


def _balanced(text: bytes) -> bool:
    return all(text.count(pair[:1]) == text.count(pair[1:]) for pair in (b"()", b"[]", b"{}"))


def _parses(path: str, content: bytes) -> bool:
    """True also for a language that cannot be parsed here."""
    if path.endswith((".json", ".toml")):
        return parse(path, content) is not None
    if not path.endswith(".py"):
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            return len(content) <= _MAX_PARSED_BYTES and bool(ast.parse(content))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
