"""Finding the command in the arguments, and building its parser and no other."""

import argparse
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

from goalkeeper.cli.table import COMMANDS, DAILY, GROUPS
from goalkeeper.errors import BadInput

if TYPE_CHECKING:
    from goalkeeper.cli.verb import Verb

_FLAGS_WITH_A_VALUE = ("-g", "--goal-id", "--project", "--key")
_FORMATTER = partial(argparse.HelpFormatter, width=100)  # asking for the terminal's width would import shutil


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput("usage", f"{self.prog}: {message}.", f"See `{self.prog} --help`.")


def split_command(arguments: list[str]) -> tuple[str, list[str]]:
    """Parts a command's words from its arguments. When help is asked for, the words may name a group, or be empty."""
    words: list[str] = []
    rest: list[str] = []
    for position, argument in enumerate(arguments):
        is_flag = argument.startswith("-") or (position > 0 and arguments[position - 1] in _FLAGS_WITH_A_VALUE)
        (rest if is_flag or " ".join(words) in COMMANDS else words).append(argument)
    if words[:1] == ["help"]:
        return split_command([*words[1:], "--help"])
    name = " ".join(words)
    group = [command for command in COMMANDS if command.startswith(f"{name} ")]
    if name in COMMANDS or not name or (group and {"-h", "--help"} & set(rest)):
        return name, rest
    if group:
        raise BadInput("usage", f"`goalkeeper {name}` needs one more word.", f"Choose from: {', '.join(group)}.")
    raise BadInput("usage", f"There is no command {' '.join(words[:2])!r}.", _nearest(words))


def load(name: str) -> "type[Verb]":
    module, _, verb = COMMANDS[name].partition(":")
    found: type[Verb] = getattr(import_module(f"goalkeeper.cli.commands.{module}"), verb)
    return found


def parser_for(name: str, verb: "type[Verb]") -> Parser:
    description = " ".join((verb.__doc__ or "").split())
    parser = Parser(f"goalkeeper {name}", description=description, allow_abbrev=False, formatter_class=_FORMATTER)
    verb.configure(parser)
    return parser


def overview(group: str) -> list[str]:
    """What `--help` prints for a group of commands, or for none."""
    if group:
        docs = {name: load(name).__doc__ or "" for name in COMMANDS if name.startswith(f"{group} ")}
        return ["Commands:", *(f"  {name:<18}{doc.splitlines()[0]}" for name, doc in docs.items())]
    return [
        "Goalkeeper runs a coding agent until your own checks say that it is done.",
        "",
        '  goalkeeper run "Make parse() read durations such as 1h30m"',
        "",
        *(f"  {name:<18}{purpose}" for name, purpose in DAILY.items()),
        "",
        *(f"  {title + ':':<18}{', '.join(words)}" for title, words in GROUPS.items()),
        "",
        "`goalkeeper help WORD` says more. Each command has --json for scripts.",
    ]


def _nearest(words: list[str]) -> str:
    from difflib import get_close_matches

    by_last_word = [command for command in COMMANDS if command.endswith(f" {words[0]}")]
    near = (
        by_last_word or get_close_matches(" ".join(words[:2]), COMMANDS, 1) or get_close_matches(words[0], COMMANDS, 1)
    )
    return f"Did you mean `goalkeeper {near[0]}`?" if near else "`goalkeeper --help` lists the commands."
