"""From the bytes that an editor saved, which must be UTF-8, to a TOML document."""

import re
import tomllib
from pathlib import Path
from typing import Any

from goalkeeper.errors import BadInput

LIMIT_BYTES = 5_000_000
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


def _decode(content: bytes, path: Path) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadInput("bad_goal_file", f"Line {line} of {path} is not UTF-8 text.", "Save it as UTF-8.") from None
    if "\0" in text.rstrip("\0"):
        raise BadInput("bad_goal_file", f"{path} has NUL bytes, as UTF-16 text does.", "Save it as UTF-8.")
    return text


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
