"""The separate parts of a change to a text file."""

import re
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from goalkeeper.verify.mutation.model import Lines, Splice

_MOST_COMPARED_LINES = 5_000  # comparing takes quadratic time, so a longer change is one hunk


class Hunk(NamedTuple):
    lines: Lines
    undo: Splice


def hunks(old_text: str, new_text: str) -> list[Hunk]:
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
