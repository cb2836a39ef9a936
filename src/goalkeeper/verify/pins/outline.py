"""Finding tests and functions in source text by their opening lines and indentation, in any common language."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from goalkeeper.verify.pins.lines import Line, hunks

_OPENING = re.compile(
    rb"(?:(?:export|pub|public|private|static|async) )*(?:def|fn|func|function|void|class) (?:\([^)]*\) )?(\w+)"
    rb"|(?:it|test|describe|context|@test|t\.Run|Deno\.test)(?:\.\w+)*[( ] ?(['\"`])(.{1,200}?)\2"
)
_GROUP = re.compile(rb"(export )?(public )?class |describe|context")
_COMMENT = re.compile(rb"#(?!\[)|//(?!go:build)|$")
_DECORATOR = re.compile(rb"@(?!test )|#\[")
_SKIPS = re.compile(rb"\b(pytestmark|__test__|importorskip|skip\w*|xfail|only|exit|_exit|TestMain)\b|go:build", re.I)


class _Block(NamedTuple):
    indent: int
    name: str
    is_old: bool
    is_group: bool  # a class or a `describe`, where new tests belong


def defined_name(line: Line) -> str | None:
    opening = _OPENING.match(line.text.lstrip())
    return (opening[1] or opening[3]).decode(errors="replace") if opening else None


def starts_definition(line: Line) -> bool:
    return bool(defined_name(line) or _DECORATOR.match(line.text.lstrip()))


def extended_tests(old: Sequence[Line], new: Sequence[Line]) -> Iterator[str | None]:
    """For each addition that may change what an old test does, that test's name. None stands for them all."""
    old_decorators = set(_decorators(old))
    old_names = set(map(defined_name, old))
    blocks: list[_Block] = []
    seen: set[tuple[str, ...]] = set()
    for line, is_old in ((line, hunk.shared) for hunk in hunks(old, new) for line in hunk.new):
        code = line.text.strip()
        if _COMMENT.match(code):
            continue
        indent = len(line.text) - len(line.text.lstrip())
        continues = code.startswith(b")") and code.endswith((b":", b"{"))  # the end of a wrapped signature
        while blocks and indent <= blocks[-1].indent and not continues:
            blocks.pop()
        inside = next((block for block in reversed(blocks) if not block.is_group), None)
        if not is_old and inside and inside.is_old:
            yield inside.name
        elif not is_old and not inside and not starts_definition(line) and _SKIPS.search(code):
            yield None
        if name := defined_name(line):
            qualified = (*(block.name for block in blocks), name)
            if is_old:
                seen.add(qualified)
            elif qualified in seen:
                yield name  # a second definition replaces the first
            blocks.append(_Block(indent, name, is_old, bool(_GROUP.match(code))))
    yield from (name for name, text in _decorators(new) if name in old_names and (name, text) not in old_decorators)


def _decorators(lines: Sequence[Line]) -> Iterator[tuple[str, bytes]]:
    """The first line of each decorator or attribute, with the name that it applies to."""
    pending: list[bytes] = []
    for line in lines:
        if name := defined_name(line):
            yield from ((name, decorator) for decorator in pending)
            pending = []
        elif _DECORATOR.match(line.text.lstrip()):
            pending.append(line.text.strip())
