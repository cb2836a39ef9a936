"""Words in a commit's message that a forge would obey."""

import re

_CLOSING = re.compile(
    r"\b((?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|implement(?:s|ed|ing)?):?\s*(?:issues?\s+)?"
    r"(?=[\w./-]{0,200}#\d|GH-\d|https?://)",
    re.IGNORECASE,
)
_SKIPPING = re.compile(r"\[(skip ci|ci skip|no ci|skip actions|actions skip)\]", re.IGNORECASE)


def defused(message: str) -> str:
    """The message, reworded so that pushing or merging it closes no issue and skips no CI."""
    return _SKIPPING.sub(r"(\1)", _CLOSING.sub(r"\1 item ", message))
