"""`check audit`: whether the checks can fail, on one screen."""

from collections import Counter
from collections.abc import Iterator

from goalkeeper.api.checking import Checking
from goalkeeper.cli.binding import Bound, binds
from goalkeeper.cli.output import Line, Styled
from goalkeeper.errors import Refused
from goalkeeper.kernel.words import listed
from goalkeeper.views.audit import AuditReport, CheckAudit, TrialView, Uncovered
from goalkeeper.views.words import counted, line

_KINDS = {"reverted": "reverted", "hunk_reverted": "reverted in part"}
_JUDGES = {"model": "a model judges it", "inspector": "an inspector judges it", "agent": "the agent's word settles it"}


@binds(Checking.audit_checks)
def audit(cli: Bound, audit: AuditReport) -> int:
    cli.show(audit, _report(audit, files_named=bool(cli.args.files)))
    return 0 if audit.passed else Refused.exit_code


def _report(audit: AuditReport, *, files_named: bool) -> Iterator[Line]:
    yield Styled(f"{audit.goal}: {_headline(audit)}", "bold green" if audit.passed else "bold red")
    for check in audit.checks:
        yield from _check(check, audit.trials)
    if audit.unnoticed:
        asked = [check.id for check in audit.checks if check.audited]
        yield Styled(f"Not noticed by {listed(asked)}:", "bold")
        by_place = sorted(audit.unnoticed, key=lambda trial: (trial.file or "", trial.lines or (0, 0)))
        yield from (f"  {_place(trial)}  {line(trial.what)}" for trial in by_place)
    if audit.uncovered:
        yield Styled("Requirements not covered:", "bold")
        yield from (f"  {each.id} ({line(each.text, 40)}): {_gap(each)}" for each in audit.uncovered)
    if audit.left_out and any(check.audited for check in audit.checks):
        everything = len(audit.trials) + audit.left_out
        yield Styled(f"{counted(audit.left_out, 'trial')} left out. To run all: --limit {everything}", "yellow")
    if audit.checks and not audit.deliverables and not files_named:
        yield Styled("There is no deliverable to empty or corrupt. Name one with --file PATH.", "yellow")
    yield from (Styled(note, "yellow") for note in audit.notes)
    yield f"wall: {audit.wall}"


def _headline(audit: AuditReport) -> str:
    if not audit.checks:
        return "there is no check to audit"
    parts = [f"{len(audit.unnoticed) or 'none'} of {counted(len(audit.trials), 'trial')} went unnoticed"]
    if audit.uncovered:
        parts.append(f"{counted(len(audit.uncovered), 'requirement')} not covered")
    if failing := sum(not check.audited for check in audit.checks):
        parts.append(f"{counted(failing, 'check')} could not be audited")
    return ", ".join(parts)


def _check(check: CheckAudit, trials: list[TrialView]) -> Iterator[Line]:
    untouched = f"{'fails' if check.fails_untouched else 'passes'} on the untouched tree"
    if not check.audited:
        yield [f"{check.id}: ", Styled("cannot be audited", "yellow"), f". It {untouched}."]
        yield f"  It fails on the work as it stands ({line(check.reason or '')}), so alterations would show nothing."
        return
    state = Styled("can fail", "green") if check.seen_to_fail else Styled("never seen to fail", "red")
    tally = f", and noticed {check.noticed} of {counted(check.tried, 'alteration')}" if check.tried else ""
    yield [f"{check.id}: ", state, f". It {untouched}{tally}."]
    tried = [trial for trial in trials if trial.file]
    noticed = Counter(trial.kind for trial in tried if check.id in trial.noticed_by)
    if noticed:
        kinds = Counter(trial.kind for trial in tried).items()
        yield "  " + ", ".join(f"{_KINDS.get(kind, kind)} {noticed[kind]}/{total}" for kind, total in kinds)
    if check.shape_only:
        said = f"  It looks only at the shape of {listed(check.shape_only)}: it passes when the content is wrong."
        yield Styled(said, "red")


def _place(trial: TrialView) -> str:
    if trial.lines is None:
        return trial.file or "the untouched tree"
    first, last = trial.lines
    return f"{trial.file}:{first}" + (f"-{last}" if last > first else "")


def _gap(requirement: Uncovered) -> str:
    gap = f"only {listed(requirement.checks)}, never seen to fail" if requirement.checks else "no check covers it"
    return f"{gap}; {judge}" if (judge := _JUDGES.get(requirement.judged_by)) else gap
