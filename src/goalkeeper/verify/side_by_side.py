"""Making slow runs at the same time, where they cannot reach each other and are all expected to pass.

Each has its own snapshot and its own ports, and may only read what they share. So a check that builds something for
the next one fails here. Unless all pass, every result is thrown away, and they run one after another as usual.
"""

import os
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from goalkeeper.kernel.acceptance.known_tests import CheckRun
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.workspace.state import LaneState
from goalkeeper.verify.target import CheckTarget, can_be_narrowed, is_slow

if TYPE_CHECKING:
    from goalkeeper.verify.check import Runs, Verifier


class SideBySide:
    def __init__(self, verifier: "Verifier") -> None:
        self._verifier = verifier
        self._has_failed = False  # a suite that has to write to a shared folder would fail each time

    def run_ahead(self, goal: Goal, against: LaneState, targets: Sequence[CheckTarget], runs: "Runs") -> None:
        """Add to `runs` those of the first target and of the next ones, as far as they can go together."""
        verifier, first = self._verifier, targets[0]

        def may_join(target: CheckTarget) -> bool:
            spec, last = target.check, against.verdicts[target.check.id]
            # An address that was opened for the checks may be a database that they share.
            is_apart = not (spec.network and (goal.spec.host.network or goal.spec.host.reached))
            is_plain = is_slow(last) and not (spec.setup or spec.hidden or spec.metric or self._has_failed)
            is_likely = target is first or not last.has_failed
            return is_plain and is_apart and is_likely and self._is_as_pinned(target)

        due = (each for target in takewhile(may_join, targets) for each in self._due(target, runs))
        batch = list(islice(due, os.cpu_count()))
        if len(batch) < 2 or batch[0][0] is not first or self._still_fails(first, against, runs):
            return

        def passes(number: int, run: CheckRun) -> bool:
            target = batch[number][0]
            held = verifier.known_tests_of(against.verdicts[target.check.id]).held
            return not run.without(target.aside).has_failed and held.isdisjoint(run.having("skipped", "dodged"))

        done = verifier.commands.side_by_side(verifier.snapshot, [verifier.request(*each) for each in batch], passes)
        runs.update(((target.check.id, tree), each) for (target, tree), each in zip(batch, done, strict=False))
        self._has_failed = not done

    def _is_as_pinned(self, target: CheckTarget) -> bool:
        """A test that was changed on purpose usually fails as pinned."""
        verifier = self._verifier
        altered = verifier.pinning.alterations(verifier.pins_of(target), verifier.as_edited(target))
        return not (altered or verifier.toolchain_fault(target))

    def _due(self, target: CheckTarget, runs: "Runs") -> Iterator[tuple[CheckTarget, str]]:
        trees = dict.fromkeys([self._verifier.as_pinned(target), self._verifier.as_edited(target)])
        return ((target, tree) for tree in trees if (target.check.id, tree) not in runs)

    def _still_fails(self, target: CheckTarget, against: LaneState, runs: "Runs") -> bool:
        verifier, last = self._verifier, against.verdicts[target.check.id]
        known = verifier.known_tests_of(last)
        if last.has_failed and can_be_narrowed(last, known):
            return verifier.run(target._replace(only=known.failing), verifier.as_pinned(target), runs).run.has_failed
        return last.has_failed
