"""Changed tests: what a check's run as pinned and its run as edited say together, test by test.

A pinned test that fails, while its edited form passes or is gone, was changed on purpose. It counts as passing, and
the owner is asked. So a verdict can pass without an amendment only if the run as pinned does.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.known_tests import WHOLE_CHECK, CheckRun, KnownTests, not_run, shortfall
from goalkeeper.kernel.acceptance.report import Report, TestStatus
from goalkeeper.kernel.base import Value

# Riskiest first. `behaviour` is for tests that read as before, and pass only with other files changed or added.
Kind = Literal["gone", "skipped", "behaviour", "changed", "helper", "file", "renamed"]


class Amendment(Value, frozen=True):
    kind: Kind
    name: str  # of a test or a helper; for a whole file, its path
    path: str = ""
    old: str = ""
    new: str = ""
    broke: bool = False  # as it was, it no longer passes
    reason: str = ""  # the agent's

    @property
    def takes_a_test_away(self) -> bool:
        return self.kind in ("gone", "skipped")


class Comparison(NamedTuple):
    run: CheckRun  # as pinned, with the amended tests passing
    amended: frozenset[str] = frozenset()
    unexplained: frozenset[str] = frozenset()  # tests of the proof that only an edit has made pass or vanish


def leniently(known: KnownTests) -> KnownTests:
    """The known tests, relaxed for a run of the files as the agent left them: no particular test has to be there."""
    return KnownTests(
        excused=known.excused, may_be_empty=True, rewrites=known.rewrites, swallows=True, metric=known.metric
    )


def compare(known: KnownTests, pinned: CheckRun, edited: CheckRun, may_change: Callable[[str], bool]) -> Comparison:
    """Sorts the tests that fail as pinned into those that the agent amended and those that it merely got rid of.

    `may_change` is true of a guard, and of a test of the proof whose change the agent has given a reason for.
    """
    troubled = not_run(known, pinned).union(pinned.having("failed"))
    edited_passes = shortfall(leniently(known), edited) is None
    if not troubled:
        if shortfall(known, pinned) is None or not edited_passes or edited is pinned:
            return Comparison(pinned)
        whole = frozenset([WHOLE_CHECK])
        if not may_change(WHOLE_CHECK):
            return Comparison(pinned, unexplained=whole)
        return Comparison(_as_amended(pinned, edited, frozenset(), edited.having("passed")), whole)

    # Only a run that came to its end shows that a test is gone.
    is_complete = edited.names_every_test or (edited_passes and edited.report is None and edited is not pinned)
    statuses = edited.entries
    mended = {
        name
        for name in troubled
        if statuses.get(name) == "passed" or (is_complete and statuses.get(name) in (None, "skipped"))
    }
    amended = frozenset(filter(may_change, mended))
    if not amended:
        return Comparison(pinned, unexplained=frozenset(mended))
    unheard_of = [] if pinned.names_every_test else [name for name in edited.having("passed") if name not in troubled]
    return Comparison(_as_amended(pinned, edited, amended, unheard_of), amended, frozenset(mended - amended))


def _as_amended(pinned: CheckRun, edited: CheckRun, amended: frozenset[str], also_passing: list[str]) -> CheckRun:
    """The pinned run with the amended tests passing.

    What is wrong with the edited run is judged apart, so that an agent's own failing test is no regression.
    """
    report = pinned.report or edited.report
    if report is None:
        return replace(edited, exit_code=0) if not amended else replace(pinned, exit_code=edited.exit_code)
    own = pinned.report or Report(report.runner, {})
    passing = [*(name for name in also_passing if name not in own.tests), *sorted(amended - own.unloaded.keys())]
    tests: dict[str, TestStatus] = {**own.tests, **dict.fromkeys(passing, "passed")}
    unloaded = {name: status for name, status in own.unloaded.items() if name not in amended}
    return CheckRun(
        exit_code=0,
        report=Report(report.runner, tests, unloaded, exhaustive=edited.names_every_test),
        rewritten=pinned.rewritten,
        value=edited.value,
        swallowed=tuple(sorted({*pinned.swallowed, *edited.swallowed})),
    )
