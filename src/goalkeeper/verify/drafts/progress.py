"""Judging work against a draft that it has yet to pass: first the visible tests, and then those held out."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.acceptance.drafts import RENEWALS, AcceptanceDraft, DraftedRequirement, DraftRun, Request
from goalkeeper.kernel.acceptance.known_tests import KnownTests
from goalkeeper.kernel.acceptance.report import TestStatus
from goalkeeper.kernel.words import listed
from goalkeeper.verify import artifacts, proofs
from goalkeeper.verify.check import Verifier
from goalkeeper.verify.command import Execution
from goalkeeper.verify.drafts.files import DraftFiles, all_pass
from goalkeeper.verify.target import CheckTarget


class _Results(NamedTuple):
    by_name: dict[str, dict[str, TestStatus]]
    unmet: list[str]  # the names whose tests do not all pass
    shortfall: str | None
    execution: Execution

    def having(self, *statuses: TestStatus) -> list[str]:
        return sorted({test for each in self.by_name.values() for test, status in each.items() if status in statuses})


class DraftProgress:
    def __init__(self, verifier: Verifier, target: CheckTarget, known: KnownTests, draft: AcceptanceDraft) -> None:
        """`target` and `known` are those of the draft's check, for the work."""
        self._verifier = verifier
        self._target = target
        self._known = known
        self._draft = draft
        self._files = DraftFiles.of(verifier, draft)

    def visible(self) -> DraftRun:
        """Run the visible tests only. This shows nothing of what is held out, and changes nothing."""
        return self._told(self._try(self._files))

    def after_turn(self, turn: int, before: Verifier) -> AcceptanceDraft:
        """Give the draft as a turn leaves it. `before` runs the base tree.

        Held-out tests are run once, when the visible ones pass, and the executor may see them afterwards.
        """
        draft, results = self._draft, self._try(self._files)
        if results.shortfall is None and self._files.held_out:
            everything = DraftFiles(self._files.all)
            results = self._try(everything)
            draft = self._revealed(everything, results)
        # A draft that passes joins its check, whose verdict then has these files.
        left = results.execution.left if results.shortfall else artifacts.LeftFiles()
        kept = artifacts.keep(left.contents, self._verifier.store, self._verifier.redact)
        run = replace(self._told(results), artifacts=kept, artifacts_dropped=left.dropped)
        draft = replace(draft, run=run, most_passing=max(draft.most_passing, run.passing))
        return draft if results.shortfall else self._passed(draft, results, turn, before)

    def _try(self, files: DraftFiles) -> _Results:
        """Run the draft with the pinned settings and helpers. If that cannot tell how its tests do, use the agent's."""
        named = (name for each in self._draft.requirements for name in (*each.tests, *each.guards, *each.held_out))
        names = [name for name in dict.fromkeys(named) if files.held_out.keys().isdisjoint(files.paths_of(name))]
        as_edited, as_pinned = self._verifier.as_edited(self._target), self._verifier.as_pinned(self._target)
        results = self._run(names, files, as_pinned)
        could_not_load = results.shortfall and not all(results.by_name.values())
        # TAP names no file, so an old test that was changed on purpose fails under the name of a drafted one.
        has_namesake = any(name.partition(" #")[0] in self._known.held for name in results.having("failed"))
        is_unclear = could_not_load or has_namesake
        return self._run(names, files, as_edited) if is_unclear and as_edited != as_pinned else results

    def _run(self, names: Sequence[str], files: DraftFiles, tree: str) -> _Results:
        if not names:
            return _Results({}, [], None, Execution(known_tests.CheckRun(0), ""))
        verifier, known = self._verifier, self._known
        tree = verifier.checkpoints.edit(tree, files.visible)
        pins = verifier.pinning.load(verifier.pinning.pin_files(tree, files.visible)).files
        only = files.selection(names)
        execution = verifier.execute(self._target._replace(joined={**self._target.joined, **pins}), tree, only)
        run, old_tests = execution.run, known.held | known.excused | known.passing | self._target.aside
        by_name = {name: files.results(name, run, old_tests) for name in names}
        if run.report is None:
            fault = known_tests.shortfall(KnownTests(reports=known.reports, rewrites=known.rewrites), run)
            return _Results(by_name, list(names) if fault else [], fault, execution)
        unmet = [name for name, each in by_name.items() if not all_pass(each)]
        # Other tests are the check's own concern, so only how the run went is left to ask about.
        manner = replace(run, exit_code=0, report=replace(run.report, tests={}, unloaded={}))
        fault = known_tests.shortfall(
            KnownTests(may_be_empty=True, rewrites=known.rewrites, swallows=known.swallows), manner
        )
        shortfall = f"these do not pass yet: {listed(unmet, 5)}" if unmet else fault
        return _Results(by_name, unmet or (list(names) if fault else []), shortfall, execution)

    def _told(self, results: _Results) -> DraftRun:
        verifier = self._verifier
        unloaded = [name for name in results.unmet if not results.by_name[name]]
        return DraftRun(
            results.shortfall and verifier.redact(results.shortfall),
            verifier.save_output(results.execution),
            passing=len(results.having("passed")) or int(results.shortfall is None),
            failing=verifier.sample([*results.having("failed", "dodged"), *unloaded]),
        )

    def _revealed(self, everything: DraftFiles, results: _Results) -> AcceptanceDraft:
        """A requirement whose held-out tests fail needs fresh ones, since the agent could now learn these by heart."""

        def judged(requirement: DraftedRequirement) -> DraftedRequirement:
            if self._files.held_out.keys().isdisjoint(requirement.files):
                return requirement
            return replace(requirement, exposed=any(name in results.unmet for name in requirement.held_out))

        draft = self._draft
        requirements = tuple(map(judged, draft.requirements))
        pins, _ = everything.keep(self._verifier, self._target.tree)
        draft = replace(draft, requirements=requirements, pins=pins, hidden=None)
        exposed = tuple(each.id for each in requirements if each.exposed)
        if exposed and results.shortfall and draft.renewals < RENEWALS:
            return replace(draft, requests=(*draft.requests, Request("held_out", exposed)), renewals=draft.renewals + 1)
        return draft

    def _passed(self, draft: AcceptanceDraft, results: _Results, turn: int, before: Verifier) -> AcceptanceDraft:
        """Record that the draft has passed.

        Its tests are a proof only if they fail on the base tree again, each time.
        """

        def tests_of(*names: str) -> list[str]:
            return sorted(
                {test for name in names for test, status in results.by_name[name].items() if status == "passed"}
            )

        verifier = self._verifier
        proof = {
            each.id: tests_of(*each.tests, *each.held_out) for each in draft.requirements if each.tests or each.held_out
        }
        unsteady: set[str] = set()
        if proof and verifier.checkpoints.has(draft.base):  # a team's other workers may lack it
            target = proofs.in_limited_time(self._target._replace(aside=frozenset()), results.execution.seconds)
            tree, names = verifier.checkpoints.edit(draft.base, self._files.all), set().union(*proof.values())
            steady = proofs.steady_failures(before, target, tree, names)
            unsteady = {name for name, tests in proof.items() if (steady.isdisjoint(tests) if names else not steady)}
        test_ids = {each.id: tests_of(*each.tests, *each.held_out, *each.guards) for each in draft.requirements}
        return replace(
            draft,
            requirements=tuple(replace(each, unsteady=each.id in unsteady) for each in draft.requirements),
            passed_in=turn,
            test_ids=verifier.store.put_value(test_ids),
        )
