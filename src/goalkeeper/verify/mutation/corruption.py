"""Corruptions of one file that keep its shape, so that only a check of its content can notice them."""

import re
from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from posixpath import splitext
from typing import TypeVar

from goalkeeper.verify.mutation import code, data
from goalkeeper.verify.mutation.model import Alteration, Splice, as_text, spliced
from goalkeeper.verify.mutation.values import scrambled
from goalkeeper.workspace.checkpoints import File

T = TypeVar("T")

MUTATIONS_PER_FILE = 8
FLIPPED_BYTES = 64
_UNDERLINE = re.compile(r"\s*(?:[=~^-]{3,}|\|?[ :|-]*-{3}[ :|-]*)\s*")  # of a heading, or of a table's first row
_STRUCTURE = re.compile(r" {0,3}(?:#{1,6} |={1,6} |```|~~~)|\s*<h[1-6]\b|[A-Z][\w ]{0,40}:\s*$")
_FRONT_MATTER = re.compile(r"---\r?\n.*?\n---\r?\n", re.DOTALL)
_MARKUP_OR_WORDS = re.compile(r"^\s*(?:\d+[.)]|[-*] \[[ xX]\]) |<[^<>]*>|\]\([^()]*\)|([^<\]]+)")


def corruptions(path: str, file: File, within: Container[int] | None = None) -> list[Alteration]:
    """Give a file's corruptions, with the broadest first. `within` holds the numbers of the lines to touch."""
    text = as_text(file.content)
    if text is None:
        what = "bytes flipped, with the same size and header"
        return [Alteration("corrupted", path, what, lambda: _flipped(file), throughout=True)]
    suffix, subject = splitext(path)[1].lower(), _Text(path, file.mode, text, within)
    if suffix in data.FORMATS:
        return list(_of_data(subject, suffix))
    if language := code.language_of(suffix, text):
        return list(_of_code(subject, language))
    body, is_most = subject.allowed(_scrambled_body(text))
    return [subject.altered(body, "the text scrambled, with the same headings", throughout=is_most)] if body else []


class _Text:
    def __init__(self, path: str, mode: str, text: str, within: Container[int] | None) -> None:
        self.text = text
        self._path = path
        self._mode = mode
        self._within = within
        self._line_ends = [found.start() for found in re.finditer("\n", text)]

    def allowed(self, splices: Iterable[Splice]) -> tuple[list[Splice], bool]:
        """Keep the splices on lines that may be touched, and say whether they are most of the file's."""
        found = list(islice(splices, data.MOST_VALUES))
        kept = [splice for splice in found if self._within is None or self._line(splice.start) in self._within]
        return kept, 2 * len(kept) > len(found)

    def altered(self, splices: Sequence[Splice], what: str, *, throughout: bool) -> Alteration:
        def make() -> File:
            return File(self._mode, spliced(self.text, splices).encode())

        lines = self._line(splices[0].start), self._line(splices[-1].start)
        return Alteration("corrupted", self._path, what, make, lines, throughout)

    def change(self, splice: Splice) -> str:
        old = _short(self.text[splice.start : splice.end])
        return f"`{old}` changed to `{_short(splice.text)}`" if splice.text else f"`{old}` dropped"

    def _line(self, position: int) -> int:
        return bisect_left(self._line_ends, position) + 1


def _of_data(subject: _Text, suffix: str) -> Iterator[Alteration]:
    """Corrupt one type at a time, so that a schema's rule for strings does not hide that no number is looked at."""
    splices, is_most = subject.allowed(data.wrong_values(suffix, subject.text))
    for sort in ("number", "string", "boolean", "date"):
        if group := [splice for splice in splices if splice.sort == sort]:
            many = f"{len(group):,} {sort}s made wrong, such as " if len(group) > 1 else ""
            yield subject.altered(group, many + subject.change(group[0]), throughout=is_most)
    if splices and sum(splice.sort == splices[-1].sort for splice in splices) > 1:  # a spot check reads the first
        yield subject.altered(splices[-1:], f"only the last value: {subject.change(splices[-1])}", throughout=False)


def _of_code(subject: _Text, language: str) -> Iterator[Alteration]:
    def parses(*splices: Splice) -> bool:
        return code.still_parses(language, subject.text, spliced(subject.text, splices))

    splices, is_most = subject.allowed(code.mutations(language, subject.text))
    if len(splices) > 1 and parses(*splices):
        yield subject.altered(splices, f"{len(splices):,} constants and operators changed", throughout=is_most)
    for splice in filter(parses, evenly(splices, MUTATIONS_PER_FILE)):
        yield subject.altered([splice], subject.change(splice), throughout=False)


def evenly(items: Sequence[T], most: int) -> list[T]:
    count = min(len(items), most)
    return [items[place * len(items) // count] for place in range(count)]


def _flipped(file: File) -> File:
    """Flip bytes in the middle, since formats keep their signature at the start, and some their index at the end."""
    content = bytearray(file.content)
    for position in evenly(range(len(content) // 2, len(content) - len(content) // 4), FLIPPED_BYTES):
        content[position] ^= 0x55
    return File(file.mode, bytes(content))


def _short(text: str) -> str:
    return text if len(text) <= 24 else f"{text[:23]}…"


def _scrambled_body(text: str) -> Iterator[Splice]:
    """Give nonsense for a document's body, one splice for each line. Headings, list marks, tags and links stay."""
    front_matter = _FRONT_MATTER.match(text)
    lines = list(re.compile(r"^.*", re.MULTILINE).finditer(text, front_matter.end() if front_matter else 0))
    for line, following in pairwise([*lines, None]):
        if line is None or _STRUCTURE.match(line[0]) or (following and _UNDERLINE.fullmatch(following[0][:200])):
            continue
        other = _MARKUP_OR_WORDS.sub(lambda found: scrambled(found[0]) if found[1] else found[0], line[0])
        if other != line[0]:
            yield Splice(line.start(), line.end(), other, "line")
