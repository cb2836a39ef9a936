"""Reading an agent's typed result, which may be anything at all."""

import os
import re
import stat
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from goalkeeper.kernel.result import Result
from goalkeeper.sandbox.capture import clip

LIMIT_BYTES = 1_000_000
MAX_DEPTH = 32
TEXT_BYTES = 4_000  # of each field that goes into the log; the whole result is kept as a blob
MAX_REFS = 50


class Malformed(ValueError):
    """Says what was wrong, in words for the agent's next prompt."""


def written_result(file: Path, answer: str) -> bytes | None:
    """Up to one byte past the limit. A model that ends with the JSON instead of writing it is understood too."""
    try:
        # The agent may have left a link to a file that it cannot read itself, or a pipe that never ends.
        with os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
            content = opened.read(LIMIT_BYTES + 1) if stat.S_ISREG(os.fstat(opened.fileno()).st_mode) else b""
    except OSError:
        content = b""
    if content.strip():
        return content
    spoken = re.search(r'^(\{\s*"outcome".*\})\s*(?:```)?\s*\Z', answer, re.DOTALL | re.MULTILINE)
    return spoken[1].encode(errors="replace") if spoken else None


def parse(text: str, *, cut: bool) -> Result:
    if cut:
        raise Malformed("Its result was larger than 1 MB, so it counted as none.")
    try:
        document = msgspec.json.decode(text.removeprefix("\ufeff"))
        result = msgspec.convert(_without_nulls(document, MAX_DEPTH), Result)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Malformed(f"Its result was malformed, so it counted as none: {clip(str(error), 300)}.") from None
    return replace(
        result,
        summary=clip(result.summary, TEXT_BYTES),
        reason=clip(result.reason, TEXT_BYTES),
        question=clip(result.question, TEXT_BYTES),
        evidence_refs=tuple(clip(ref, 300) for ref in result.evidence_refs[:MAX_REFS]),
    )


def _without_nulls(value: Any, depth: int) -> Any:
    """Models write `null` for what they have nothing to say about."""
    if depth == 0:
        raise RecursionError(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(value, dict):
        return {key: _without_nulls(item, depth - 1) for key, item in value.items() if item is not None}
    return [_without_nulls(item, depth - 1) for item in value] if isinstance(value, list) else value
