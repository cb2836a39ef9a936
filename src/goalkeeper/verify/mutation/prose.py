"""Nonsense for the body of a document, under the same headings."""

import re
from collections.abc import Iterator
from itertools import pairwise

from goalkeeper.verify.mutation.model import Splice
from goalkeeper.verify.mutation.values import scrambled

_UNDERLINE = re.compile(r"\s*(?:[=~^-]{3,}|\|?[ :|-]*-{3}[ :|-]*)\s*")  # of a heading, or of a table's first row
_STRUCTURE = re.compile(r" {0,3}(?:#{1,6} |={1,6} |```|~~~)|\s*<h[1-6]\b|[A-Z][\w ]{0,40}:\s*$")
_FRONT_MATTER = re.compile(r"---\r?\n.*?\n---\r?\n", re.DOTALL)
_MARKUP_OR_WORDS = re.compile(r"^\s*(?:\d+[.)]|[-*] \[[ xX]\]) |<[^<>]*>|\]\([^()]*\)|([^<\]]+)")


def scrambled_body(text: str) -> Iterator[Splice]:
    """One splice for each line. List marks, tags and the targets of links stay."""
    front_matter = _FRONT_MATTER.match(text)
    lines = list(re.compile(r"^.*", re.MULTILINE).finditer(text, front_matter.end() if front_matter else 0))
    for line, following in pairwise([*lines, None]):
        if line is None or _STRUCTURE.match(line[0]) or (following and _UNDERLINE.fullmatch(following[0][:200])):
            continue
        other = _MARKUP_OR_WORDS.sub(lambda found: scrambled(found[0]) if found[1] else found[0], line[0])
        if other != line[0]:
            yield Splice(line.start(), line.end(), other, "line")
