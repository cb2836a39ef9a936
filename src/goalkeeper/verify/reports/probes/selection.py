"""Which tests are wanted, when the check is asked for only some. Running more than those is always allowed."""

from __future__ import annotations

import json
import os

SELECTION = "GOALKEEPER_SELECTION"  # the file that says; empty when every test is wanted


def wanted(kind: str) -> dict[str, list[str]]:
    """Empty when every test must run."""
    try:
        with open(os.environ.get(SELECTION, ""), "rb") as file:
            return json.load(file).get(kind) or {}
    except (OSError, ValueError):
        return {}


def function_of(name: str) -> str:
    """Without the case and the number of a repeat, which may differ from run to run."""
    return name.partition("[")[0].partition(" #")[0]


class Files:
    def __init__(self, names_by_file: dict[str, list[str]]) -> None:
        # A process in the C locale spells a path otherwise than the one that wrote it.
        names_by_file = {os.fsdecode(f.encode(errors="surrogateescape")): names for f, names in names_by_file.items()}
        self._functions = {file: set(map(function_of, names)) for file, names in names_by_file.items()}
        self._paths = set(names_by_file)
        for path in names_by_file:
            while os.path.dirname(path) not in self._paths:
                path = os.path.dirname(path)
                self._paths.add(path)

    def leads_to_one(self, path: str) -> bool:
        """Whether it is a wanted file, a folder above one, or the file that makes such a folder a package."""
        path = os.path.abspath(path)
        if os.path.basename(path) == "__init__.py":
            path = os.path.dirname(path)
        return path in self._paths or os.path.realpath(path) in self._paths

    def choose(self, tests: list[tuple[str, str]]) -> list[bool]:
        """For each file and name, whether to run it. A file in which a wanted name is not found runs whole."""
        found: dict[str, set[str]] = {}
        for file, name in tests:
            found.setdefault(file, set()).add(function_of(name))
        chosen = {}
        for file, present in found.items():
            asked = self._functions.get(os.path.abspath(file)) or self._functions.get(os.path.realpath(file), set())
            chosen[file] = asked if asked <= present else present
        return [function_of(name) in chosen[file] for file, name in tests]
