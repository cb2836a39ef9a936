"""Judging a turn that is plainly not the last without the whole of a slow check."""

from collections.abc import Collection

from msgspec.structs import replace

from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.acceptance.checks import Tally, Verdict
from goalkeeper.kernel.acceptance.known_tests import KnownTests
from goalkeeper.kernel.goal import Goal
from goalkeeper.verify.check import Runs, Verifier
from goalkeeper.verify.target import CheckTarget, can_be_narrowed, is_slow

PUT_OFF = "it was not run, because the todo's tests still fail, and it passed when it last ran"


class Shortcut:
    """Stands in for the whole run of a check where it can. One is made for each tree that is judged."""

    def __init__(self, verifier: Verifier, goal: Goal, todo_id: str, runs: Runs) -> None:
        todo = goal.todos[todo_id] if goal.todos[todo_id].checks else goal.root_of(todo_id)
        self._verifier = verifier
        self._goal = goal
        self._runs = runs
        self._own_checks = todo.checks
        self._draft_fails = todo.id in goal.drafts and goal.drafts[todo.id].is_open

    def __call__(self, target: CheckTarget, known: KnownTests, earlier: Collection[Verdict]) -> Verdict | None:
        last = self._goal.work.verdicts[target.check.id]
        known = known_tests.adjusted(known, target.aside, known.drafted)
        # A new draft's tests have yet to be known, and where writing tests is the goal, each new one is progress.
        has_new_tests = target.drafted != known.drafted or target.check.writes_tests
        if has_new_tests or not (is_slow(last) and self._goal.is_current(last.check)):
            return None
        if not last.has_failed:
            return self._put_off(target, last) if self.stands(earlier) else None
        return self._failing_again(target, known, last) if can_be_narrowed(last, known) else None

    def stands(self, verdicts: Collection[Verdict]) -> bool:
        """Whether the todo stays open whatever the rest would show, and no regression has to be looked into."""
        is_open = self._draft_fails or any(each.has_failed and each.check in self._own_checks for each in verdicts)
        return is_open and not any(each.lost for each in verdicts)

    def _failing_again(self, target: CheckTarget, known: KnownTests, last: Verdict) -> Verdict | None:
        verdict, run = self._verifier.judge(
            target._replace(only=known.failing, drafted=frozenset()),
            known_tests.narrowed(known),
            lambda part, run: known_tests.after_narrowed_turn(known, part, run),
            self._runs,
        )
        if verdict.lost or run.timed_out or not run.having("failed"):
            return None
        deferred = len(known.passing - run.entries.keys())
        return replace(
            verdict,
            shortfall=f"{verdict.shortfall}; only what failed last was run, and {deferred:,} that passed were left out",
            tests=replace(verdict.tests, deferred=deferred),
            seconds=last.seconds,
            shortened="narrowed",
        )

    def _put_off(self, target: CheckTarget, last: Verdict) -> Verdict | None:
        checks = [spec.id for spec in self._goal.spec.checks]
        # A later check that is being worked on may need what this one builds.
        is_needed = any(self._goal.work.verdicts[name].has_failed for name in checks[checks.index(last.check) :])
        if is_needed or self._verifier.toolchain_fault(target):
            return None
        return replace(
            self._verifier.bare_verdict(target, self._verifier.known_tests_of(last), PUT_OFF),
            runner=last.runner,
            tests=Tally(deferred=last.tests.passed + last.tests.deferred),
            amended=last.amended,
            exhibit=last.exhibit,
            seconds=last.seconds,
            shortened="put off",
        )
