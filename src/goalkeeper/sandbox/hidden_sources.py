"""Where hidden checks come from, and all the places from which their content could be read."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from goalkeeper.sandbox.git_dirs import git_paths
from goalkeeper.sandbox.places import real


def walk(source: Path, skipped: Iterable[str] = ()) -> Iterator[Path]:
    """The source and all that is in it. Links are followed, except round in a circle."""
    yield source
    above = set(map(real, source.parents)) if source.is_symlink() else set()
    if source.is_dir() and real(source) not in above:
        for name in sorted(set(os.listdir(source)).difference(skipped)):
            yield from walk(source / name, skipped)


def places_to_hide(sources: Iterable[Path], workspace: Path) -> tuple[Path, ...]:
    """Each source, what its links lead to, its compiled copies, and the history of the repository that it is in."""
    places: set[Path] = set()
    for source in map(real, sources):
        places.update((source, *_linked_from(source), *_history_of(source, workspace)))
        places.update(source.parent.glob(f"__pycache__/{glob.escape(source.stem)}.*.pyc"))
    apart = {place for place in places if not (place.is_relative_to(workspace) or workspace.is_relative_to(place))}
    return tuple(sorted(place for place in apart if apart.isdisjoint(place.parents)))


def _linked_from(source: Path) -> Iterator[Path]:
    try:
        yield from (real(path) for path in walk(source, (".git",)) if path.is_symlink())
    except OSError:  # what cannot be read here cannot be read inside the wall either
        return


def _history_of(source: Path, workspace: Path) -> Iterator[Path]:
    history = next((folder / ".git" for folder in source.parents if os.path.isdir(folder / ".git")), None)
    if history and real(history) not in map(real, git_paths(workspace)[0]):
        yield real(history)
