"""A patch, taken apart for reading."""

import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from goalkeeper.kernel.acceptance.amendments import Amendment
from goalkeeper.views.words import visible

LINES_AROUND = 15
MOST_LINES = 3000
MOST_FILES = 300
LONGEST_LINE = 2000
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_WORTH_SHOWING = ("new file", "deleted file", "old mode", "new mode")


class PatchLine(NamedTuple):
    kind: str
    text: str
    number: int | None = None  # in the new file; of a removed line, in the old one


@dataclass
class PatchedFile:
    path: str
    added: int = 0
    removed: int = 0
    lines: list[PatchLine] = field(default_factory=list)
    left_out: int = 0


class ParsedPatch(NamedTuple):
    files: list[PatchedFile]
    all_files: int  # with those that are not listed
    is_whole: bool


def parsed(patch: str) -> ParsedPatch:
    files, room = [], MOST_LINES
    for part in re.split(r"^diff --git ", patch, flags=re.MULTILINE)[1:]:
        files.append(_file(part.removesuffix("\n").split("\n"), room))
        room -= len(files[-1].lines)
    is_cut = patch.rstrip("\n").rpartition("\n")[2].startswith("[cut: ")
    is_whole = not (is_cut or len(files) > MOST_FILES or any(file.left_out for file in files))
    return ParsedPatch(files[:MOST_FILES], len(files), is_whole)


def kind_of(line: str) -> str:
    return {"+": "added", "-": "removed", "@": "note", "\\": "note", "[": "note"}.get(line[:1], "same")


def _file(rows: list[str], room: int) -> PatchedFile:
    both = rows[0]  # "a/PATH b/PATH", each in quotes if the path has odd characters
    file = PatchedFile(visible(both[len(both) // 2 + 1 :].replace("b/", "", 1)))
    body = next((place for place, row in enumerate(rows) if row.startswith(("@@ ", "GIT binary"))), len(rows))
    file.lines = [PatchLine("note", visible(row)) for row in rows[1:body] if row.startswith(_WORTH_SHOWING)]
    if rows[body : body + 1] == ["GIT binary patch"]:
        file.lines.append(PatchLine("note", "a binary file"))
        return file
    old = new = 0
    for row in rows[body:]:
        kind = kind_of(row)
        if hunk := _HUNK.match(row):
            old, new = int(hunk[1]) - 1, int(hunk[2]) - 1
        old, new = old + (kind in ("removed", "same")), new + (kind in ("added", "same"))
        file.added += kind == "added"
        file.removed += kind == "removed"
        if len(file.lines) < room:
            file.lines.append(
                PatchLine(kind, _shown(row), None if kind == "note" else old if kind == "removed" else new)
            )
        else:
            file.left_out += 1
    return file


def _shown(row: str) -> str:
    more = len(row) - LONGEST_LINE
    return visible(row[:LONGEST_LINE].removesuffix("\r")) + (f" [and {more:,} more characters]" if more > 0 else "")


def side_by_side(amendment: Amendment) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """The old lines and the new, each with how it is to be shown. Of a long file, only what is near a change."""
    old, new = amendment.old.splitlines(), amendment.new.splitlines()
    left: list[tuple[str, str]] = []
    right: list[tuple[str, str]] = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(LINES_AROUND):
        for tag, old_start, old_end, new_start, new_end in group:
            left += [("" if tag == "equal" else "removed", text) for text in old[old_start:old_end]]
            right += [("" if tag == "equal" else "added", text) for text in new[new_start:new_end]]
    return left, right
