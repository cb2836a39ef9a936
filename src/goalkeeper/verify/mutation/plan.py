"""All the alterations that a piece of work allows, in an order whose every beginning is a fair sample."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import partial
from itertools import accumulate, zip_longest
from posixpath import splitext
from typing import NamedTuple

from goalkeeper.verify.mutation.code import gist
from goalkeeper.verify.mutation.corruption import corruptions, evenly
from goalkeeper.verify.mutation.model import Alteration, Lines, Splice, as_text, spliced
from goalkeeper.workspace.checkpoints import Entry, File
from goalkeeper.workspace.git.objects import EXECUTABLE, REGULAR

HUNKS_COMPARED = 50  # with the whole file, to see if they are only comment; any more are taken to matter
_MOST_COMPARED_LINES = 5_000  # comparing takes quadratic time, so a longer change is one hunk


class Hunk(NamedTuple):
    lines: Lines
    undo: Splice


class Subject(NamedTuple):
    path: str
    before: Entry | None  # without the agent's work
    now: Entry | None
    is_deliverable: bool
    is_named: bool = False  # by the owner, so all of it is in question, and not only what the agent wrote


def is_plain_file(entry: Entry | None) -> bool:
    return entry is not None and entry.mode in (REGULAR, EXECUTABLE)


def alterations(subjects: Sequence[Subject], contents: Mapping[str, bytes]) -> list[Alteration]:
    """`contents` is by object id. A file that is not in it is only reverted and emptied."""
    by_file = []
    for number, subject in enumerate(subjects):
        kinds = [kind for kind in _by_kind(subject, contents) if kind]
        first = number % len(kinds) if kinds else 0  # each file begins with another kind
        by_file.append(_in_turn(kinds[first:] + kinds[:first]))
    return _in_turn(by_file)


def _by_kind(subject: Subject, contents: Mapping[str, bytes]) -> list[list[Alteration]]:
    path, before, now = subject.path, subject.before, subject.now
    old, new = (contents.get(entry.oid) if entry and is_plain_file(entry) else None for entry in (before, now))
    old_text, new_text = (None if content is None else as_text(content) for content in (old, new))
    parts, matters = None, before != now
    if before and now and old_text is not None and new_text is not None:
        parts = list(_hunks_that_matter(splitext(path)[1].lower(), old_text, new_text))
        matters = bool(parts) or before.mode != now.mode

    reverts = [_revert(subject, parts)] if matters else []
    if now is None or not is_plain_file(now):
        return [reverts]
    corrupted, emptied, undone = [], [], []
    if subject.is_deliverable and (matters or subject.is_named) and (new is None or new.strip()):
        emptied = [Alteration("emptied", path, "emptied", partial(File, now.mode, b""))]
        written = None if parts is None or subject.is_named else _line_numbers(parts)
        corrupted = corruptions(path, File(now.mode, new), written) if new else []
    if parts and len(parts) > 1 and new_text is not None:
        undone = [
            Alteration("hunk_reverted", path, "this change reverted", partial(_undo, now, new_text, part), part.lines)
            for part in parts
        ]
    return [corrupted, emptied, reverts, undone]


def _hunks_that_matter(suffix: str, old: str, new: str) -> Iterator[Hunk]:
    if (meaning := gist(suffix, new)) == gist(suffix, old):
        return
    found = hunks(old, new)
    compared = set(evenly(found, HUNKS_COMPARED))
    yield from (hunk for hunk in found if hunk not in compared or gist(suffix, spliced(new, [hunk.undo])) != meaning)


def _revert(subject: Subject, parts: list[Hunk] | None) -> Alteration:
    if subject.before is None:
        return Alteration("removed", subject.path, "the new file removed", lambda: None)
    what = "the whole change reverted" if subject.now else "the deleted file brought back"
    lines = (parts[0].lines[0], parts[-1].lines[1]) if parts else None
    return Alteration("reverted", subject.path, what, lambda: subject.before, lines)


def _undo(entry: Entry, text: str, hunk: Hunk) -> File:
    return File(entry.mode, spliced(text, [hunk.undo]).encode())


def _line_numbers(parts: Iterable[Hunk]) -> set[int]:
    written = (part for part in parts if part.undo.end > part.undo.start)
    return {number for part in written for number in range(part.lines[0], part.lines[1] + 1)}


def _in_turn(queues: Sequence[Sequence[Alteration]]) -> list[Alteration]:
    return [alteration for row in zip_longest(*queues) for alteration in row if alteration is not None]


def hunks(old_text: str, new_text: str) -> list[Hunk]:
    """Give the separate parts of a change to a text file."""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old_text, new_text))
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    spans = [(0, len(before), 0, len(after))]
    if max(len(before), len(after)) <= _MOST_COMPARED_LINES:
        groups = SequenceMatcher(None, before, after).get_grouped_opcodes(1)
        changes = ([opcode for opcode in group if opcode[0] != "equal"] for group in groups)
        spans = [(group[0][1], group[-1][2], group[0][3], group[-1][4]) for group in changes]
    offsets = [0, *accumulate(map(len, new))]
    return [
        Hunk(
            (max(min(head + start + 1, len(new)), 1), max(min(head + max(end, start + 1), len(new)), 1)),
            Splice(offsets[head + start], offsets[head + end], "".join(before[old_start:old_end])),
        )
        for old_start, old_end, start, end in spans
    ]


def _shared(old: list[str], new: list[str]) -> int:
    differing = (place for place, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))
