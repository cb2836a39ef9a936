"""Finding where values lie in JSON text, so that one can be changed while the rest keeps its bytes."""

import json
import re
from typing import NamedTuple

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class Span(NamedTuple):
    """One member of an object, or one item of an array."""

    key: str | int
    start: int  # of its key, if it has one
    value: int  # where its value starts
    end: int


def spans_in(text: str, start: int) -> list[Span]:
    """List the object or array that begins at `start`, which must be valid JSON. Any other value holds nothing."""
    spans: list[Span] = []
    opening, position = text[start], _skipped(text, start + 1)
    while opening in "{[" and text[position] not in "]}":
        key, after_key = _DECODER.raw_decode(text, position) if opening == "{" else (len(spans), position)
        value = _skipped(text, after_key)
        spans.append(Span(key, position, value, _DECODER.raw_decode(text, value)[1]))
        position = _skipped(text, spans[-1].end)
    return spans


def _skipped(text: str, position: int) -> int:
    return between.end() if (between := _BETWEEN.match(text, position)) else position
