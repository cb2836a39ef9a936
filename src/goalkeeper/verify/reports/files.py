"""Find the report files that a check wrote, and pass over any that it only found there."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path

import pathspec

from goalkeeper.verify.reports.junit import read_junit
from goalkeeper.verify.reports.reading import read_chunks
from goalkeeper.verify.reports.results import RunnerResults, TreePaths
from goalkeeper.verify.reports.tap import read_tap
from goalkeeper.workspace import disk
from goalkeeper.workspace.stamps import per_listing

MAX_FOLDERS = 50_000

NEVER_SEARCHED = {".git", "node_modules", "site-packages", "__pycache__"}
# Where builds copy a project's own sample reports, and big folders that hold none.
NOT_WORTH_SEARCHING = {"test-classes", "classes", "resources", "fixtures", "testdata", "incremental", ".fingerprint"}

_USUAL_PLACE = re.compile(
    r"/(?:(?:surefire|failsafe|test)[-_]?(?:reports|results)|reports|junit|nextest)/|"
    r"/(?:TEST-[^/]*|[^/]*(?:[jx]unit|report|results?)[^/]*|(?:py)?tests?|rspec)\.xml$",
    re.IGNORECASE,
)


class ReportFiles:
    """Make one before the check runs, so that it knows which report files were there already."""

    def __init__(self, command: str, tree: TreePaths, pattern: str | None) -> None:
        self._tree = tree
        self._pattern = tree.file(pattern or "")
        self._named = [tree.file(word) for word in re.split(r"""[\s'"=:,;<>|&()]+""", command) if word.endswith(".xml")]
        self._before = self._look()

    def runs(self) -> Iterator[RunnerResults]:
        for path, stamp in sorted(self._look().items()):
            if stamp == self._before.get(path):
                continue
            if run := read_junit(read_chunks(path), self._tree):
                yield run
            elif path.suffix != ".xml":
                yield from read_tap(read_chunks(path), self._tree)

    def _look(self) -> dict[Path, tuple[int, int, int]]:
        stamps = {}
        for path in self._matching() if self._pattern else self._likely():
            with suppress(OSError, ValueError):
                status = path.lstat()
                stamps[path] = (status.st_ino, status.st_size, status.st_mtime_ns)
        return stamps

    def _matching(self) -> Iterator[Path]:
        parts = Path(self._pattern).parts
        fixed = list(takewhile(lambda part: not re.search(r"[*?\[]", part), parts))
        base = self._tree.root.joinpath(*fixed)
        spec = pathspec.GitIgnoreSpec.from_lines(["/" + ("/".join(parts[len(fixed) :]) or "**")])
        yield base
        yield from (base / file[1:] for file in files_under(base, NEVER_SEARCHED) if spec.match_file(file))

    def _likely(self) -> Iterator[Path]:
        yield from (self._tree.root / file for file in self._named)
        names = tuple(f"/{os.path.basename(file)}" for file in self._named)  # the command may change folder first
        root, folders = str(self._tree.root), [""]
        for folder in islice(folders, MAX_FOLDERS):
            inner, files = _folders_and_xml_in(f"{root}{folder}/")
            folders += (f"{folder}/{name}" for name in inner)
            for file in (f"{folder}/{name}" for name in files):
                if file.endswith(names) or _USUAL_PLACE.search(file):
                    yield self._tree.root / file[1:]


@per_listing
def _folders_and_xml_in(folder: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    entries = disk.entries(folder)
    folders = {entry.name for entry in entries if entry.is_dir(follow_symlinks=False)}
    files = (entry.name for entry in entries if entry.name.endswith(".xml") and entry.name not in folders)
    return tuple(sorted(folders - NEVER_SEARCHED - NOT_WORTH_SEARCHING)), tuple(files)


def files_under(base: Path, skipped: set[str]) -> Iterator[str]:
    """Each file, as "/folder/name". Links to folders are not followed."""
    folders = [""]
    for folder in islice(folders, MAX_FOLDERS):
        with suppress(OSError), os.scandir(f"{base}{folder}") as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield f"{folder}/{entry.name}"
                elif entry.name not in skipped:
                    folders.append(f"{folder}/{entry.name}")
