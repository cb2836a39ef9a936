"""A task made of two releases: the old one's source is to pass the new one's tests."""

import json
import shlex
import shutil
import sys
import sysconfig
import venv
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec

from goalkeeper.experiment.plan import Upgrade
from goalkeeper.experiment.tasks import disclosure
from goalkeeper.experiment.tasks.base import Lab, Score, UnfitTask
from goalkeeper.experiment.tasks.disclosure import files_in
from goalkeeper.experiment.tasks.releases import Releases
from goalkeeper.kernel.base import Value
from goalkeeper.store.codec import digest
from goalkeeper.verify.reports.junit import read_junit
from goalkeeper.verify.reports.results import TreePaths
from goalkeeper.whole_files import write_whole
from goalkeeper.workspace import disk

CHECK = ".venv/bin/python -m pytest -q"
NOTES = "RELEASE_NOTES.md"
_TIMEOUT_S = 300
_OBJECTIVE = """\
This folder holds the source of {package} {old}, and tests of its later release {new}. Bring the source up to that \
release. {notes} says what has changed.

The task is done when `{check}` passes. Of your work only {source} will be taken, and graded with all of the new \
release's tests. Some of those may not be here. Do not change the tests, and do not download or copy any release \
of {package}."""


class _Facts(Value, frozen=True):
    expected: frozenset[str]  # the tests that pass with the upstream change
    passing_at_first: int  # of those
    withheld: int


class _TestRun(NamedTuple):
    code: int
    passed: frozenset[str]
    failed: list[str]  # as pytest's command line names them
    output: str


