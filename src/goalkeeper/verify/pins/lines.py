"""Comparing two versions of a file line by line, in close to linear time."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# An import statement is one line however it is wrapped. Each form has three groups: start, names, rest.
_FORMS = (
    rb"([ \t]*from \S+ import)( *\([^()]{0,5000}+\)| [\w, ]++)(#[^\r\n]*|[ \t]+#[^\r\n]*|)",  # Python
    rb"(import)( *\([^()]{0,5000}+\)| (?:\w+ )?\"[^\"\n]+\")()",  # Go
    rb"(import)( [\w, ]*+(?:\{[^{}]{0,5000}+\} from )?)(['\"][^\r\n]*)",  # JavaScript
    rb"(import)( [\w., ]++)()",  # Python
    rb"(const|let|var)( \{[^{}]{0,5000}+\})( = require\([^\r\n]*)",  # CommonJS
    rb"([ \t]*use (?:\w+::)++)(\{[^{}]{0,5000}+\}|\w+)(;)",  # Rust
    rb"([^\r\n]*+)()()",
)
_LINE = re.compile(rb"(?!\Z)(?:" + b"|".join(_FORMS) + rb")(?:\r\n|\n|\r|\Z)")
_BETWEEN_NAMES = re.compile(rb"(?:#|//)[^\n]*|[,(){}\n]|\bfrom $")


class Line(NamedTuple):
    text: bytes  # as written, with its line ending
    key: bytes  # what must not change
    names: frozenset[bytes]  # what it imports, which may grow

    def is_kept_by(self, other: "Line") -> bool:
        return self.key == other.key and self.names <= other.names


class Hunk(NamedTuple):
    """A stretch of both versions: one line that they share, or else what each has between two such lines."""

    old: Sequence[Line]
    new: Sequence[Line]
    shared: bool


def split(content: bytes) -> list[Line]:
    lines = []
    nothing: frozenset[bytes] = frozenset()
    for match in _LINE.finditer(content):
        last = match.lastindex or 0
        start, names, rest = match.group(last - 2, last - 1, last)
        if names:
            imported = frozenset(filter(None, map(bytes.strip, _BETWEEN_NAMES.split(names))))
            lines.append(Line(match[0], b"%b\0%b" % (start, rest.strip()), imported))
        else:
            lines.append(Line(match[0], start, nothing))
    return lines


def joined(lines: Sequence[Line]) -> bytes:
    """A line that was the last of its file may lack the newline that it now needs."""
    inner = [line.text if line.text.endswith((b"\n", b"\r")) else line.text + b"\n" for line in lines[:-1]]
    return b"".join([*inner, *(line.text for line in lines[-1:])])


def all_kept(held: Sequence[Line], lines: Sequence[Line]) -> bool:
    """Whether the held lines are all there, in order."""
    remaining = iter(lines)
    return all(any(map(line.is_kept_by, remaining)) for line in held)


def hunks(old: Sequence[Line], new: Sequence[Line]) -> Iterator[Hunk]:
    old_start = new_start = 0
    for old_index, new_index in [*_shared(old, new), (len(old), len(new))]:
        if old_index > old_start or new_index > new_start:
            yield Hunk(old[old_start:old_index], new[new_start:new_index], shared=False)
        old_start, new_start = old_index + 1, new_index + 1
        if old_index < len(old):
            yield Hunk([old[old_index]], [new[new_index]], shared=True)


def _shared(old: Sequence[Line], new: Sequence[Line]) -> Iterator[tuple[int, int]]:
    """Lines that occur once in each version fix the alignment. Between them each line takes its earliest match."""
    places: dict[bytes, list[int]] = {}
    for index, line in enumerate(new):
        places.setdefault(line.key, []).append(index)
    counts = Counter(line.key for line in old)
    unique = [
        (index, places[line.key][0])
        for index, line in enumerate(old)
        if counts[line.key] == len(places.get(line.key, ())) == 1 and line.is_kept_by(new[places[line.key][0]])
    ]
    old_start = new_start = 0
    for old_end, new_end in [*_longest_in_order(unique), (len(old), len(new))]:
        for old_index in range(old_start, old_end):
            options = places.get(old[old_index].key, [])
            first = bisect_left(options, new_start)
            for new_index in options[first : first + 50]:  # only imports have a key in common and may still differ
                if new_index < new_end and old[old_index].is_kept_by(new[new_index]):
                    yield old_index, new_index
                    new_start = new_index + 1
                    break
        if old_end < len(old):
            yield old_end, new_end
        old_start, new_start = old_end + 1, new_end + 1


def _longest_in_order(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest run whose second numbers rise, by patience sorting."""
    tops: list[int] = []
    previous: dict[int, int | None] = {}
    for _, number in pairs:
        pile = bisect_left(tops, number)
        previous[number] = tops[pile - 1] if pile else None
        tops[pile : pile + 1] = [number]
    run = set()
    link = tops[-1] if tops else None
    while link is not None:
        run.add(link)
        link = previous[link]
    return [pair for pair in pairs if pair[1] in run]
