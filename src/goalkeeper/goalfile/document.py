"""From the bytes that an editor saved to a TOML document."""

import re
import tomllib
from pathlib import Path
from typing import Any

from goalkeeper.errors import BadInput

LIMIT_BYTES = 5_000_000
_MARKED_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")  # UTF-32's mark begins as UTF-16's
_STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|\#[^\n]*'''
# What word processors and web pages put in place of plain quotes and spaces, where it stands outside any string.
_TYPOGRAPHY = re.compile(
    rf"{_STRING}|[“„](?P<quoted>[^“”\n]*)[“”]|‘(?P<literal>[^‘’\n]*)’|(?P<space>[\xa0\u200b\ufeff])", re.S
)


def read(path: Path) -> dict[str, Any]:
    return parse(_decode(_content(path), path), str(path))


def parse(text: str, source: str) -> dict[str, Any]:
    text = re.sub(r"\r+\n?", "\n", text).rstrip("\x1a\0")
    if fenced := re.fullmatch(r"(\s*)```(?:toml)?(\n.*\n)```\s*", text, re.S):  # as pasted from a chat or a README
        text = fenced[1] + fenced[2]
    try:
        return tomllib.loads(_TYPOGRAPHY.sub(_plain, text))
    except RecursionError:
        raise BadInput("bad_goal_file", f"{source} is nested too deeply.", "The limit is 32 levels.") from None
    except ValueError as error:
        raise BadInput("bad_goal_file", f"{source} is not valid TOML: {error}.", _hint(str(error), text)) from None


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(LIMIT_BYTES + 1)
    except OSError as error:
        raise BadInput("no_file", f"{path} cannot be read: {error.strerror}.", "Check the goal file's path.") from None
    if len(content) > LIMIT_BYTES:
        raise BadInput("too_large", f"{path} is larger than 5 MB, the limit for a goal file.", "Split the goal.")
    return content


def encoding_of(content: bytes) -> str:
    """One that gives the same bytes back, so a byte-order mark stays in the text."""
    if marked := next((name for name in _MARKED_ENCODINGS if content.startswith("\ufeff".encode(name))), None):
        return marked
    if b"\0" in content[:2]:
        return "utf-16-be" if content[0] == 0 else "utf-16-le"
    is_utf8 = content.decode(errors="ignore").encode() == content
    return "cp1252" if not is_utf8 and _is_western_text(content) else "utf-8"


def _decode(content: bytes, path: Path) -> str:
    try:
        return content.decode(encoding_of(content)).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadInput("bad_goal_file", f"Line {line} of {path} is not UTF-8 text.", "Save it as UTF-8.") from None


def _is_western_text(content: bytes) -> bool:
    """Windows' western code page has an accent here and there. Other code pages, and broken UTF-8, have runs."""
    runs = re.findall(rb"[\x80-\xff]+", content)
    unassigned_or_utf8 = re.search(rb"[\x81\x8d\x8f\x90\x9d]|[\xc2-\xc5][\x80-\xbf]|[\x80-\xff]{3}", content)
    return not unassigned_or_utf8 and sum(len(run) == 1 for run in runs) * 2 > len(runs)


def _plain(found: re.Match[str]) -> str:
    if found["quoted"] is not None:
        return '"' + re.sub(r'(?<!\\)"', r'\\"', found["quoted"]) + '"'
    if found["literal"] is not None:
        return f"'{found['literal']}'"
    return " " if found["space"] else found[0]


def _hint(error: str, text: str) -> str:
    at = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(at[1]) - 1].strip()[:120] if at else ""
    if "\\" in line:
        return f"Write a text with backslashes in single quotes: {line}"
    if re.match(r"[\w-]+\s*=\s*[^\s\"'\[{]", line):
        return f"Put the value in quotes: {line}"
    return f"Correct this line: {line}" if line else "Look for a quote or bracket that is not closed."
