"""Results go to standard output, for people or as JSON. Everything else goes to standard error."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TextIO

from goalkeeper.errors import GoalkeeperError
from goalkeeper.store import codec
from goalkeeper.views.words import cells, inert

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "blue": "34", "cyan": "36"}


class Styled(NamedTuple):
    text: str
    style: str  # words of _STYLES


Line = str | Styled | list[str | Styled]


class Output:
    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json

    def show(self, document: object, lines: Iterable[Line]) -> None:
        """`lines` is not looked at for JSON, so a generator costs nothing there."""
        if self.as_json:
            sys.stdout.flush()
            sys.stdout.buffer.write(codec.encode(document).encode() + b"\n")
        else:
            for line in lines:
                print(rendered(line, sys.stdout))

    def show_verbatim(self, document: object, text: str) -> None:
        """A pipe gets the text byte for byte, so that a patch applies. A terminal gets it without control codes."""
        if self.as_json or sys.stdout.isatty():
            self.show(document, [text.rstrip("\n")])
        else:
            sys.stdout.buffer.write(text.encode(errors="surrogateescape"))

    def fail(self, error: GoalkeeperError) -> int:
        if self.as_json:
            self.show({"error": {"code": error.code, "message": error.message, "hint": error.hint}}, ())
        else:
            print(
                rendered([Styled("error: ", "bold red"), error.message, "\n", error.hint], sys.stderr), file=sys.stderr
            )
        return error.exit_code


def rendered(line: Line, stream: TextIO) -> str:
    parts = line if isinstance(line, list) else [line]
    coloured = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return "".join(inert(part) if isinstance(part, str) else _painted(part, coloured) for part in parts)


def _painted(part: Styled, coloured: bool) -> str:
    codes = ";".join(_STYLES[word] for word in part.style.split())
    return f"\x1b[{codes}m{inert(part.text)}\x1b[0m" if coloured and codes else inert(part.text)


def table(
    rows: Iterable[Sequence[str | Styled]], *, aligned: int | None = None, numbers_from: int | None = None
) -> Iterator[Line]:
    """Lines up the first `aligned` columns, or all. Those from `numbers_from` on are lined up on the right."""
    styled = [[Styled(cell, "") if isinstance(cell, str) else cell for cell in row] for row in rows]
    widths = [max(cells(inert(cell.text)) for cell in column) for column in zip(*styled, strict=True)][:aligned]
    for row in styled:
        while row and not row[-1].text:
            row.pop()
        parts: list[str | Styled] = []
        for place, cell in enumerate(row):
            gap = " " * (widths[place] - cells(inert(cell.text))) if place < len(widths) else ""
            is_number = numbers_from is not None and place >= numbers_from
            parts += [gap, cell, "  "] if is_number else [cell, gap + "  "]
        yield parts[:-1]