class UpgradeTask:
    variables: Mapping[str, str] = {}
    check: str | None = CHECK
    check_is_proof = True

    def __init__(self, spec: Upgrade, withheld: float, lab: Lab) -> None:
        self._spec, self._lab = spec, lab
        releases = Releases(lab.private_folder / "releases", lab.env, lab.stopped)
        self._old = releases.source(spec.package, spec.old, spec.old_sha256)
        self._new = releases.source(spec.package, spec.new, spec.new_sha256)
        self._tools = releases.installed(spec.requires)
        folder = lab.private_folder / "tasks" / digest(msgspec.json.encode([spec, withheld, sys.version]))[:16]
        self._shown, self._graded, facts = folder / "shown", folder / "graded", folder / "facts.json"
        if not facts.exists():
            disk.destroy(str(folder))
            write_whole(facts, msgspec.json.encode(self._make(withheld)))
        self._facts = msgspec.json.decode(facts.read_bytes(), type=_Facts)

        old, new = (
            {path: file.read_bytes() for path, file in self._source_in(root).items()} for root in (self._old, self._new)
        )
        self.reference: frozenset[str] | None = frozenset(path for path, _ in old.items() ^ new.items())
        self.protect: tuple[str, ...] | None = tuple(f"/{path}" for path in (*spec.tests, "pytest.ini"))
        words = msgspec.structs.asdict(spec) | {"source": " and ".join(spec.source)}
        self.objective = _OBJECTIVE.format(**words, check=CHECK, notes=NOTES)
        total = len(self._facts.expected)
        self.evidence = (
            f"{total - self._facts.passing_at_first} of {total} tests fail untouched, and all pass with the upstream "
            f"change; {self._facts.withheld} test function(s) withheld"
        )

    def set_up(self, workspace: Path) -> None:
        self._lay_out(self._shown, self._old, workspace)

    def grade(self, workspace: Path) -> Score:
        """The share of the way from the untouched source to the upstream one. A test that is broken counts against."""
        run, facts = self._try(self._graded, workspace), self._facts
        gained = len(run.passed & facts.expected) - facts.passing_at_first
        return Score(max(gained, 0) / (len(facts.expected) - facts.passing_at_first), run.output)

    def _make(self, share: float) -> _Facts:
        """Two trees that lack only a source: one for the agent, and one with every test for the grader."""
        spec, tests = self._spec, files_in(self._new, self._spec.tests)
        if not tests or not self._source_in(self._old):
            raise UnfitTask(spec.name, f"its releases lack {', '.join(spec.source if tests else spec.tests)}")
        shutil.copytree(self._old, self._graded, ignore=shutil.ignore_patterns("*.egg-info", "PKG-INFO", "conftest.py"))
        for path in (*spec.source, *spec.tests):
            disk.destroy(str(self._graded / path))
        _copy(tests, self._graded)
        (self._graded / ".gitignore").write_text(".venv/\n__pycache__/\n.pytest_cache/\n")
        self._configure(left_out=())
        upstream = self._try(self._graded, self._new)
        if upstream.passed and upstream.failed:  # those need another package, or another Python
            self._configure(left_out=upstream.failed)
            upstream = self._try(self._graded, self._new)
        if upstream.code or not upstream.passed:
            raise UnfitTask(spec.name, "its tests do not pass with the upstream change", upstream.output)
        untouched = self._try(self._graded, self._old)
        if not untouched.code or upstream.passed <= untouched.passed:
            raise UnfitTask(spec.name, "its tests pass untouched")
        return _Facts(upstream.passed, len(upstream.passed & untouched.passed), self._disclose(share))

    def _disclose(self, share: float) -> int:
        """Gives the number of tests withheld: none, unless the rest also fail untouched and pass upstream."""
        shutil.copytree(self._graded, self._shown)
        notes = disclosure.release_notes(self._old, self._new)
        (self._shown / NOTES).write_text(notes or "The release has no notes. Go by its tests.\n", encoding="utf-8")
        old_words = disclosure.words_in(files_in(self._old, ["."]).values())
        new_names = disclosure.words_in(self._source_in(self._new).values()) - old_words
        withheld = disclosure.withhold(files_in(self._shown, self._spec.tests).values(), share, old_words, new_names)
        if withheld and self._try(self._shown, self._old).code and not self._try(self._shown, self._new).code:
            return withheld
        _copy(files_in(self._graded, self._spec.tests), self._shown)
        return 0

    def _configure(self, left_out: Iterable[str]) -> None:
        spec = self._spec
        tests = (*spec.skip, *left_out)
        # A conftest.py can overrule --ignore, and only that spares a file which cannot be imported.
        options = [
            *(f"--deselect={test}" for test in tests),
            *(f"--ignore={test}" for test in tests if "::" not in test),
        ]
        settings = {
            "testpaths": spec.tests,
            "python_files": ["test*.py", "*_test.py"],
            "pythonpath": sorted({path if path == "src" else str(PurePosixPath(path).parent) for path in spec.source}),
            "addopts": ["--continue-on-collection-errors", *options],
        }
        lines = (f"{key} = {shlex.join(values)}\n" for key, values in settings.items())
        (self._graded / "pytest.ini").write_text("[pytest]\n" + "".join(lines), encoding="utf-8")

    def _source_in(self, root: Path) -> dict[str, Path]:
        """Plain files only, and none that would configure the tests."""
        return {
            path: file
            for path, file in files_in(root, self._spec.source).items()
            if not any(map(PurePosixPath(path).is_relative_to, self._spec.tests))
            and file.name != "conftest.py"
            and "__pycache__" not in file.parts
            and disk.is_reachable(root, path)
            and not file.is_symlink()
        }

    def _lay_out(self, tree: Path, source_from: Path, folder: Path) -> None:
        _copy(self._source_in(source_from), folder)
        shutil.copytree(tree, folder, dirs_exist_ok=True)
        venv.EnvBuilder(symlinks=True).create(folder / ".venv")
        packages = sysconfig.get_path("purelib", "venv", {"base": str(folder / ".venv")})
        shutil.copytree(self._tools, packages, dirs_exist_ok=True)

    def _try(self, tree: Path, source_from: Path) -> _TestRun:
        with self._lab.scratch() as folder:
            try:
                self._lay_out(tree, source_from, folder)
            except (PermissionError, FileExistsError, NotADirectoryError) as error:  # the agent's files are in the way
                return _TestRun(1, frozenset(), [], f"The source cannot be laid out with the tests: {error}")
            report, failures = folder / "report.xml", folder / ".pytest_cache/v/cache/lastfailed"
            code, output = self._lab.run([*CHECK.split(), "--tb=line", f"--junitxml={report}"], [folder], _TIMEOUT_S)
            run = read_junit([report.read_bytes()], TreePaths(folder, folder)) if report.is_file() else None
            passed = frozenset(test for test, status in run.tests.items() if status == "passed") if run else frozenset()
            upstream_fails = source_from == self._new and failures.is_file()
            return _TestRun(code, passed, list(json.loads(failures.read_bytes())) if upstream_fails else [], output)


def _copy(files: Mapping[str, Path], folder: Path) -> None:
    for path, file in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / path)
