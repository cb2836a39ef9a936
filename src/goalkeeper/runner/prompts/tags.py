"""Marking text in a prompt as data."""

import re
from collections.abc import Iterable, Mapping

_TAGS = (
    "objective|requirement|check|scope|todo|output|names|summary|question|answer|problem|note|observation|finding|diff"
    "|transcript|outside|item"
)
_OUR_TAG = re.compile(rf"<(?=\s*/?\s*(?:{_TAGS})\b)", re.IGNORECASE)
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\0")


def tagged(tag: str, text: str, name: str | None = None) -> str:
    """Only what could open or close one of our own tags is escaped, so that code in the text stays as it is."""
    attribute = f' id="{name}"' if name else ""
    safe = _OUR_TAG.sub("&lt;", text)
    body = f"\n{safe}\n" if "\n" in safe else safe
    return f"<{tag}{attribute}>{body}</{tag}>"


def plain(output: str) -> str:
    return _TERMINAL_CODES.sub("", output).strip()


def sectioned(opening: Iterable[str], sections: Mapping[str, Iterable[str]]) -> str:
    bodies = {title: "\n".join(lines) for title, lines in sections.items()}
    return "\n\n".join([*opening, *(f"# {title}\n\n{body}" for title, body in bodies.items() if body)]) + "\n"
