"""A task made of a commit: its message is the sentence, its parent is the start, and its tests are the truth."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from goalkeeper.experiment import fresh_home
from goalkeeper.experiment.plan import Commit, History
from goalkeeper.experiment.tasks.base import Lab, Score, UnfitTask
from goalkeeper.experiment.tasks.source_repository import Files, dependencies, lay_out, repository_around
from goalkeeper.kernel.acceptance.known_tests import WHOLE_CHECK, CheckRun
from goalkeeper.runner.drift.footprint import is_upkeep
from goalkeeper.sandbox.credentials import without_credentials
from goalkeeper.sandbox.process import bash
from goalkeeper.verify.command import Execution
from goalkeeper.verify.pins.globs import select
from goalkeeper.verify.pins.layout import patterns_for_tests
from goalkeeper.verify.reports.collector import Collector
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git.objects import Objects
from goalkeeper.workspace.redirect import led_into

_LONGEST_MESSAGE_BYTES = 20_000


class Change(NamedTuple):
    message: str
    parent: str
    test_patterns: tuple[str, ...]
    reference: frozenset[str]  # the files that it changes, less the tests


def change_of(objects: Objects, commit: Commit) -> Change:
    """Read a commit, or say why it cannot be a task. No test is run."""
    shown = objects.git.run("log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%P%n%B", commit.sha, "--")
    first, _, message = shown.decode(errors="replace").partition("\n")
    if len(parents := first.split()) != 1:
        raise UnfitTask(commit.name, "it is a merge" if parents else "it has no parent")
    if not message.strip() or len(shown) > _LONGEST_MESSAGE_BYTES:
        raise UnfitTask(commit.name, "its message is empty or too long")
    changed = objects.changes(parents[0], commit.sha)
    patterns = ("conftest.py", *patterns_for_tests({*objects.files(commit.sha), *changed}))
    tests = select(patterns, changed)
    if not any(changed[path].new for path in tests):
        raise UnfitTask(commit.name, "it adds or changes no test")
    if all(map(is_upkeep, others := changed.keys() - tests)):
        raise UnfitTask(commit.name, "it changes no source")
    return Change(message.strip(), parents[0], patterns, frozenset(others))


class TestBench:
    """Runs commands on copies of the repository's trees, behind the wall."""

    def __init__(self, history: History, lab: Lab) -> None:
        self.repository = repository_around(Path(history.path))
        self._history, self._lab = history, lab

    def variables(self, folder: Path) -> dict[str, str]:
        """Give the owner's variables that lead into the checkout, such as an active `.venv`, as they lead to a copy."""
        owners = without_credentials(fresh_home.passed_on(self._lab.env))
        moved = led_into(owners, self.repository.root, folder)
        return {name: value for name, value in moved.items() if value != owners[name]}

    def set_up(self, folder: Path, *layers: Files) -> Execution | None:
        """Lay out the files and run the plan's `setup`. Returns its failure, or None if it went well."""
        lay_out(self.repository, folder, *layers)
        if not (setup := self._history.setup):
            return None
        code, output = self._lab.run(bash(setup), [folder], self._history.timeout_s, self._env(folder), network=True)
        return Execution(CheckRun(code, in_setup=True), output) if code else None

    def run(self, command: str, folder: Path) -> Execution:
        env = self._env(folder)
        # Otherwise one file that cannot be imported keeps every other test from running.
        env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} --continue-on-collection-errors"
        with self._lab.scratch() as scratch, closing(Collector(command, folder, scratch, env, canary=False)) as tests:
            argv, timeout_s = bash(tests.command), self._history.timeout_s
            code, output = self._lab.run(argv, [folder, scratch], timeout_s, tests.env, network=True, feed=tests.feed)
            return Execution(CheckRun(code, tests.finish()), output)

    def test(self, *layers: Files) -> Execution:
        with self._lab.scratch() as folder:
            return self.set_up(folder, *layers) or self.run(self._history.check or "", folder)

    def _env(self, folder: Path) -> dict[str, str]:
        return without_credentials(fresh_home.passed_on(self._lab.env)) | self.variables(folder)


