"""Confirming proofs. A test is a proof if it fails on the starting tree each time, and passes on the work."""

from collections.abc import Callable, Collection

from msgspec.structs import replace

from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.acceptance.checks import Check, Retrial, Verdict
from goalkeeper.kernel.acceptance.events import after_retrial
from goalkeeper.kernel.acceptance.known_tests import CheckRun, KnownTests
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.verify.check import Verifier
from goalkeeper.verify.target import SLOWDOWN, CheckTarget, is_slow

RETRIALS = 5  # a test that fails three times in ten gets through them once in 400 times
SHORTEST_RETRIAL_S = 60  # a test of new code may hang on the old, and that is a failure like any other


def with_retrial(before: Callable[[], Verifier], goal: Goal, spec: CheckSpec, verdict: Verdict, lane: str) -> Verdict:
    """The first time that any of a proof passes, run it again on the tree where it failed, to rule out chance.

    `before` gives the verifier for that tree.
    """
    check = goal.checks[spec.id]
    if not check.proof or check.retried or not (verdict.passed or verdict.proved):
        return verdict
    verifier = before()
    target = verifier.target(goal, spec, check.failed_on or goal.work.start.tree, lane)._replace(joined={})
    start, names = verifier.pinning.as_pinned(target.pins, target.tree), verifier.load_names(check.proof_names)
    steady = steady_failures(verifier, in_limited_time(target, verdict.seconds), start, names)
    retrial = _retrial(verifier, names, steady, hidden=bool(spec.hidden))
    proved = tuple(name for name in verdict.proved if retrial.holds and name not in names - steady)
    return replace(verdict, retrial=retrial, proved=proved)


def offer(verifier: Verifier, before: Verifier, goal: Goal, spec: CheckSpec, *, seeks_proof: bool) -> Check | None:
    """Give the check with the work's own tests pinned, and those that fail on the starting tree as its proof.

    Returns None if the work has done nothing to its tests. `before` runs the starting tree.
    """
    old, verdict = goal.checks[spec.id], goal.work.verdicts[spec.id]
    target = verifier.target(goal, spec, goal.work.checkpoint.tree)
    if spec.hidden or not (verdict.amended or (seeks_proof and not old.proof)):
        return None
    pins = verifier.pinning.pin(goal.spec, spec, verifier.as_edited(target))
    if pins == old.pins and not verdict.amended:
        return None
    known, runs = verifier.known_tests_of(verdict), verifier.runs_behind(goal, goal.work)
    # The known tests start afresh, since they may be the ones that are gone.
    fresh = replace(known, held=frozenset(), passing=frozenset(), amended=frozenset(), drafted=frozenset())
    target = target._replace(pins=pins, check_version=old.version + 1, joined={}, drafted=frozenset())
    baseline, run = verifier.judge(target, fresh, known_tests.after_repin, runs)
    files = verifier.pinning.load(pins).files
    check = replace(
        old,
        pins=pins,
        pinned_files=len(files),
        pinned_sample=verifier.sample(sorted(files)),
        baseline=replace(baseline, gained=0, proved=()),
        version=target.check_version,
    )
    if not (old.proof or seeks_proof):
        return check
    start = verifier.pinning.as_pinned(pins, old.failed_on or goal.work.start.tree)
    target = in_limited_time(target, baseline.seconds)
    names = _failing_before(before, goal, target, start, known, run)
    steady = frozenset() if names is None else steady_failures(before, target, start, names)
    return after_retrial(check, _retrial(verifier, names or frozenset(), steady, hidden=False))


def steady_failures(verifier: Verifier, target: CheckTarget, tree: str, names: Collection[str]) -> frozenset[str]:
    """Give the tests that never pass on the tree. With no names, it is the check as a whole that has to fail."""
    steady = frozenset(names) or frozenset([known_tests.WHOLE_CHECK])
    for _ in range(RETRIALS):
        run = verifier.execute(target, tree, only=sorted(steady) if names else ()).run.without(target.aside)
        steady = frozenset(name for name in steady if _fails(name, run, target))
        if not steady or run.timed_out:
            break
    return steady


def in_limited_time(target: CheckTarget, seconds: float) -> CheckTarget:
    """Shorten the check's time limit. `seconds` is how long it takes where it passes."""
    limit_s = min(target.check.timeout_s or float("inf"), max(SLOWDOWN * seconds, SHORTEST_RETRIAL_S))
    return target._replace(check=replace(target.check, timeout_s=limit_s))


def _fails(name: str, run: CheckRun, target: CheckTarget) -> bool:
    if name == known_tests.WHOLE_CHECK:
        return known_tests.shortfall(known_tests.at_the_start(run, target.check.metric), run) is not None
    status = run.entries.get(name)
    return status == "failed" or (status is None and run.exit_code != 0 and not run.names_every_test)


def _failing_before(
    verifier: Verifier, goal: Goal, target: CheckTarget, start: str, known: KnownTests, now: CheckRun
) -> frozenset[str] | None:
    """Give the tests that pass now and not on the starting tree, or None if there are none.

    The set is empty for a check that has no report and failed as a whole.
    """
    old = goal.checks[target.check.id]
    guards = verifier.known_tests_of(old.baseline).passing - verifier.load_names(old.proof_names)
    altered = verifier.pinning.alterations(old.pins, target.tree)
    edited = [each.test for each in altered if each.test]

    def is_new_or_edited(name: str) -> bool:
        return name not in guards or any(test.is_reported_as(name) for test in edited)

    # The other tests passed on that tree, and will again unless something that they share has changed.
    is_narrowed = is_slow(goal.work.verdicts[target.check.id]) and len(edited) == len(altered)
    only = list(filter(is_new_or_edited, now.having("passed"))) if is_narrowed else []
    before = verifier.execute(target, start, only).run.without(target.aside)
    if now.report is None:
        return frozenset() if _fails(known_tests.WHOLE_CHECK, before, target) and now.exit_code == 0 else None

    def is_about_the_work(name: str) -> bool:
        """Where a whole file cannot be loaded, its old and unchanged tests show nothing."""
        return name in before.tests or is_new_or_edited(name)

    failing = (name for name in now.having("passed") if name not in known.flaky and _fails(name, before, target))
    return frozenset(filter(is_about_the_work, failing)) or None


def _retrial(verifier: Verifier, names: frozenset[str], steady: frozenset[str], *, hidden: bool) -> Retrial:
    tests = sorted(steady - {known_tests.WHOLE_CHECK})
    flaky = () if hidden else verifier.sample(sorted(names - steady))
    return Retrial(bool(steady), verifier.save_names(tests), verifier.sample(tests), len(tests), flaky)
