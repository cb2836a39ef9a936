"""An alteration of one file, and what the checks made of it."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.workspace.checkpoints import Entry, File

Kind = Literal["reverted", "hunk_reverted", "removed", "emptied", "corrupted"]
Lines = tuple[int, int]  # the first and the last, from 1, in the file as it stands


class Splice(NamedTuple):
    """Other text for a stretch of a file."""

    start: int
    end: int
    text: str
    sort: str = ""  # what stood there: a number, a string, an operator


class Alteration(NamedTuple):
    kind: Kind
    path: str
    what: str
    make: Callable[[], File | Entry | None]  # put off, since most are never tried
    lines: Lines | None = None
    throughout: bool = False  # it spoils so much that a check which misses it cannot be reading the content


class AlterationResult(NamedTuple):
    alteration: Alteration
    verdicts: dict[str, Verdict]  # of the checks that pass without it


class Findings(NamedTuple):
    standing: dict[str, Verdict]  # on the work as it stands
    untouched: dict[str, Verdict]
    trials: list[AlterationResult]
    left_out: list[Alteration]
    deliverables: list[str]
    notes: list[str]


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Apply splices, which must be in order and must not overlap."""
    parts, position = [], 0
    for splice in splices:
        parts += [text[position : splice.start], splice.text]
        position = splice.end
    return "".join([*parts, text[position:]])


def as_text(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None
