"""What one shell step runs, once `env`, `uv run`, `npx`, the interpreter and the like are taken off."""

import re
from collections.abc import Sequence
from posixpath import basename
from typing import Literal

from goalkeeper.kernel.base import Value
from goalkeeper.shell import unwrapped
from goalkeeper.verify.pins.tools import LINTERS, TEST_RUNNERS

_SHELL = re.compile(r"(ba|z|da|k)?sh|source|\.")
_INTERPRETER = re.compile(r"python[\d.]*|pypy3?|node|tsx|ts-node|ruby|perl|php|lua|Rscript|coverage run|deno run")
_OPTIONS_WITH_VALUE = {"-W", "-X", "-o", "-r", "--require", "--import", "--loader", "--source", "-euo", "-eo"}


class Invocation(Value, frozen=True):
    # program: `name` is a tool or an executable's path      script: a file handed to an interpreter
    # module:  `python -m name`                              shell:  `name` is the text after `sh -c`
    # inline:  `name` is the code after `python -c` or `node -e`
    kind: Literal["program", "script", "module", "shell", "inline"]
    name: str
    arguments: tuple[str, ...] = ()


def invocation(words: Sequence[str]) -> Invocation | None:
    """Say what a command runs. Returns None if it runs nothing, as with an assignment or a syntax check."""
    words = unwrapped(words)
    if not words:
        return None
    program = basename(words[0])
    for length in (2, 1):
        name, rest = " ".join([program, *words[1:length]]), tuple(words[length:])
        if name in TEST_RUNNERS or name in LINTERS:
            return Invocation("program", name, rest)
        if _SHELL.fullmatch(name) or _INTERPRETER.fullmatch(name):
            return _interpreted(name, rest)
    return Invocation("program", words[0], tuple(words[1:]))


def option(arguments: Sequence[str], *names: str) -> str | None:
    """The value of an option, given as `--name value` or `--name=value`."""
    for argument, following in zip(arguments, [*arguments[1:], None], strict=False):
        name, equals, value = argument.partition("=")
        if name in names:
            return value if equals else following
    return None


def operands(arguments: Sequence[str], *options_with_value: str) -> list[str]:
    return [
        argument
        for previous, argument in zip(["", *arguments], arguments, strict=False)
        if not argument.startswith("-") and previous not in options_with_value
    ]


def _interpreted(interpreter: str, arguments: tuple[str, ...]) -> Invocation | None:
    is_shell = bool(_SHELL.fullmatch(interpreter))
    for index, (previous, word) in enumerate(zip(["", *arguments], arguments, strict=False)):
        rest = arguments[index + 1 :]
        if word == "--test":
            return Invocation("program", "node --test", rest)
        if word == "--check" or (is_shell and word == "-n"):
            return None
        if word.startswith("-") or previous in _OPTIONS_WITH_VALUE:
            continue
        if is_shell:
            return Invocation("shell" if re.fullmatch(r"-[a-z]*c", previous) else "script", word, rest)
        if previous == "-m":
            return invocation([word, *rest]) if word == "coverage" else Invocation("module", word, rest)
        return Invocation("inline" if previous in ("-c", "-e", "-p") else "script", word, rest)
    return None
