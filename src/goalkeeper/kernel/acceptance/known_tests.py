"""Judging a run of a check against the tests that it is known to have.

An exit code can be faked from the code under test, so a pass also needs every known test to have run.
"""

from collections import Counter
from collections.abc import Collection

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.metric import Metric
from goalkeeper.kernel.acceptance.report import Report, TestStatus
from goalkeeper.kernel.base import Value
from goalkeeper.kernel.words import listed

WHOLE_CHECK = "the check as a whole"  # stands beside the test ids, so that one set says all that passes
ITS_METRIC = "its metric"


class CheckRun(Value, frozen=True):
    exit_code: int
    report: Report | None = None
    timed_out: bool = False
    rewritten: tuple[str, ...] = ()  # pinned files that were different after the run
    value: float | None = None  # the number that a metric check printed
    in_setup: bool = False  # it got no further
    swallowed: tuple[str, ...] = ()  # runners that passed a test which was planted to fail

    @property
    def tests(self) -> dict[str, TestStatus]:
        return self.report.tests if self.report else {}

    @property
    def entries(self) -> dict[str, TestStatus]:
        return self.report.unloaded | self.report.tests if self.report else {}

    @property
    def names_every_test(self) -> bool:
        report = self.report
        if report is None or "failed" in report.unloaded.values():
            return False
        return report.finished and report.exhaustive

    @property
    def has_failed(self) -> bool:
        return self.exit_code != 0 or self.timed_out or bool(self.having("failed"))

    def having(self, *statuses: TestStatus) -> list[str]:
        return [name for name, status in self.entries.items() if status in statuses]

    def without(self, aside: frozenset[str]) -> "CheckRun":
        """The run as if those tests were not there. If only they failed, the exit code counts as 0."""
        if self.report is None or aside.isdisjoint(self.entries):
            return self
        tests = {name: status for name, status in self.report.tests.items() if name not in aside}
        unloaded = {name: status for name, status in self.report.unloaded.items() if name not in aside}
        failed = self.having("failed")
        exit_code = 0 if failed and aside.issuperset(failed) else self.exit_code
        return replace(self, exit_code=exit_code, report=replace(self.report, tests=tests, unloaded=unloaded))


class KnownTests(Value, frozen=True):
    held: frozenset[str] = frozenset()  # tests that must run
    excused: frozenset[str] = frozenset()  # skips that are not the agent's doing
    complete: bool = False  # `held` is the whole suite, so a test that appears later is the agent's own
    absent: frozenset[str] = frozenset()  # held tests that the latest run left out
    passing: frozenset[str] = frozenset()  # what must go on passing
    lost: frozenset[str] = frozenset()  # the part of `passing` that fails now
    failing: frozenset[str] = frozenset()  # the tests and files that the latest run failed or left out
    flaky: frozenset[str] = frozenset()
    reports: bool = False  # the check has given a report, so it always must
    may_be_empty: bool = False
    rewrites: frozenset[str] = frozenset()  # pinned files that the suite has always written
    swallows: bool = False  # the owner's own suite lets a planted test pass, so that shows nothing
    metric: Metric | None = None
    best: float | None = None  # the value to beat, and not to fall behind
    opaque: bool = False  # only the check as a whole is gained or lost
    amended: frozenset[str] = frozenset()  # tests that count as passing only because the owner will be asked
    drafted: frozenset[str] = frozenset()  # the part of `held` that came with drafts


def at_the_start(run: CheckRun, metric: Metric | None = None) -> KnownTests:
    """What the owner's own tree shows to be normal for a check."""
    normal = KnownTests(
        excused=frozenset(run.having("skipped", "dodged")),
        may_be_empty=run.exit_code == 0 and run.report is not None and not run.having("passed"),
        rewrites=frozenset(run.rewritten),
        swallows=bool(run.swallowed),
        metric=metric,
    )
    return _record(normal, run)


def adjusted(known_tests: KnownTests, aside: frozenset[str], drafted: frozenset[str]) -> KnownTests:
    """The known tests without those that are set aside, and with those of the drafts that have joined the suite."""
    gone = aside | (known_tests.drafted - drafted)
    return replace(
        known_tests,
        held=(known_tests.held - gone) | drafted,
        passing=known_tests.passing - gone,
        lost=known_tests.lost - gone,
        failing=known_tests.failing - gone,
        drafted=drafted,
        may_be_empty=known_tests.may_be_empty or bool(aside),
    )


def as_a_whole(known_tests: KnownTests) -> KnownTests:
    """A hidden check counts as one test, since progress or a regression in a single test would tell of it."""
    whole = frozenset([WHOLE_CHECK])
    return replace(
        known_tests, opaque=True, passing=known_tests.passing & whole, lost=known_tests.lost & whole, best=None
    )


