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
_MEANT = {"goal list": "status", "goal status": "status"}  # where the nearest spelling would mislead
_FORMATTER = partial(argparse.HelpFormatter, width=100)  # asking for the terminal's width would import shutil


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        from difflib import get_close_matches

        unknown = message.partition("unrecognized arguments:")[2].split()
        flags = [word.partition("=")[0] for word in unknown if word.startswith("--")]
        near = get_close_matches(flags[0], self._option_string_actions, 1, 0.75) if flags else []
        suggestion = f"Did you mean `{near[0]}`? " if near and near[0] != flags[0] else ""
        raise BadInput("usage", f"{self.prog}: {message}.", f"{suggestion}See `{self.prog} --help`.")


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
        "`goalkeeper help COMMAND` explains any of these. Each has --json for scripts.",
    ]


def _nearest(words: list[str]) -> str:
    from difflib import get_close_matches

    typed, first_words = " ".join(words[:2]), {command.partition(" ")[0] for command in COMMANDS}
    near = (
        [meant for mistake, meant in _MEANT.items() if mistake == typed]
        or [command for command in COMMANDS if command.endswith(f" {words[0]}")]
        or get_close_matches(typed, COMMANDS if words[1:] else {*COMMANDS, *first_words}, 1)
        or get_close_matches(words[0], first_words, 1)
    )
    if not near:
        return "`goalkeeper --help` lists the commands, and `goalkeeper help` takes the name of one."
    return f"Did you mean `goalkeeper {'help ' * (near[0] not in COMMANDS)}{near[0]}`?"
