"""Telling a path from a sentence, and a plan from a goal file."""

import os
import re
from pathlib import Path

from goalkeeper.goalfile import document

_PLAN_SUFFIXES = (".md", ".markdown", ".mdx", ".json")
_SUFFIXES = (*_PLAN_SUFFIXES, ".txt", ".toml")
_HEAD_BYTES = 100_000


def is_a_path(objective: str) -> bool:
    """Also one that leads nowhere, so that a slip in a plan's name does not start an agent on that name."""
    if objective == "-" or (objective.strip() and os.path.lexists(objective)):
        return True
    folder, name = os.path.split(objective)
    if re.fullmatch(r"[\w.~/-]+", objective, re.ASCII):
        return bool(folder) or name.lower().endswith(_SUFFIXES)
    # A sentence may end in a file's name, and in Chinese it has no space before that.
    is_one_word = not re.search(r"[\sA-Za-z/]", os.path.splitext(objective)[0])
    return name.lower().endswith(_SUFFIXES) and (is_one_word or os.path.isdir(folder))


def is_a_goal_file(path: Path) -> bool:
    """By its name where that tells, and else by the one key that a goal file must have."""
    if path.suffix.lower() in _PLAN_SUFFIXES or str(path) == "-" or os.path.isdir(path):
        return False
    if path.suffix.lower() == ".toml":
        return True
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return os.path.exists(path)  # a pipe can be read only once
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return bool(re.search(r"(?m)^\W*objective\W*=", head.decode(document.encoding_of(head), errors="replace")))