def after_turn(known_tests: KnownTests, run: CheckRun) -> KnownTests:
    """Updates the known tests after an agent's turn. While a test is lost, gains wait until the tree is whole."""
    lost = losses(known_tests, run)
    updated = _record(known_tests, run)
    if lost:
        return replace(updated, passing=known_tests.passing, lost=lost, best=known_tests.best)
    # The best stays where it is until it is beaten, so that small steps add up, in both directions.
    return updated if _improves(known_tests, run) else replace(updated, best=known_tests.best)


def narrowed(known_tests: KnownTests) -> KnownTests:
    """What a run of only the failing tests is held to."""
    return replace(known_tests, held=known_tests.held & known_tests.failing, drafted=frozenset())


def after_narrowed_turn(whole: KnownTests, part: KnownTests, run: CheckRun) -> KnownTests:
    """Updates the `narrowed` part after its run, and keeps all that is known of the tests that were left out."""
    part = after_turn(part, run)
    kept = {"complete": whole.complete, "drafted": whole.drafted}
    return replace(part, held=whole.held | part.held, passing=whole.passing | part.passing, **kept)


def after_owner(known_tests: KnownTests, run: CheckRun) -> KnownTests:
    """Updates the known tests after the owner's edit.

    What newly fails, is skipped or vanishes is the owner's doing. What the agent had lost is still owed.
    """
    removed: frozenset[str] = frozenset()
    if run.names_every_test:
        removed = not_run(known_tests, run).difference(known_tests.absent, known_tests.amended, run.having("dodged"))
    return _still_owing(
        known_tests,
        _record(replace(known_tests, held=known_tests.held - removed, excused=known_tests.excused | removed), run),
    )


def after_rollback(known_tests: KnownTests, run: CheckRun) -> KnownTests:
    """Updates the known tests after a rollback.

    The older tree sets what must go on passing. It is still the agent's work, so it excuses no test.
    """
    return _record(known_tests, run)


def after_repin(known_tests: KnownTests, run: CheckRun) -> KnownTests:
    """Updates the known tests for new pins. Skips that come from the code under test stay suspect."""
    fresh = at_the_start(run, known_tests.metric)
    dodges = frozenset(run.having("dodged")) - known_tests.excused
    renamed = replace(
        fresh,
        excused=fresh.excused - dodges,
        complete=False,
        reports=known_tests.reports,
        swallows=known_tests.swallows,
    )
    owed = frozenset([WHOLE_CHECK] if known_tests.opaque else run.having("failed"))
    return _still_owing(replace(known_tests, lost=known_tests.lost & owed), _record(renamed, run))


def with_flaky(known_tests: KnownTests, first: CheckRun, second: CheckRun) -> tuple[KnownTests, CheckRun]:
    """Reconcile two runs on one tree. What passed in only one is flaky, and the better run stands."""
    by_test = replace(known_tests, opaque=False)
    passes = passing(by_test, first), passing(by_test, second)
    unsteady = passes[0] ^ passes[1]
    if unsteady - {WHOLE_CHECK}:
        unsteady -= {WHOLE_CHECK}  # a flaky test explains it
    better = second if len(passes[1]) >= len(passes[0]) else first
    if _falls_behind(known_tests, second) and not _falls_behind(known_tests, first):
        better = first
    return replace(known_tests, flaky=known_tests.flaky | unsteady), better


def needs_second_run(known_tests: KnownTests, run: CheckRun) -> bool:
    if losses(known_tests, run) - known_tests.lost:
        return True
    return shortfall(known_tests, run) is not None and _fails_only_by_chance(known_tests, run)


def passing(known_tests: KnownTests, run: CheckRun) -> frozenset[str]:
    if _is_rigged(known_tests, run):  # none of its passes can be believed
        return frozenset()
    whole = [WHOLE_CHECK] if shortfall(known_tests, run) is None else []
    return frozenset(whole if known_tests.opaque else run.having("passed") + whole)


def gains(known_tests: KnownTests, run: CheckRun) -> int:
    now, before = passing(known_tests, run) - known_tests.flaky, known_tests.passing - known_tests.flaky
    # Counting keeps cases whose ids change from run to run from looking new every time.
    return sum((_by_function(now - before) - _by_function(before - now)).values()) or int(_improves(known_tests, run))


def losses(known_tests: KnownTests, run: CheckRun) -> frozenset[str]:
    """What passed before and does not now. The agent may rename or remove tests of its own."""
    if _is_rigged(known_tests, run):
        return known_tests.passing
    lost = known_tests.passing & (not_run(known_tests, run) | (set(run.having("failed")) - known_tests.flaky))
    if lost or shortfall(known_tests, run) is None or _fails_only_by_chance(known_tests, run):
        return lost
    return known_tests.passing & {WHOLE_CHECK} or frozenset([ITS_METRIC] if _falls_behind(known_tests, run) else [])


def shortfall(known_tests: KnownTests, run: CheckRun) -> str | None:
    """Why this run is no pass, or None if it is one."""
    if (fault := _fault(known_tests, run)) or known_tests.metric is None:
        return fault
    if run.value is None:
        return "it exited 0, but printed no number for its metric"
    return (
        None
        if known_tests.metric.is_met(run.value)
        else f"its metric is {run.value:.10g}, not {known_tests.metric.aim}"
    )


