"""What an audit shows of a goal's checks: what each noticed, what none did, and what none covers."""

from collections.abc import Iterator, Mapping
from typing import Literal

from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec, JudgedBy
from goalkeeper.verify.mutation.model import Alteration, AlterationResult, Findings, Kind, Lines
from goalkeeper.views.base import View


class TrialView(View, frozen=True):
    kind: Kind | Literal["untouched"]
    file: str | None
    lines: Lines | None
    what: str
    noticed_by: dict[str, str]  # each check that failed, and why
    missed_by: list[str]


class CheckAudit(View, frozen=True):
    id: str
    run: str
    audited: bool  # false if it fails on the work as it stands
    reason: str | None  # why it does
    seen_to_fail: bool
    fails_untouched: bool
    tried: int  # alterations, so without the untouched tree
    noticed: int
    shape_only: list[str]  # files that it needs to be there, and whose content it does not mind


class Uncovered(View, frozen=True):
    id: str
    text: str
    reason: Literal["no_check", "never_fails"]
    checks: tuple[str, ...]
    judged_by: JudgedBy


class AuditReport(View, frozen=True):
    goal: str
    passed: bool
    wall: WallLevel
    checks: list[CheckAudit]
    deliverables: list[str]
    trials: list[TrialView]
    unnoticed: list[TrialView]
    left_out: int  # trials beyond the limit, or all alterations if no check could be audited
    uncovered: list[Uncovered]
    notes: list[str]


def audit_of(goal: Goal, findings: Findings, wall: WallLevel) -> AuditReport:
    checks = [_check(spec, findings) for spec in goal.spec.checks if spec.id in findings.standing]
    trials = [_trial("untouched", None, None, "none of the work done", findings.untouched)] if checks else []
    trials += [_trial(made.kind, made.path, made.lines, made.what, verdicts) for made, verdicts in findings.trials]
    unnoticed = [trial for trial in trials if not trial.noticed_by]
    gaps = list(_uncovered(goal, {check.id for check in checks if not check.seen_to_fail}))
    shown = _shown_by_readbacks(goal)
    uncovered = [gap for gap in gaps if gap.id not in shown]
    read_back = [f"{gap.id} rests on an action's readback, which is not audited." for gap in gaps if gap.id in shown]
    # With nothing to alter, as before the first turn, failing is all that a check can show.
    is_complete = not (findings.trials or findings.left_out) or all(check.audited for check in checks)
    return AuditReport(
        goal=goal.id,
        passed=is_complete and not unnoticed and not uncovered,
        wall=wall,
        checks=checks,
        deliverables=findings.deliverables,
        trials=trials,
        unnoticed=unnoticed,
        left_out=len(findings.left_out),
        uncovered=uncovered,
        notes=findings.notes + read_back,
    )


def _trial(
    kind: Kind | Literal["untouched"], file: str | None, lines: Lines | None, what: str, verdicts: Mapping[str, Verdict]
) -> TrialView:
    noticed = {check: verdict.shortfall for check, verdict in verdicts.items() if verdict.shortfall is not None}
    return TrialView(kind, file, lines, what, noticed, [check for check in verdicts if check not in noticed])


def _check(spec: CheckSpec, findings: Findings) -> CheckAudit:
    standing, fails_untouched = findings.standing[spec.id], not findings.untouched[spec.id].passed
    tried = [trial for trial in findings.trials if spec.id in trial.verdicts]
    noticed = [trial for trial in tried if not trial.verdicts[spec.id].passed]
    return CheckAudit(
        id=spec.id,
        run=spec.run,
        audited=standing.passed,
        reason=standing.shortfall,
        seen_to_fail=fails_untouched or bool(noticed) or not standing.passed,
        fails_untouched=fails_untouched,
        tried=len(tried),
        noticed=len(noticed),
        shape_only=_shape_only(tried, noticed, findings.left_out),
    )


def _shape_only(
    tried: list[AlterationResult], noticed: list[AlterationResult], left_out: list[Alteration]
) -> list[str]:
    needed = {made.path for made, _ in noticed if made.kind in ("emptied", "removed")}
    spoiled = {made.path for made, _ in tried if made.throughout}
    read = {made.path for made, _ in noticed if made.kind == "corrupted"}
    in_doubt = {made.path for made in left_out if made.throughout}
    return sorted((needed & spoiled) - read - in_doubt)


def _uncovered(goal: Goal, never_failed: set[str]) -> Iterator[Uncovered]:
    """The requirements that no check was seen to fail for.

    A check that was not audited gets the benefit of the doubt.
    """
    for requirement in goal.spec.all_requirements:
        if never_failed.issuperset(requirement.checks):
            reason: Literal["no_check", "never_fails"] = "never_fails" if requirement.checks else "no_check"
            judged_by = requirement.judged_by or goal.spec.judged_by
            yield Uncovered(requirement.id, requirement.text, reason, requirement.checks, judged_by)


def _shown_by_readbacks(goal: Goal) -> set[str]:
    actions = [todo for todo in goal.todos.values() if todo.action and todo.state != "dropped"]
    return {name for todo in actions for name in (*todo.serves, "objective")}
