"""What a turn changed, as drift is measured from it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from posixpath import dirname
from typing import NamedTuple

from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.acceptance.known_tests import KnownTests
from goalkeeper.kernel.drift.state import Footprint, Lines
from goalkeeper.runner.drift.bearings import Bearing, Compass, Scene
from goalkeeper.runner.files.changes import is_notes
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.workspace.git.objects import SUBMODULE, Entry, Objects

__all__ = ["Edit", "Scene", "footprint", "footprint_in", "is_upkeep", "lines_changed"]

FILES_READ = 200  # of a larger change, an even sample
BYTES_READ = 256_000  # of each
LINES_PER_FILE = 200  # so that a lock file or a data set does not outweigh the work
PATHS_KEPT = 8
CROWDED_FILES = 20  # in a folder with more, lying side by side says little about two old files

_TEST = re.compile(r"(^|/)(tests?|__tests__|spec|e2e|testdata|fixtures)/|(^|/)test_|[._](test|spec)\.\w+$")
_DOCUMENT = re.compile(r"^docs?/|\.(md|rst|adoc)$")
_TOOLING = re.compile(
    r"(^|/)(\.|(Makefile|Dockerfile|Justfile|package\.json|go\.(mod|sum))$)|^(scripts|tools|ci)/|\.(lock|toml|cfg|ini)$"
    r"|^[^/]+\.(json|ya?ml|config\.\w+)$|^(requirements|constraints)[^/]*\.txt$"
)


class Edit(NamedTuple):
    """A file's text before and after, or None where it does not exist."""

    old: str | None
    new: str | None


def footprint(lane: HeldLane, before: str, after: str) -> Footprint:
    goal, objects, turn = lane.goal, lane.checkpoints.objects, lane.journal.held
    if turn is None:
        return Footprint()
    edits = _edits(objects, before, after)
    files = objects.files(after) if edits else {}

    def read(paths: Iterable[str]) -> dict[str, str]:
        entries = {path: files[path] for path in paths if path in files}
        found = _texts(objects, entries.values())
        return {path: found.get(entry.oid, "") for path, entry in entries.items()}

    def failing(verdict: Verdict) -> set[str]:
        known_tests = lane.store.get_value(verdict.known_tests, KnownTests)
        return {*verdict.failing, *(known_tests.held - known_tests.passing), *known_tests.lost}

    pins = (lane.pinning.load(blob) for blob in {check.pins for check in goal.checks.values()})
    tests = {path for each in pins for path, pin in each.files.items() if pin.role == "test"}
    added = {path for path, (old, _) in objects.changes(goal.work.start.tree, after).items() if old is None}
    return footprint_in(Scene(goal, lane.name, turn.todo, files, tests, added, read, failing), edits)


def lines_changed(objects: Objects, before: str, after: str) -> Counter[str]:
    """By file, between two trees."""
    return +_sizes(_edits(objects, before, after))


def footprint_in(scene: Scene, edits: Mapping[str, Edit]) -> Footprint:
    verdicts = scene.goal.lanes[scene.lane].verdicts
    failed = {name: verdict.tests.failed for name, verdict in verdicts.items() if not verdict.passed}
    sizes = _sizes(edits)
    if not (changed := [path for path, size in sizes.most_common() if size]):
        return Footprint(failed_before=failed)
    places, serves = _Map(scene, edits).place(changed)
    lines: Counter[str] = Counter()
    for path in changed:
        lines[places[path]] += sizes[path]

    def sample(*kinds: str) -> tuple[str, ...]:
        return tuple(islice((path for path in changed if places[path] in kinds), PATHS_KEPT))

    aside, far = sample("finished", "upkeep", "stray"), sample("stray", "unplaced")
    return Footprint(Lines(**lines), serves, aside, far, any(map(_TEST.search, changed)), failed)


class _Map:
    """Gives each changed file one of the places that `Lines` counts."""

    def __init__(self, scene: Scene, edits: Mapping[str, Edit]) -> None:
        compass = Compass(scene)
        self._edits, self._imports = edits, compass.imports
        self._added, self._crowds = scene.added, Counter(path.rpartition("/")[0] for path in scene.paths)
        self._bearings = compass.bearings()
        self._open = [each for each in self._bearings if each.is_open]
        self._general = compass.pointed_to_by_the_objective()
        self._owed_folders = [_folders(each.owed) for each in self._open]
        self._finished = {path for each in self._bearings for path in each.finished}
        self._finished_folders = _folders(self._finished)

    def place(self, paths: Collection[str]) -> tuple[dict[str, str], tuple[str, ...]]:
        near = {path: self._near(path) for path in paths}
        places = {path: "owed" if near[path] else self._elsewhere(path) for path in paths}
        for path in [path for path in paths if places[path] == "stray"]:
            # A caller that follows a change to what it already used is part of that change.
            used = self._imports.of(path, self._edits[path].old or "")
            if any(places.get(each) in ("owed", "finished") for each in used):
                places[path] = "upkeep"
        served = (each.requirement for bearings in near.values() for each in bearings if each.requirement)
        return places, tuple(dict.fromkeys(served))

    def _near(self, path: str) -> list[Bearing]:
        if direct := [each for each in self._open if each.points_to(path)]:
            return direct
        if path in self._finished:
            return []
        folder = dirname(path)
        if is_upkeep(path) or (path not in self._added and self._crowds[folder] > CROWDED_FILES):
            return []
        return [each for each, folders in zip(self._open, self._owed_folders, strict=True) if folder in folders]

    def _elsewhere(self, path: str) -> str:
        if path in self._finished:
            return "finished"
        if path in self._general:
            return "owed"
        if not all(each.is_sure for each in self._open):
            return "unplaced"
        if is_upkeep(path):
            return "upkeep"
        folder = dirname(path)
        return "finished" if folder in self._finished_folders and self._crowds[folder] <= CROWDED_FILES else "stray"


def is_upkeep(path: str) -> bool:
    return bool(_TEST.search(path) or _DOCUMENT.search(path) or _TOOLING.search(path))


def _folders(paths: Iterable[str]) -> set[str]:
    return set(map(dirname, paths))


def _edits(objects: Objects, before: str, after: str) -> dict[str, Edit]:
    changes = list(objects.changes(before, after).items())
    changes = changes[:: len(changes) // FILES_READ + 1]
    texts = _texts(objects, (entry for _, change in changes for entry in change))
    return {path: Edit(*(texts.get(entry.oid, entry.oid) if entry else None for entry in c)) for path, c in changes}


def _sizes(edits: Mapping[str, Edit]) -> Counter[str]:
    return Counter({path: _size(edit) for path, edit in edits.items() if not is_notes(path)})


def _size(edit: Edit) -> int:
    """Lines added or removed, blind to their order and to indentation."""
    old, new = (Counter(filter(None, map(str.strip, (text or "").splitlines()))) for text in edit)
    return min(max((new - old).total(), (old - new).total()), LINES_PER_FILE)


def _texts(objects: Objects, entries: Iterable[Entry | None]) -> dict[str, str]:
    """The start of each blob. One that is cut or binary ends in its id, so that any change to it shows."""
    oids = list({entry.oid for entry in entries if entry and entry.mode != SUBMODULE})
    texts = {}
    for oid, blob in zip(oids, objects.blobs(oids), strict=True):
        head = next(iter(blob.chunks), b"")[:BYTES_READ]
        cut = f"\n{oid}" if blob.size_bytes > BYTES_READ else ""
        texts[oid] = oid if b"\0" in head else head.decode(errors="replace") + cut
    return texts