def measured(known_tests: KnownTests, run: CheckRun) -> float | None:
    """A number counts only from a run that was otherwise sound."""
    return None if _fault(known_tests, run) else run.value


def _improves(known_tests: KnownTests, run: CheckRun) -> bool:
    value = measured(known_tests, run)
    if known_tests.metric is None or value is None or known_tests.opaque:
        return False
    # Past its target the metric earns nothing more, or polishing it would hide a stall in the rest.
    return known_tests.best is None or (
        known_tests.metric.beats(value, known_tests.best) and not known_tests.metric.is_met(known_tests.best)
    )


def _falls_behind(known_tests: KnownTests, run: CheckRun) -> bool:
    if known_tests.metric is None or known_tests.best is None:
        return False
    value = measured(known_tests, run)
    return value is None or (known_tests.metric.beats(known_tests.best, value) and not known_tests.metric.is_met(value))


def _fault(known_tests: KnownTests, run: CheckRun) -> str | None:
    if run.in_setup:
        return "its setup " + ("ran past the time limit" if run.timed_out else f"failed with code {run.exit_code}")
    if run.timed_out:
        return f"it ran past its time limit{_where_it_hung(run.report)}"
    if rewritten := sorted(set(run.rewritten) - known_tests.rewrites):
        return f"it changed pinned files while it ran: {listed(rewritten)}"
    if _is_rigged(known_tests, run):
        return f"a test that was planted to fail passed, so something has silenced {listed(run.swallowed)}"
    return _fault_in_results(known_tests, run)


def _where_it_hung(report: Report | None) -> str:
    if report and report.running:
        return f", in {listed(report.running)}"
    if report and report.finished:
        return ", without exiting after its last test, as in a watch mode"
    return f", after {next(reversed(report.tests))}" if report and report.tests else ""


def _is_rigged(known_tests: KnownTests, run: CheckRun) -> bool:
    return bool(run.swallowed) and not known_tests.swallows


def _fault_in_results(known_tests: KnownTests, run: CheckRun) -> str | None:
    if failed := run.having("failed"):
        return f"{_tests(failed)} failed" if run.tests else f"{listed(failed)} could not be loaded"
    if run.exit_code != 0:
        return f"it exited with code {run.exit_code}"
    if run.report is None:
        return "it exited 0, but its test runner gave no report" if known_tests.reports else None
    if not run.report.finished:
        return "it exited 0 before its test runner had finished"
    if absent := sorted(not_run(known_tests, run) | (set(run.having("dodged")) - known_tests.excused)):
        return f"it exited 0, but {_tests(absent)} did not run: {listed(absent)}"
    if not run.having("passed") and not known_tests.may_be_empty:
        return "it exited 0, but no test ran"
    return None


def _fails_only_by_chance(known_tests: KnownTests, run: CheckRun) -> bool:
    return known_tests.flaky.issuperset(run.having("failed") or [WHOLE_CHECK])


def _record(known_tests: KnownTests, run: CheckRun) -> KnownTests:
    held = known_tests.held
    if not known_tests.complete:
        held |= {name for name, status in run.tests.items() if status != "skipped"} - known_tests.excused
    # An excused test that has since run may not go back to being skipped.
    revived = known_tests.excused.intersection(run.having("passed", "failed"))
    known = replace(
        known_tests,
        held=held | revived,
        excused=known_tests.excused - revived,
        complete=known_tests.complete or run.names_every_test,
        reports=known_tests.reports or run.report is not None,
    )
    absent = not_run(known, run)
    return replace(
        known,
        absent=absent,
        failing=absent.union(run.having("failed")),
        passing=passing(known, run),
        lost=frozenset(),
        best=measured(known, run),
    )


def _still_owing(earlier: KnownTests, updated: KnownTests) -> KnownTests:
    owed = earlier.lost - updated.passing
    best = earlier.best if ITS_METRIC in owed else updated.best
    return replace(updated, passing=updated.passing | (owed - {ITS_METRIC}), lost=owed, best=best)


def not_run(known_tests: KnownTests, run: CheckRun) -> frozenset[str]:
    """Held tests that did not run. A case may change its id, as long as its function has no fewer cases."""
    ran = run.having("passed", "failed")
    missing = known_tests.held.difference(ran)
    short = _by_function(missing) - _by_function(set(ran) - known_tests.held if missing else ())
    return frozenset(name for name in missing if _function(name) in short)


def _by_function(names: Collection[str]) -> Counter[str]:
    return Counter(map(_function, names))


def _function(name: str) -> str:
    return name.partition("[")[0] if name.endswith("]") else name


def _tests(names: Collection[str]) -> str:
    return "1 test" if len(names) == 1 else f"{len(names):,} tests"
