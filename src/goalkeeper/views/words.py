"""Numbers and text, put short for people, and made safe for a terminal or for Markdown."""

import re
from datetime import datetime

from goalkeeper.kernel.base import Assurance

# Each way of knowing has a mark of its own, so that they differ without colour too.
MARKS: dict[Assurance, str] = {"verified": "✔", "approved": "★", "judged": "◆", "self-checked": "◇", "reported": "~"}

_CONTROL = r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def inert(text: str) -> str:
    """The text without the control codes by which an agent could redraw the owner's terminal."""
    return text if text.isprintable() else re.sub(_CONTROL, "", text)


def visible(text: str) -> str:
    """Spells out whatever would not show, so that nothing is missing from a text that the owner approves."""
    return "".join(c if c.isprintable() or c in "\n\t" else c.encode("unicode_escape").decode() for c in text)


def line(text: str, width: int = 100) -> str:
    flat = " ".join(inert(text[: width * 20]).split())
    return flat if len(flat) <= width else flat[: width - 1] + "…"


def whole(text: str) -> str:
    """One line, with nothing cut."""
    return " ".join(inert(text).split())


def cells(text: str) -> int:
    """How wide the text is on a terminal, where a Chinese character takes two cells and an accent none."""
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def fitted(text: str, width: int) -> str:
    """One line that takes at most `width` cells of a terminal."""
    flat = line(text, width)
    while cells(flat) > width:
        flat = flat[:-2] + "…"
    return flat


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, hours = round(seconds / 60), int(seconds // 3600)
    if seconds < 90:
        return f"{seconds:.0f}s"
    return f"{minutes}m" if minutes < 60 else f"{hours}h{int(seconds % 3600 // 60):02}m".removesuffix("00m")


def assured(assurance: Assurance) -> str:
    return f"{MARKS[assurance]} {assurance}"


def moment(when: datetime) -> str:
    return f"{when.astimezone():%Y-%m-%d %H:%M:%S %Z}"


def marked(summary: str, distortions: tuple[str, ...]) -> str:
    return f"[partly untrue: {' '.join(distortions)}] {summary}" if distortions else summary


def escaped(text: str, width: int = 1000) -> str:
    """One line of a user's or an agent's text, in which nothing can be taken for Markdown."""
    return re.sub(r"[\\`*_\[\]<>&|~#]", r"\\\g<0>", line(text, width))


def quiet(text: str, width: int = 1000) -> str:
    """Escapes text for a pull request, where a name would notify someone and a number could close an issue."""
    return re.sub(r"[@#](?=\w)|://", "\\g<0><!-- -->", escaped(text, width))


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{inert(text).rstrip()}\n{fence}"
