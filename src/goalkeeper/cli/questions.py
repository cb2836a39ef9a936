"""Asking the person at the terminal. Without one, nothing asks."""

import signal
import sys

from goalkeeper.errors import Interrupted
from goalkeeper.views.words import inert


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str, default: str = "") -> str:
    print(inert(f"{question} [{default}] " if default else f"{question} "), end="", file=sys.stderr, flush=True)
    gentle = signal.signal(signal.SIGINT, signal.default_int_handler)  # there is nothing to wind down here
    answer = ""
    try:
        answer = sys.stdin.readline()
    finally:
        signal.signal(signal.SIGINT, gentle)
        if not answer:
            tell("")  # Ctrl-C and Ctrl-D leave the cursor on the question's line
    if not answer:
        raise Interrupted
    return answer.strip() or default


def tell(text: str) -> None:
    print(inert(text), file=sys.stderr)


def confirm(question: str) -> bool:
    return ask(f"{question} [y/N]").lower() in ("y", "yes")
