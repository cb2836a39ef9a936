"""What a shell command plainly does. It reads the usual spellings, and is no parser: the checks are what holds."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

_HERE_DOCUMENT = r"""(?ms)(<<-?[ \t]*['"]?(\w+)['"]?[^\n]*\n).*?^[ \t]*\2[ \t]*$"""
_WRAPPERS = frozenset(
    {"env", "sudo", "exec", "time", "nohup", "command", "uv", "uvx", "pipx", "poetry", "run", "git", "timeout"}
    | {"if", "then", "else", "do", "while", "until", "!", "{"}
)
_DEEPEST = 4


class Simple(NamedTuple):
    """One command of a script."""

    folder: str
    program: str
    arguments: list[str]
    redirected: list[tuple[str, str]]  # each operator with its file

    def path(self, word: str) -> str:
        return os.path.normpath(os.path.join(self.folder, word))

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]


def commands_in(script: str, folder: str, depth: int = 0) -> Iterator[Simple]:
    for words, redirected in _split(script):
        while words and (words[0] in _WRAPPERS or re.match(r"\w+=|-|\d+[smh]?$", words[0])):
            words = words[1:]
        if len(words) > 2 and os.path.basename(words[0]).startswith("python") and words[1] == "-m":
            words = words[2:]
        command = Simple(folder, os.path.basename(words[0]) if words else "", words[1:], redirected)
        yield command
        if command.program == "cd" and command.operands:
            folder = command.path(command.operands[0])
        elif command.program in ("sh", "bash", "zsh") and len(command.arguments) > 1 and depth < _DEEPEST:
            yield from commands_in(command.arguments[-1], folder, depth + 1)


def _split(script: str) -> Iterator[tuple[list[str], list[tuple[str, str]]]]:
    if "<<" in script:
        script = re.sub(_HERE_DOCUMENT, r"\1", script)
    lexer = shlex.shlex(script.replace("\\\n", " "), posix=True, punctuation_chars="();<>|&\n`")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    redirected: list[tuple[str, str]] = []
    try:
        for token in lexer:
            if token and not token.strip("<>|&") and token.strip("|&"):
                redirected.append((token, lexer.get_token() or ""))
            elif token and not token.strip("();|&\n`"):
                yield words, redirected
                words, redirected = [], []
            else:
                words.append(token)
    except ValueError:  # an unclosed quote
        pass
    yield words, redirected
