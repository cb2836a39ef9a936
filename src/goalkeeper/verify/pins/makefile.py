"""Enough of a Makefile to tell which commands a target runs."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from goalkeeper.shell import locate
from goalkeeper.verify.pins.invocation import operands, option

NAMES = ("GNUmakefile", "makefile", "Makefile")  # in the order that make looks for them

_INCLUDE = re.compile(r"^-?include[ \t]+(.+)", re.MULTILINE)
_VARIABLE = re.compile(r"^(?:export[ \t]+)?([\w.]+)[ \t]*[:?]*=[ \t]*(.*)", re.MULTILINE)
_REFERENCE = re.compile(r"\$\$|\$[({](\w+)[)}]")
_RULE = re.compile(r"^([^\s:=#][^:=#\n]*)::?(?![:=])(.*)((?:\n(?:\t.*|#.*|if.*|else.*|endif|(?=\n)))*)", re.MULTILINE)
_MAX_NESTING = 3
_MAX_LINE = 10_000


class MakeCall(NamedTuple):
    folder: str
    candidates: list[str]  # the files that make looks for, in order
    targets: list[str]


def includes(text: str) -> list[str]:
    return [name for names in _INCLUDE.findall(text) for name in names.split()]


def recipe_lines(text: str, targets: Sequence[str]) -> list[str] | None:
    """The commands for these targets or else the default one, prerequisites first. None if a target has no rule."""
    text = text.replace("\r\n", "\n").replace("\\\n", " ")
    variables = {"MAKE": "make", "CURDIR": ".", "CC": "cc", "CXX": "c++", **dict(_VARIABLE.findall(text))}
    prerequisites: dict[str, list[str]] = {}
    recipes: dict[str, list[str]] = {}
    for names, heading, body in _RULE.findall(text):
        needed, _, inline = heading.partition("#")[0].partition(";")
        lines = [inline, *(line for line in body.split("\n") if line.startswith("\t"))]
        for name in _expanded(names, variables).split():
            prerequisites.setdefault(name, []).extend(_expanded(needed, variables).split())
            recipes.setdefault(name, []).extend(lines)

    default = variables.get(".DEFAULT_GOAL") or next((name for name in recipes if not name.startswith(".")), "")
    wanted = list(targets or [default.strip()])
    if not recipes.keys() >= set(wanted):
        return None
    seen = set(wanted)
    for target in wanted:  # grows as prerequisites are found
        wanted.extend(name for name in prerequisites.get(target, []) if name not in seen)
        seen.update(prerequisites.get(target, []))
    lines = [line for target in reversed(wanted) for line in recipes.get(target, []) if line.strip()]
    return [_expanded(line, variables).lstrip("\t @+-").replace("$$", "$") for line in lines]


def _expanded(text: str, variables: dict[str, str]) -> str:
    for _ in range(_MAX_NESTING):
        text = _REFERENCE.sub(lambda match: variables.get(match[1], "") if match[1] else "$$", text)[:_MAX_LINE]
    return text


def call_of(arguments: Sequence[str], folder: str) -> MakeCall:
    folder = locate(folder, option(arguments, "-C", "--directory") or "")
    named = option(arguments, "-f", "--file")
    words = operands(arguments, "-C", "--directory", "-f", "--file")
    targets = [word for word in words if "=" not in word and not word.isdigit()]
    return MakeCall(folder, [locate(folder, name) for name in ([named] if named else NAMES)], targets)


def as_script(lines: Sequence[str] | None) -> str:
    """make runs each line of a recipe in a shell of its own."""
    return "\n".join(f"( {line}\n)" for line in lines or ())
