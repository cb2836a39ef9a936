"""The few phrases that every adapter needs."""

import textwrap

from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.sandbox.capture import clip

_OUTPUT_BYTES = 2000


def crash(name: str, exit_code: int, stderr: str) -> Failure:
    """The failure of a host that gave no typed reason."""
    how = f"exited with code {exit_code}" if exit_code else "exited without closing its turn"
    return Failure("crash", with_last_words(f"{name} {how}", stderr))


def with_last_words(statement: str, stderr: str) -> str:
    last_lines = stderr.strip().splitlines()[-5:]
    return f"{statement}: {' '.join(last_lines)}" if last_lines else statement


def indented(output: str) -> str:
    """A command's output as a transcript shows it."""
    return textwrap.indent(clip(output.rstrip(), _OUTPUT_BYTES), "    ")


def one_line(text: str, width: int) -> str:
    """Safe for a terminal: without line breaks or control characters."""
    printable = "".join(character if character.isprintable() else " " for character in text[: 4 * width])
    line = " ".join(printable.split())
    return line if len(line) <= width else line[: width - 1] + "…"
