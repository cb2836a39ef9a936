"""From the two runs of a check, and the syntax trees of what was edited, to what the owner has to approve."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import get_args

from goalkeeper.kernel.acceptance.amendments import Amendment, Comparison, Kind, compare
from goalkeeper.kernel.acceptance.known_tests import WHOLE_CHECK, CheckRun, KnownTests, not_run
from goalkeeper.kernel.words import listed
from goalkeeper.sandbox.capture import clip
from goalkeeper.verify.syntax.pairing import Difference
from goalkeeper.verify.target import CheckTarget

TEXT_BYTES = 20_000  # of each side of one amendment
NAMES_SHOWN = 10


class Edits:
    """What an agent did to one check's files, read beside the runs as pinned and as edited."""

    def __init__(
        self, target: CheckTarget, known: KnownTests, altered: Sequence[Difference], added: Mapping[str, str]
    ) -> None:
        """`added` gives the role of each file that the run as pinned left out."""
        self._target = target
        self._known = known
        self._altered = altered
        self._added = added

    def compare(self, pinned: CheckRun, edited: CheckRun) -> Comparison:
        return compare(self._known, pinned, edited, lambda name: self._may_change(name, pinned, edited))

    def amendments(self, pinned: CheckRun, edited: CheckRun, comparison: Comparison) -> list[Amendment]:
        """Give what the owner has to approve, with the riskiest first."""
        silenced = self._silenced(pinned, edited)
        found = [self._of_difference(each, comparison.amended, silenced, edited) for each in self._altered]
        unseen = [name for name in sorted(comparison.amended | silenced) if not self._own_differences(name)]
        for name in unseen:
            if name in silenced or (name in self._known.held and edited.tests.get(name) != "passed"):
                kind: Kind = "skipped" if name in edited.tests else "gone"
                found.append(Amendment(kind, name, broke=name in comparison.amended, reason=self._reason(name)))
        carried = [name for name in unseen if name not in silenced and edited.tests.get(name) == "passed"]
        # Tests that merely could not load beside one that was changed tell the owner nothing more.
        failed = [name for name in carried if pinned.tests.get(name) == "failed"]
        if failed or (comparison.amended and not found):
            names = failed or sorted(comparison.amended)
            causes = sorted({*(each.path for each in self._altered if each.test is None), *self._added})
            what = f"Passes only with the changes to {listed(causes, NAMES_SHOWN)}." if causes else ""
            found.append(
                Amendment("behaviour", listed(names, NAMES_SHOWN), new=what, broke=True, reason=self._reason(names[0]))
            )
        return sorted(found, key=lambda each: (get_args(Kind).index(each.kind), not each.broke, each.path, each.name))

    def to_put_back(self, unexplained: Iterable[str]) -> tuple[str, ...]:
        """Give the files whose edits made these tests of the proof pass or vanish, as closely as that can be told."""
        paths: set[str] = set()
        for name in unexplained:
            shared = [each for each in self._altered if each.test is None]
            paths.update(each.path for each in self._own_differences(name) or shared or self._altered)
        return tuple(sorted(paths))

    def _may_change(self, name: str, pinned: CheckRun, edited: CheckRun) -> bool:
        """Say whether an edit may change this test's result. A test of the proof needs the agent's explanation."""
        proof = self._target.proof
        is_a_test = name not in (pinned.report.unloaded if pinned.report else ())
        is_guard = proof is None or (name not in proof and (name in self._known.passing or not is_a_test))
        if name == WHOLE_CHECK and proof is not None:  # it may have passed once since, and is the proof all the same
            only_gained_tests = not self._altered and "test" in self._added.values()
            return only_gained_tests or bool(self._reason(name))
        if is_guard or self._reason(name):
            return True
        # It could not run as pinned only because of another test, which was changed.
        is_untouched = bool(self._altered) and not self._own_differences(name)
        return is_untouched and name not in pinned.entries and edited.tests.get(name) == "passed"

    def _silenced(self, pinned: CheckRun, edited: CheckRun) -> set[str]:
        """Give the tests that pass as pinned and do not run as edited, unless they run under another file or class."""
        if edited is pinned or not (edited.names_every_test or edited.report is None):
            return set()
        missing = not_run(self._known, edited).intersection(pinned.having("passed"))
        moved = Counter(_last_word(name) for name in edited.having("passed") if name not in pinned.tests)
        short = Counter(map(_last_word, missing)) - moved
        return {name for name in missing if _last_word(name) in short or name in edited.tests}

    def _of_difference(
        self, each: Difference, amended: Iterable[str], silenced: set[str], edited: CheckRun
    ) -> Amendment:
        broken = [name for name in amended if _is_about(each, name)]
        is_off = each.kind == "changed" and any(
            _is_about(each, name) and edited.tests.get(name) == "skipped" for name in (*silenced, *broken)
        )
        reasons = (why for named, why in self._target.explanations.items() if _names(named, each))
        return Amendment(
            "skipped" if is_off else each.kind,
            each.name or each.path,
            each.path,
            clip(each.old, TEXT_BYTES),
            clip(each.new, TEXT_BYTES),
            broke=bool(broken),
            reason=next(reasons, ""),
        )

    def _own_differences(self, name: str) -> list[Difference]:
        return [each for each in self._altered if _is_about(each, name)]

    def _reason(self, name: str) -> str:
        """Give what the agent said of this test, or of an edit that may be what changed its result."""
        causes = self._own_differences(name) or [
            each for each in self._altered if each.test is None or name == WHOLE_CHECK
        ]
        for named, why in self._target.explanations.items():
            if (
                name == named
                or name.startswith((f"{named}::", f"{named}["))
                or any(_names(named, each) for each in causes)
            ):
                return why
        return ""


def _is_about(difference: Difference, name: str) -> bool:
    """Say whether the difference concerns this test. A file that could not be loaded is reported by its path."""
    return name == difference.path or (difference.test is not None and difference.test.is_reported_as(name))


def _names(named: str, difference: Difference) -> bool:
    """Say whether the agent meant this difference. It may name a test's file, its reported id or its bare name."""
    if named.removeprefix("./") in (difference.path, difference.name):
        return True
    test = difference.test
    return test is not None and (test.is_reported_as(named) or named == test.name or _last_word(named) == test.name)


def _last_word(name: str) -> str:
    function = name.partition("[")[0] if name.endswith("]") else name
    return re.split(r"::|[. ]", function)[-1]
