"""Reading an agent's typed result, which may be anything at all."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from goalkeeper.kernel.turns.result import Claims, Explanation, Result
from goalkeeper.sandbox.capture import clip

LIMIT_BYTES = 1_000_000
MAX_DEPTH = 32
TEXT_BYTES = 4_000  # of each field that goes into the log; the whole result is kept as a blob
MAX_REFS = 20
MAX_AMENDMENTS = 100
REF_BYTES = 2_000
OBJECTS_TRIED = 300

Shape = TypeVar("Shape")


class Malformed(ValueError):
    """Says what was wrong, in words for the agent's next prompt."""


def read_plain(file: Path, limit_bytes: int) -> bytes:
    """Reads an agent's file if it is a plain one. It may be a link to something hidden, or an endless pipe."""
    try:
        with os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
            return opened.read(limit_bytes) if stat.S_ISREG(os.fstat(opened.fileno()).st_mode) else b""
    except OSError:
        return b""


def written_result(file: Path, answer: str, *, reader: bool) -> bytes | None:
    """The agent's result, up to one byte past the limit: from its file, or from the end of its last message."""
    if (content := read_plain(file, LIMIT_BYTES + 1)).strip():
        return content
    spoken = _closing_object(answer)
    if reader:  # its last message is its answer, whatever it holds
        return (spoken or answer).encode(errors="replace") or None
    return spoken.encode(errors="replace") if spoken and re.match(r'\{\s*"outcome"', spoken) else None


def parse(text: str, *, cut: bool) -> Result:
    result = decoded(text, Result, cut=cut)
    return replace(
        result,
        summary=clip(result.summary, TEXT_BYTES),
        reason=clip(result.reason, TEXT_BYTES),
        question=clip(result.question, TEXT_BYTES),
        evidence_refs=_bounded(result.evidence_refs),
        checks=result.checks[:MAX_REFS],
        amendments=tuple(
            Explanation(clip(each.test.strip(), REF_BYTES), clip(each.reason.strip(), REF_BYTES))
            for each in result.amendments[:MAX_AMENDMENTS]
            if each.reason.strip()
        ),
        claims=Claims(_bounded(result.claims.passing), _bounded(result.claims.done)),
    )


def decoded(text: str, shape: type[Shape], *, cut: bool, words: str = "") -> Shape:
    if cut:
        raise Malformed("Its result was larger than 1 MB, so it counted as none.")
    try:
        document = msgspec.json.decode(text.removeprefix("\ufeff"))
        return msgspec.convert(_without_nulls(document, MAX_DEPTH), shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Malformed(f"Its result was malformed, so it counted as none: {clip(str(error), 300)}.{words}") from None


def _bounded(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(clip(name, REF_BYTES) for name in names[:MAX_REFS])


def _closing_object(answer: str) -> str | None:
    """Only what a message ends with is its answer. An object further up may be one that it quotes."""
    text = answer.rstrip().removesuffix("```").rstrip()
    starts = [found.start(1) for found in re.finditer(r"^ *(\{)", text, re.MULTILINE)] if text.endswith("}") else []
    for start in starts[-OBJECTS_TRIED:]:
        with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
            msgspec.json.decode(text[start:])
            return text[start:]
    return text[starts[0] :] if starts else None


def _without_nulls(value: Any, depth: int) -> Any:
    """Models write `null` for what they have nothing to say about."""
    if depth == 0:
        raise RecursionError(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(value, dict):
        return {key: _without_nulls(item, depth - 1) for key, item in value.items() if item is not None}
    return [_without_nulls(item, depth - 1) for item in value] if isinstance(value, list) else value