class CommitTask:
    protect: tuple[str, ...] | None = None
    check_is_proof = False

    def __init__(self, commit: Commit, history: History, lab: Lab) -> None:
        self._commit, self._lab, self._bench = commit, lab, TestBench(history, lab)
        self._objects = self._bench.repository.objects
        self._change = change_of(self._objects, commit)
        self.check = history.check
        self.objective = f"{self._change.message}\n\nThe project's tests run with `{self.check}`."
        self.variables: Mapping[str, str] = self._bench.variables(lab.workspace)
        self.reference: frozenset[str] | None = self._change.reference
        self._require_no_installed_copy()
        self._expected, self._to_gain = self._try_out()
        self.evidence = f"{len(self._to_gain)} of {len(self._expected)} tests fail on the parent and pass on the commit"

    def set_up(self, workspace: Path) -> None:
        if failure := self._bench.set_up(workspace, self._files_of(self._change.parent)):
            raise UnfitTask(self._commit.name, "the plan's setup fails", failure.output)

    def grade(self, workspace: Path) -> Score:
        """Give the tests that were gained, less those that were broken, as a share of what the commit gains."""
        with self._scanned(workspace) as files:
            run, output, *_ = self._with_its_tests(files)
        return Score(max(1 - len(self._expected - _passed(run)) / len(self._to_gain), 0), output)

    def _try_out(self) -> tuple[set[str], set[str]]:
        """Give the tests that a solution must pass, and those of them that the parent fails."""
        name, solved, parent = self._commit.name, self._files_of(self._commit.sha), self._files_of(self._change.parent)
        after = self._bench.test(solved)
        if after.run.in_setup:
            raise UnfitTask(name, "the plan's setup fails", after.output)
        # A test that was red already says nothing of this commit. It may need a service, or older dependencies.
        failed = set(after.run.having("failed"))
        if after.run.has_failed and not (failed and failed <= set(self._bench.test(parent).run.having("failed"))):
            raise UnfitTask(name, "its tests do not pass on the commit", after.output)
        if not _passed(after.run):
            raise UnfitTask(name, "no test passes on the commit", after.output)
        before = self._with_its_tests(parent)
        if before.run.in_setup:
            raise UnfitTask(name, "the plan's setup fails", before.output)
        if not before.run.has_failed or _passed(after.run) <= _passed(before.run):
            raise UnfitTask(name, "its tests pass on the parent too")
        # A test whose name or result changes from run to run would fail an honest solution.
        expected = _passed(after.run) & _passed(self._bench.test(solved).run)
        if not (to_gain := expected - _passed(before.run)):
            raise UnfitTask(name, "its tests pass only by chance")
        return expected, to_gain

    def _require_no_installed_copy(self) -> None:
        repository = self._bench.repository
        environments = dependencies(repository, self._objects.files(self._change.parent))
        modules = [path.rpartition("src/")[2] for path in self._change.reference if path.endswith(".py")]
        for packages in (
            each for path in environments for each in (repository.root / path).glob("lib/*/site-packages")
        ):
            if any((packages / module).exists() for module in modules):
                why = "the project is installed in its own environment, which would show the answer"
                raise UnfitTask(self._commit.name, why, f"{packages} has a copy. Install it with `pip install -e`.")

    def _with_its_tests(self, source: Files) -> Execution:
        """Run the commit's tests on that source. No other test file is taken, so none can stand in their way."""
        (objects, files), (_, its_own) = source, self._files_of(self._commit.sha)
        tests = select(self._change.test_patterns, {*files, *its_own})
        return self._bench.test(
            (self._objects, {path: entry for path, entry in its_own.items() if path in tests}),
            (objects, {path: entry for path, entry in files.items() if path not in tests}),
        )

    def _files_of(self, commit: str) -> Files:
        return self._objects, self._objects.files(commit)

    @contextmanager
    def _scanned(self, workspace: Path) -> Iterator[Files]:
        with self._lab.scratch() as kept:
            checkpoints = Checkpoints(workspace, kept)
            yield checkpoints.objects, checkpoints.objects.files(checkpoints.scan().tree)


def _passed(run: CheckRun) -> set[str]:
    """A command that names no test counts as one, by its exit code."""
    return set(run.having("passed")) if run.entries or run.has_failed else {WHOLE_CHECK}
