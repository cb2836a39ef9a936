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


class Run(Value, frozen=True):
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

    def without(self, aside: frozenset[str]) -> "Run":
        """The run as if those tests were not there. If only they failed, the exit code counts as 0."""
        if self.report is None or aside.isdisjoint(self.entries):
            return self
        tests = {name: status for name, status in self.report.tests.items() if name not in aside}
        unloaded = {name: status for name, status in self.report.unloaded.items() if name not in aside}
        failed = self.having("failed")
        exit_code = 0 if failed and aside.issuperset(failed) else self.exit_code
        return replace(self, exit_code=exit_code, report=replace(self.report, tests=tests, unloaded=unloaded))


class Roster(Value, frozen=True):
    held: frozenset[str] = frozenset()  # tests that must run
    excused: frozenset[str] = frozenset()  # skips that are not the agent's doing
    complete: bool = False  # `held` is the whole suite, so a test that appears later is the agent's own
    absent: frozenset[str] = frozenset()  # held tests that the latest run left out
    passing: frozenset[str] = frozenset()  # what must go on passing
    lost: frozenset[str] = frozenset()  # the part of `passing` that fails now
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


def first_roster(run: Run, metric: Metric | None = None) -> Roster:
    """What the owner's own tree shows to be normal for a check."""
    normal = Roster(
        excused=frozenset(run.having("skipped", "dodged")),
        may_be_empty=run.exit_code == 0 and run.report is not None and not run.having("passed"),
        rewrites=frozenset(run.rewritten),
        swallows=bool(run.swallowed),
        metric=metric,
    )
    return _record(normal, run)


def adjusted(roster: Roster, aside: frozenset[str], drafted: frozenset[str]) -> Roster:
    """The known tests without those that are set aside, and with those of the drafts that have joined the suite."""
    gone = aside | (roster.drafted - drafted)
    return replace(
        roster,
        held=(roster.held - gone) | drafted,
        passing=roster.passing - gone,
        lost=roster.lost - gone,
        drafted=drafted,
        may_be_empty=roster.may_be_empty or bool(aside),
    )


def as_a_whole(roster: Roster) -> Roster:
    """A hidden check counts as one test, since progress or a regression in a single test would tell of it."""
    whole = frozenset([WHOLE_CHECK])
    return replace(roster, opaque=True, passing=roster.passing & whole, lost=roster.lost & whole, best=None)


def after_turn(roster: Roster, run: Run) -> Roster:
    """Updates the known tests after an agent's turn. While a test is lost, gains wait until the tree is whole."""
    lost = losses(roster, run)
    updated = _record(roster, run)
    if lost:
        return replace(updated, passing=roster.passing, lost=lost, best=roster.best)
    # The best stays where it is until it is beaten, so that small steps add up, in both directions.
    return updated if _improves(roster, run) else replace(updated, best=roster.best)


def after_owner(roster: Roster, run: Run) -> Roster:
    """Updates the known tests after the owner's edit.

    What newly fails, is skipped or vanishes is the owner's doing. What the agent had lost is still owed.
    """
    removed: frozenset[str] = frozenset()
    if run.names_every_test:
        removed = not_run(roster, run).difference(roster.absent, roster.amended, run.having("dodged"))
    return _still_owing(
        roster, _record(replace(roster, held=roster.held - removed, excused=roster.excused | removed), run)
    )


def after_rollback(roster: Roster, run: Run) -> Roster:
    """Updates the known tests after a rollback.

    The older tree sets what must go on passing. It is still the agent's work, so it excuses no test.
    """
    return _record(roster, run)


def after_repin(roster: Roster, run: Run) -> Roster:
    """Updates the known tests for new pins. Skips that come from the code under test stay suspect."""
    fresh = first_roster(run, roster.metric)
    dodges = frozenset(run.having("dodged")) - roster.excused
    renamed = replace(
        fresh, excused=fresh.excused - dodges, complete=False, reports=roster.reports, swallows=roster.swallows
    )
    owed = frozenset([WHOLE_CHECK] if roster.opaque else run.having("failed"))
    return _still_owing(replace(roster, lost=roster.lost & owed), _record(renamed, run))


def with_flaky(roster: Roster, first: Run, second: Run) -> tuple[Roster, Run]:
    """Reconcile two runs on one tree. What passed in only one is flaky, and the better run stands."""
    by_test = replace(roster, opaque=False)
    passes = passing(by_test, first), passing(by_test, second)
    unsteady = passes[0] ^ passes[1]
    if unsteady - {WHOLE_CHECK}:
        unsteady -= {WHOLE_CHECK}  # a flaky test explains it
    better = second if len(passes[1]) >= len(passes[0]) else first
    if _falls_behind(roster, second) and not _falls_behind(roster, first):
        better = first
    return replace(roster, flaky=roster.flaky | unsteady), better


def needs_second_run(roster: Roster, run: Run) -> bool:
    if losses(roster, run) - roster.lost:
        return True
    return shortfall(roster, run) is not None and _fails_only_by_chance(roster, run)


def passing(roster: Roster, run: Run) -> frozenset[str]:
    if _is_rigged(roster, run):  # none of its passes can be believed
        return frozenset()
    whole = [WHOLE_CHECK] if shortfall(roster, run) is None else []
    return frozenset(whole if roster.opaque else run.having("passed") + whole)


