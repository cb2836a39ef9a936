"""Noticing changes to the ignored files that checks are lent, which are in no diff and no checkpoint."""

import os
import posixpath
import shlex
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from itertools import islice
from pathlib import Path

from goalkeeper.runner.results.parsing import read_plain
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.coverage import holds_dependencies

MOST_ENTRIES = 50
MOST_FILES = 200  # in one folder; a larger one is build output
FILE_BYTES = 200_000
_BYPRODUCTS = (".log", ".pyc", ".coverage", ".egg-info", ".DS_Store")
_INSTALLERS = (  # the file that shows the tool, the manifest beside it, and its command
    ("uv.lock", "pyproject.toml", "uv sync"),
    ("poetry.lock", "pyproject.toml", "poetry install"),
    ("pdm.lock", "pyproject.toml", "pdm sync"),
    ("Pipfile.lock", "Pipfile", "pipenv sync"),
    ("requirements.txt", "", "pip install -r requirements.txt"),
    ("pyproject.toml", "", "pip install -e ."),
    ("pnpm-lock.yaml", "package.json", "pnpm install"),
    ("yarn.lock", "package.json", "yarn install"),
    ("bun.lock", "package.json", "bun install"),
    ("package.json", "package-lock.json", "npm install"),
)


def digests(root: Path, lent: Iterable[str]) -> dict[str, str]:
    wanted = (
        name for name in lent if not name.rstrip("/").endswith(_BYPRODUCTS) and not holds_dependencies(root / name)
    )
    found = ((name, _digest(root / name)) for name in wanted)
    return dict(islice(((name, digest) for name, digest in found if digest), MOST_ENTRIES))


def changed(root: Path, at_the_start: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(name for name, digest in at_the_start.items() if _digest(root / name) != digest)


def how_to_sync(checkpoints: Checkpoints, before: str, after: str) -> str | None:
    """What to tell the owner when a change names other dependencies, since their own are never written."""
    commands = " && ".join(sync_commands(checkpoints, before, after))
    return f"The dependencies have changed, and yours are as they were. To sync: {commands}" if commands else None


def sync_commands(checkpoints: Checkpoints, before: str, after: str) -> list[str]:
    """The commands that install the dependencies which a change has altered. Empty if it altered none."""
    changed, files = checkpoints.changes(before, after), checkpoints.files(after)
    commands = []
    for path in changed:
        folder, name = posixpath.split(path)
        for lock, manifest, command in _INSTALLERS:
            if name in (lock, manifest) and posixpath.join(folder, lock) in files:
                commands.append(f"(cd {shlex.quote(folder)} && {command})" if folder else command)
                break
    return list(dict.fromkeys(commands))


def _digest(path: Path) -> str | None:
    files = list(islice(_files(path), MOST_FILES + 1))
    if len(files) > MOST_FILES:
        return None
    digest = sha256()
    for file in sorted(files):
        digest.update(os.fsencode(file.relative_to(path)) + sha256(read_plain(file, FILE_BYTES)).digest())
    return digest.hexdigest()[:16]


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for folder, _, names in os.walk(path):
        yield from (Path(folder, name) for name in names if not name.endswith(_BYPRODUCTS))
