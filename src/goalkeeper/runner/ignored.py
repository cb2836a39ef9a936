"""Noticing changes to the ignored files that checks are lent, which are in no diff and no checkpoint."""

import os
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from itertools import islice
from pathlib import Path

from goalkeeper.runner.results import read_plain
from goalkeeper.workspace.coverage import holds_dependencies

MOST_ENTRIES = 50
MOST_FILES = 200  # in one folder; a larger one is build output
FILE_BYTES = 200_000
_BYPRODUCTS = (".log", ".pyc", ".coverage", ".egg-info", ".DS_Store")


def digests(root: Path, lent: Iterable[str]) -> dict[str, str]:
    wanted = (
        name for name in lent if not name.rstrip("/").endswith(_BYPRODUCTS) and not holds_dependencies(root / name)
    )
    found = ((name, _digest(root / name)) for name in wanted)
    return dict(islice(((name, digest) for name, digest in found if digest), MOST_ENTRIES))


def changed(root: Path, at_the_start: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(name for name, digest in at_the_start.items() if _digest(root / name) != digest)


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
