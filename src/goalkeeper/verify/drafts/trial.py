"""Trying a draft on its todo's base tree: its tests fail there twice, hang or cannot load, and its guards pass."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.drafts import DraftedRequirement
from goalkeeper.kernel.acceptance.known_tests import CheckRun
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.words import listed
from goalkeeper.sandbox.capture import clip
from goalkeeper.verify.check import Verifier
from goalkeeper.verify.command import Execution
from goalkeeper.verify.drafts.answer import UnfitDraft
from goalkeeper.verify.drafts.files import DraftFiles, all_pass
from goalkeeper.verify.hidden import HiddenFiles
from goalkeeper.verify.target import CheckTarget
from goalkeeper.workspace.checkpoints import File

OUTPUT_BYTES = 3_000
_CANNOT_EXECUTE = (126, 127)


class DraftTrial:
    def __init__(self, verifier: Verifier, target: CheckTarget, files: DraftFiles, old_tests: Collection[str]) -> None:
        """`target` is for the base tree. `old_tests` are those that the project had before the draft."""
        self._verifier = verifier
        self._target = target
        self._files = files
        self._old_tests = old_tests
        self._project = verifier.checkpoints.files(target.tree)

    def of(self, requirements: Sequence[DraftedRequirement], hidden: BlobId | None) -> list[DraftedRequirement]:
        """Give the requirements, each with those of its tests that pass already. Raises UnfitDraft."""
        tests = [name for each in requirements for name in (*each.tests, *each.held_out)]
        guards = [name for each in requirements for name in each.guards]
        self._require_known([*tests, *guards])
        if guards:
            apart = set(self._files.paths_of(*tests)) - set(self._files.paths_of(*guards))
            self._require_passing(
                guards, self._run(guards, {p: f for p, f in self._files.visible.items() if p not in apart})
            )
        if not tests:
            return list(requirements)
        unseen = HiddenFiles(self._verifier.store, hidden) if hidden else None
        first = self._run(tests, self._files.visible, unseen)
        runs = [first, first if first.run.timed_out else self._run(tests, self._files.visible, unseen)]
        tried = []
        for each in requirements:
            passing = [*self._require_a_failure(each.tests, runs), *self._require_a_failure(each.held_out, runs)]
            tried.append(replace(each, passed_before=self._verifier.sample(passing)))
        return tried

    def _require_known(self, names: list[str]) -> None:
        for name in (name for name in names if not self._files.paths_of(name)):
            if not any(test == name or test.startswith((f"{name}::", f"{name}[")) for test in self._old_tests):
                why = (
                    "Changes to a file that was there are dropped, so put new tests in a new file."
                    if name.partition("::")[0] in self._project
                    else "Only new files that are named and placed as this project's tests are kept."
                )
                raise UnfitDraft(f"It names {name[:200]!r}, which is no test of the draft or of the project. {why}")

    def _run(self, names: list[str], files: Mapping[str, File], unseen: HiddenFiles | None = None) -> Execution:
        tree = self._verifier.checkpoints.edit(self._target.tree, files)
        execution = self._verifier.execute(self._target, tree, self._files.selection(names), unseen)
        if execution.run.exit_code in _CANNOT_EXECUTE and execution.run.report is None:
            raise _unfit(f"`{self._target.check.run}` cannot run here.", execution)
        return execution

    def _require_passing(self, guards: list[str], execution: Execution) -> None:
        run = execution.run
        if run.timed_out:
            raise _unfit("Its guards ran past the time limit, and a guard must pass.", execution)
        for name in guards:
            if not (all_pass(self._files.results(name, run, self._old_tests)) if run.report else run.exit_code == 0):
                raise _unfit(f"The guard {name} does not pass on the code as it is, and a guard must.", execution)

    def _require_a_failure(self, names: Sequence[str], executions: list[Execution]) -> list[str]:
        """Require that one of these tests or files fails, and return the tests among them that pass."""
        failing = [name for name in names if self._fails(name, executions)]
        results = (self._files.results(name, executions[0].run, self._old_tests) for name in names)
        passing = [test for each in results for test, status in each.items() if status == "passed"]
        if names and not failing:
            which = f" ({listed(passing)})" if set(passing) - set(names) else ""
            raise UnfitDraft(
                f"{listed(names)}{which} does not fail on the code as it is, so it shows nothing."
                " If it pins today's behaviour, it is a guard."
            )
        return passing

    def _fails(self, name: str, executions: list[Execution]) -> bool:
        if executions[0].run.timed_out:  # as the test of a bug that loops for ever does
            return True
        first, second = (self._files.results(name, each.run, self._old_tests) for each in executions)
        if any(status == "failed" == second.get(test) for test, status in first.items()):
            return True
        if not (first or second) and all(self._cannot_load(name, each.run) for each in executions):
            return True
        if "failed" in (*first.values(), *second.values()):
            problem = f"{name} failed in only one of two runs. A test must give the same result each time."
            raise _unfit(problem, executions[0])
        if first or executions[0].run.report is None:
            return False
        raise _unfit(
            f"`{self._target.check.run}` does not run {name}. Name and place it so that it does.", executions[0]
        )

    def _cannot_load(self, name: str, run: CheckRun) -> bool:
        if run.report is None or not (run.report.finished and run.report.exhaustive):
            return run.exit_code != 0
        # A runner names the file that it could not load, or else a whole package.
        unloaded = {each for each, status in run.report.unloaded.items() if status == "failed"}
        packages = unloaded - self._files.all.keys() - self._project.keys() - self._target.aside
        return bool(packages) or not unloaded.isdisjoint([name, *self._files.paths_of(name)])


def _unfit(problem: str, execution: Execution) -> UnfitDraft:
    return UnfitDraft(f"{problem}\nThe run printed:\n{clip(execution.output.strip(), OUTPUT_BYTES)}")
