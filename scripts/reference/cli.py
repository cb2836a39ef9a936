"""The command line's page, from the argparse parsers."""

import argparse
import re

from goalkeeper.cli.parsing import load, parser_for
from goalkeeper.cli.table import COMMANDS
from reference.markdown import document, table

COMMON = ("--goal-id", "--key", "--project", "--json", "--help")  # the introduction explains these


def page():
    parsers = {name: parser_for(name, load(name)) for name in sorted(COMMANDS)}
    index = [_entry(name, parser) for name, parser in parsers.items()]
    sections = (part for name, parser in parsers.items() for part in _command(name, parser))
    return document("cli.md", ["## Commands", table(("Command", "What it does"), index), *sections])


def _entry(name, parser):
    first_sentence = re.split(r"(?<=\.)\s", parser.description)[0]
    return f"[`{name}`](#{name.replace(' ', '-')})", first_sentence


def _command(name, parser):
    shown = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    common = [action for action in shown if set(action.option_strings) & set(COMMON)]
    own = [action for action in shown if action not in common]
    usage = [_spelling(action) for action in own if action.required or not action.option_strings]
    if any(action.option_strings and not action.required for action in own):
        usage.append("[OPTIONS]")
    usage += [
        f"[{_spelling(action).partition(', ')[0]}]" for action in common if action.dest not in ("help", "project")
    ]
    yield f"### {name}"
    yield f"`goalkeeper {' '.join([name, *usage])}`"
    yield parser.description
    yield table(("Argument", "Meaning"), [(f"`{_spelling(action)}`", _meaning(action)) for action in own])


def _spelling(action):
    choices = action.choices and "|".join(map(str, action.choices))
    value = action.metavar or choices or action.dest.upper()
    value = " ".join(value) if isinstance(value, tuple) else value
    value = {0: "", "?": f"[{value}]", "*": f"[{value} ...]", "+": f"{value} ..."}.get(action.nargs, value)
    return ", ".join(f"{flag} {value}".strip() for flag in action.option_strings) or value


def _meaning(action):
    return (action.help or "") % vars(action)
