"""Users' and agents' text in Markdown, where it must stay text."""

import re

from goalkeeper.views.words import inert, line


def escaped(text: str, width: int = 1000) -> str:
    return re.sub(r"[\\`*_\[\]<>&|~#]", r"\\\g<0>", line(text, width))


def quiet(text: str, width: int = 1000) -> str:
    """For a pull request, where a name would notify someone and a number could close an issue."""
    return re.sub(r"[@#](?=\w)|://", "\\g<0><!-- -->", escaped(text, width))


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{inert(text).rstrip()}\n{fence}"
