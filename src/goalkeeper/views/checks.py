"""A check and its latest verdict."""

from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.checks import Artifact, Check, Verdict
from goalkeeper.kernel.base import BlobId, WallLevel
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.views.base import View


class CheckView(View, frozen=True):
    id: str
    run: str
    role: Literal["proof", "guard", "self-checked"]
    state: Literal["pass", "fail", "stale"]
    reason: str | None
    judged_by: str  # a test runner, or "exit code"
    wall: WallLevel
    passed: int
    failed: int
    skipped: int
    failing: tuple[str, ...]
    flaky: tuple[str, ...]
    proof_tests: tuple[str, ...]  # the first of the `proof_size` that failed at the start
    proof_size: int
    pinned_files: int
    author: str
    adopted_by: str | None
    hidden: bool
    value: float | None  # of its metric
    aim: str | None
    artifacts: tuple[Artifact, ...] = ()
    artifacts_dropped: int = 0
    shortened: bool = False  # some or all of its tests were left out, and `reason` says so


class Verification(View, frozen=True):
    goal: str
    passed: bool
    checks: list[CheckView]
    outputs: dict[str, str]  # of the checks that fail


def verification_of(goal: Goal, read: Callable[[BlobId], str]) -> Verification:
    outputs = {name: read(verdict.output) for name, verdict in goal.work.verdicts.items() if not goal.passes(name)}
    return Verification(goal.id, not outputs, check_views(goal), outputs)


def check_views(goal: Goal, *, workspace_changed: bool = False) -> list[CheckView]:
    """The owner's checks, then those that an agent has proposed."""
    tree, views = goal.work.checkpoint.tree, []
    for spec in goal.spec.checks:
        current = goal.is_current(spec.id) and not workspace_changed
        views.append(_view(spec, goal.checks[spec.id], goal.work.verdicts[spec.id], current=current))
    for own in goal.evidence.self_checks.values():
        check = Check(own.pins, 0, own.verdict, proof=False, author=own.author)
        view = _view(own.spec, check, own.verdict, current=own.verdict.tree == tree and not workspace_changed)
        views.append(replace(view, role="self-checked"))
    return views


def _view(spec: CheckSpec, check: Check, verdict: Verdict, *, current: bool) -> CheckView:
    return CheckView(
        id=spec.id,
        run="(hidden)" if spec.hidden else spec.run,
        role="proof" if check.proof else "guard",
        state=("pass" if verdict.passed else "fail") if current and verdict.shortened != "put off" else "stale",
        reason=verdict.shortfall if current else "the files have changed since it ran",
        judged_by="hidden files" if spec.hidden else verdict.runner or ("its metric" if spec.metric else "exit code"),
        wall=verdict.wall,
        passed=verdict.tests.passed,
        failed=verdict.tests.failed,
        skipped=verdict.tests.skipped,
        failing=verdict.failing,
        flaky=verdict.flaky,
        proof_tests=check.proof_tests,
        proof_size=check.proof_size,
        pinned_files=check.pinned_files,
        author=check.author,
        adopted_by=check.adopted_by,
        hidden=bool(spec.hidden),
        value=verdict.value,
        aim=spec.metric.aim if spec.metric else None,
        artifacts=verdict.artifacts,
        artifacts_dropped=verdict.artifacts_dropped,
        shortened=bool(verdict.shortened),
    )


def tests_passing(passed: int, failed: int, skipped: int) -> str:
    return f"{passed:,} of {passed + failed:,} tests pass" + (f", {skipped:,} skipped" if skipped else "")


def told(verdict: Verdict) -> str:
    """A verdict in one line."""
    tests = verdict.tests
    tally = tests_passing(tests.passed, tests.failed, tests.skipped) if tests.passed or tests.failed else None
    if verdict.passed:
        how = tally if verdict.value is None else f"its metric is {verdict.value:.10g}"
        return f"{verdict.check}: pass, {how}" if how else f"{verdict.check}: pass"
    if not verdict.has_failed:
        return f"{verdict.check}: not run, because the todo's tests still fail"
    says_it_all = tally and tests.failed and (verdict.shortfall or "").endswith(" failed")
    return f"{verdict.check}: FAIL, {tally if says_it_all else verdict.shortfall}"