def gains(roster: Roster, run: Run) -> int:
    now, before = passing(roster, run) - roster.flaky, roster.passing - roster.flaky
    # Counting keeps cases whose ids change from run to run from looking new every time.
    return sum((_by_function(now - before) - _by_function(before - now)).values()) or int(_improves(roster, run))


def losses(roster: Roster, run: Run) -> frozenset[str]:
    """What passed before and does not now. The agent may rename or remove tests of its own."""
    if _is_rigged(roster, run):
        return roster.passing
    lost = roster.passing & (not_run(roster, run) | (set(run.having("failed")) - roster.flaky))
    if lost or shortfall(roster, run) is None or _fails_only_by_chance(roster, run):
        return lost
    return roster.passing & {WHOLE_CHECK} or frozenset([ITS_METRIC] if _falls_behind(roster, run) else [])


def shortfall(roster: Roster, run: Run) -> str | None:
    """Why this run is no pass, or None if it is one."""
    if (fault := _fault(roster, run)) or roster.metric is None:
        return fault
    if run.value is None:
        return "it exited 0, but printed no number for its metric"
    return None if roster.metric.is_met(run.value) else f"its metric is {run.value:.10g}, not {roster.metric.aim}"


def measured(roster: Roster, run: Run) -> float | None:
    """A number counts only from a run that was otherwise sound."""
    return None if _fault(roster, run) else run.value


def _improves(roster: Roster, run: Run) -> bool:
    value = measured(roster, run)
    if roster.metric is None or value is None or roster.opaque:
        return False
    # Past its target the metric earns nothing more, or polishing it would hide a stall in the rest.
    return roster.best is None or (roster.metric.beats(value, roster.best) and not roster.metric.is_met(roster.best))


def _falls_behind(roster: Roster, run: Run) -> bool:
    if roster.metric is None or roster.best is None:
        return False
    value = measured(roster, run)
    return value is None or (roster.metric.beats(roster.best, value) and not roster.metric.is_met(value))


def _fault(roster: Roster, run: Run) -> str | None:
    if run.in_setup:
        return "its setup " + ("ran past the time limit" if run.timed_out else f"failed with code {run.exit_code}")
    if run.timed_out:
        return f"it ran past its time limit{_where_it_hung(run.report)}"
    if rewritten := sorted(set(run.rewritten) - roster.rewrites):
        return f"it changed pinned files while it ran: {listed(rewritten)}"
    if _is_rigged(roster, run):
        return f"a test that was planted to fail passed, so something has silenced {listed(run.swallowed)}"
    return _fault_in_results(roster, run)


def _where_it_hung(report: Report | None) -> str:
    if report and report.running:
        return f", in {listed(report.running)}"
    if report and report.finished:
        return ", without exiting after its last test, as in a watch mode"
    return f", after {next(reversed(report.tests))}" if report and report.tests else ""


def _is_rigged(roster: Roster, run: Run) -> bool:
    return bool(run.swallowed) and not roster.swallows


def _fault_in_results(roster: Roster, run: Run) -> str | None:
    if failed := run.having("failed"):
        return f"{_tests(failed)} failed" if run.tests else f"{listed(failed)} could not be loaded"
    if run.exit_code != 0:
        return f"it exited with code {run.exit_code}"
    if run.report is None:
        return "it exited 0, but its test runner gave no report" if roster.reports else None
    if not run.report.finished:
        return "it exited 0 before its test runner had finished"
    if absent := sorted(not_run(roster, run) | (set(run.having("dodged")) - roster.excused)):
        return f"it exited 0, but {_tests(absent)} did not run: {listed(absent)}"
    if not run.having("passed") and not roster.may_be_empty:
        return "it exited 0, but no test ran"
    return None


def _fails_only_by_chance(roster: Roster, run: Run) -> bool:
    return roster.flaky.issuperset(run.having("failed") or [WHOLE_CHECK])


def _record(roster: Roster, run: Run) -> Roster:
    held = roster.held
    if not roster.complete:
        held |= {name for name, status in run.tests.items() if status != "skipped"} - roster.excused
    # An excused test that has since run may not go back to being skipped.
    revived = roster.excused.intersection(run.having("passed", "failed"))
    known = replace(
        roster,
        held=held | revived,
        excused=roster.excused - revived,
        complete=roster.complete or run.names_every_test,
        reports=roster.reports or run.report is not None,
    )
    return replace(
        known, absent=not_run(known, run), passing=passing(known, run), lost=frozenset(), best=measured(known, run)
    )


def _still_owing(earlier: Roster, updated: Roster) -> Roster:
    owed = earlier.lost - updated.passing
    best = earlier.best if ITS_METRIC in owed else updated.best
    return replace(updated, passing=updated.passing | (owed - {ITS_METRIC}), lost=owed, best=best)


def not_run(roster: Roster, run: Run) -> frozenset[str]:
    """Held tests that did not run. A case may change its id, as long as its function has no fewer cases."""
    ran = run.having("passed", "failed")
    missing = roster.held.difference(ran)
    short = _by_function(missing) - _by_function(set(ran) - roster.held if missing else ())
    return frozenset(name for name in missing if _function(name) in short)


def _by_function(names: Collection[str]) -> Counter[str]:
    return Counter(map(_function, names))


def _function(name: str) -> str:
    return name.partition("[")[0] if name.endswith("]") else name


def _tests(names: Collection[str]) -> str:
    return "1 test" if len(names) == 1 else f"{len(names):,} tests"
