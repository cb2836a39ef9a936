"""Text that is written to a forge: without secrets, within its limits, and with a marker to find it by."""

import re
from collections.abc import Callable
from hashlib import sha256

from goalkeeper.sandbox.capture import clip

MAX_BODY_BYTES = 65_000  # GitHub takes 65,536 characters
MAX_TITLE_CHARACTERS = 255
_MARK = "<!-- goalkeeper:"
_MARKER = re.compile(rf"^{_MARK}[0-9a-f]{{32}} -->", re.MULTILINE)


class Marking:
    def __init__(self, redact: Callable[[str], str]) -> None:
        self.redact = redact

    def title(self, text: str) -> str:
        return " ".join(self.redact(text).split())[:MAX_TITLE_CHARACTERS]

    def marked(self, body: str, key: str) -> str:
        """A marker that the text quotes is broken, so that it cannot stand in for another write's."""
        text = self.redact(body).replace(_MARK, "<!-- goalkeeper :")
        return f"{clip(text, MAX_BODY_BYTES)}\n\n{marker_for(key)}"

    def remarked(self, old: str, body: str, key: str) -> str:
        """A new body that keeps the marker of the write that made the old one."""
        first = _MARKER.findall(old)[-1:]
        return "\n".join([self.marked(body, key), *first])


def is_marked(body: str) -> bool:
    """Whether a text has some marker. One that a reply quotes does not start a line."""
    return bool(_MARKER.search(body))


def marker_for(key: str) -> str:
    return f"{_MARK}{sha256(key.encode()).hexdigest()[:32]} -->"
