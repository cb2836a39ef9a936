"""The environment for a copy of a workspace: whatever led to the original leads to the copy instead."""

import os
from collections.abc import Mapping
from pathlib import Path

from goalkeeper.workspace import disk

_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")


def redirected(env: Mapping[str, str], original: Path, copy: Path, helpers: Path) -> dict[str, str]:
    """Give `env` for a command that runs in `copy`. The command needs the files that this writes to `helpers`."""
    _write_helpers(helpers, original, copy)
    moved = {
        name: os.pathsep.join(_moved(part, original, copy) for part in value.split(os.pathsep))
        for name, value in env.items()
        if name not in _REPOSITORY_VARIABLES
    }
    return moved | {
        "PWD": str(copy),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(helpers), moved.get("PYTHONPATH")])),
        "GIT_CEILING_DIRECTORIES": str(copy.parent),
    }


def led_into(env: Mapping[str, str], original: Path, copy: Path) -> dict[str, str]:
    """`env` with every path in `original` moved to `copy`, those of shared folders too."""

    def moved(value: str) -> str:
        for path in (Path(os.path.normpath(value)), Path(os.path.realpath(value))) if os.path.isabs(value) else ():
            if path.is_relative_to(original) and not path.is_relative_to(copy):
                return str(copy / path.relative_to(original))
        return value

    return {name: os.pathsep.join(map(moved, value.split(os.pathsep))) for name, value in env.items()}


def _moved(value: str, original: Path, copy: Path) -> str:
    if not os.path.isabs(value):
        return value
    real = Path(os.path.realpath(value))
    if not real.is_relative_to(original) or real.is_relative_to(copy):
        return value
    counterpart = copy / real.relative_to(original)
    return value if os.path.realpath(counterpart) == str(real) else str(counterpart)


def _write_helpers(folder: Path, original: Path, copy: Path) -> None:
    source = Path(__file__).with_name("python_redirect.py").read_bytes()
    for name, content in (("roots", os.fsencode(f"{original}\0{copy}")), ("sitecustomize.py", source)):
        disk.write(folder / name, content)
