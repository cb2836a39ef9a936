"""`goalkeeper completion`."""

import argparse

import shtab

from goalkeeper.cli.parsing import load
from goalkeeper.cli.table import COMMANDS
from goalkeeper.cli.verb import Verb


class Completion(Verb):
    """Print tab completion for a shell."""

    of_goal = False

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS, help="the shell that will load it")

    def execute(self) -> int:
        script = shtab.complete(_whole_parser(), self.args.shell)
        self.output.show_verbatim({"script": script}, script + "\n")
        return 0


def _whole_parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="goalkeeper")
    groups = {"": root.add_subparsers()}
    for name in COMMANDS:
        verb = load(name)
        group, _, word = name.rpartition(" ")
        if group not in groups:
            groups[group] = groups[""].add_parser(group, help=f"the {group} commands").add_subparsers()
        verb.configure(groups[group].add_parser(word, help=(verb.__doc__ or "").splitlines()[0]))
    return root
