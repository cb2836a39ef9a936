"""Turn the tests that were asked for into what each runner's probe needs to run little else.

Running more is always allowed. So a runner is narrowed only if every entry has a form that it understands.
"""

import os
from collections.abc import Collection
from pathlib import Path

from goalkeeper.verify.syntax.outline import tests_in

Plan = dict[str, list[str]] | None

GO_PREFIXES = ("Test", "Example", "Fuzz")
NOT_SOURCE = ("target", "node_modules")


def selection(only: Collection[str], root: Path, seen_as: Path) -> dict[str, Plan]:
    entries = [(place, name) for place, _, name in (entry.partition("::") for entry in sorted(only))]
    return {
        "files": _files(entries, root, seen_as),
        "go": _go(entries, root, seen_as),
        "cargo": _cargo(entries, root, seen_as),
    }


def _files(entries: list[tuple[str, str]], root: Path, seen_as: Path) -> Plan:
    """The names wanted from each file, under each spelling of its path. An empty name stands for all."""
    plan: dict[str, list[str]] = {}
    for file, name in entries:
        if not os.path.isfile(root / file):
            return None
        real = os.path.relpath(os.path.realpath(root / file), os.path.realpath(root))
        for folder in (os.path.abspath(seen_as), os.path.realpath(seen_as)):
            for relative in (file, real):
                plan.setdefault(os.path.normpath(os.path.join(folder, relative)), []).append(name)
    return plan


def _go(entries: list[tuple[str, str]], root: Path, seen_as: Path) -> Plan:
    """The top-level tests wanted from each package, which is given by its import path or its folder."""
    plan: dict[str, list[str]] = {}
    for place, name in entries:
        if not name and place.endswith("_test.go") and os.path.isfile(root / place):
            tests = tests_in(place, (root / place).read_bytes())
            # A suite's methods and Ginkgo's specs are run by a function that may be in another file.
            if not tests or any(test.text.startswith("func (") for test in tests):
                return None
            plan.setdefault(str((seen_as / place).parent), []).extend(test.name for test in tests)
        elif (function := name.partition("/")[0].partition(" ")[0]).startswith(GO_PREFIXES) and function.isidentifier():
            plan.setdefault(place, []).append(function)
        else:
            return None
    return plan


def _cargo(entries: list[tuple[str, str]], root: Path, seen_as: Path) -> Plan:
    """Either names to filter by, or whole files. Macros make tests, so a file's names cannot be listed."""
    if all(not name and place.endswith(".rs") and os.path.isfile(root / place) for place, name in entries):
        return {"files": [str(seen_as / place) for place, _ in entries]}
    names = [name.partition(" #")[0] for _, name in entries]
    are_paths = all(word.removeprefix("r#").isidentifier() for name in names for word in name.split("::"))
    if not are_paths or not all(target.replace("-", "_").isidentifier() for target, _ in entries):
        return None
    return None if _may_have_own_harness(root) else {"names": names}


def _may_have_own_harness(root: Path) -> bool:
    """Say whether a crate may have a test harness of its own, which might refuse a list of filters."""
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name not in NOT_SOURCE and not name.startswith(".")]
        manifest = Path(folder, "Cargo.toml")
        if "Cargo.toml" in files and manifest.is_file() and b"harness" in manifest.read_bytes():
            return True
    return False
