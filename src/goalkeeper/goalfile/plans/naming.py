"""Telling a path from a sentence, and a plan from a goal file."""

import os
import re
from pathlib import Path

_PLAN_SUFFIXES = (".md", ".markdown", ".mdx", ".json")
_SUFFIXES = (*_PLAN_SUFFIXES, ".txt", ".toml")
_HEAD_BYTES = 100_000


def is_a_path(objective: str) -> bool:
    """Say whether an objective is a path. One that leads nowhere counts too, or a slip would start an agent on it."""
    if objective == "-" or (objective.strip() and os.path.lexists(objective)):
        return True
    folder, name = os.path.split(objective)
    if re.fullmatch(r"[\w.~/-]+", objective, re.ASCII):
        return bool(folder) or name.lower().endswith(_SUFFIXES)
    # A sentence may end in a file's name, and in Chinese it has no space before that.
    is_one_word = not re.search(r"[\sA-Za-z/]", os.path.splitext(objective)[0])
    return name.lower().endswith(_SUFFIXES) and (is_one_word or os.path.isdir(folder))


def is_a_goal_file(path: Path) -> bool:
    """Go by the file's name where that tells, and else by the one key that a goal file must have."""
    if path.suffix.lower() in _PLAN_SUFFIXES or str(path) == "-" or os.path.isdir(path):
        return False
    if path.suffix.lower() == ".toml":
        return True
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return os.path.exists(path)  # a pipe can be read only once
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return bool(re.search(r"(?m)^\W*objective\W*=", head.decode(errors="replace")))
