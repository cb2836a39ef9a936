"""The commands on a goal's checks, its evidence and its files."""

import shlex
from collections.abc import Iterator

from goalkeeper.api.checking import Checking
from goalkeeper.cli.binding import Bound, binds
from goalkeeper.cli.commands.reports import evidence_line
from goalkeeper.cli.commands.steering import show_standing
from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.status_screen import check_line, headline
from goalkeeper.errors import Refused
from goalkeeper.kernel.evidence.events import EvidenceAttached, RequirementSupported
from goalkeeper.kernel.lifecycle.events import GoalCompleted
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.events import ChecksRun, RolledBack
from goalkeeper.kernel.workspace.state import Rollback
from goalkeeper.views.checks import Verification
from goalkeeper.views.landing import Landing
from goalkeeper.views.rollbacks import on_branch, rolled_back, way_back
from goalkeeper.views.status import Status
from goalkeeper.views.status_notes import CHECKOUT_IS_BEHIND

OUTPUT_LINES = 25

remove_check = binds(Checking.remove_check, tells_itself=(GoalCompleted,))(show_standing)
set_aside = binds(Checking.set_aside, tells_itself=(GoalCompleted,))(show_standing)
pull_request = binds(Checking.open_pull_request)(show_standing)


@binds(Checking.verify, tells_itself=(ChecksRun,))
def verify(cli: Bound, verification: Verification) -> int:
    cli.show(verification, _verdicts(verification))
    return 0 if verification.passed else Refused.exit_code


@binds(Checking.repin)
def repin(cli: Bound, _: None) -> None:
    pins = cli.subject.pins()
    cli.show(pins, (f"{check}: {len(paths):,} pinned" for check, paths in pins.items()))


@binds(Checking.attach_evidence, tells_itself=(EvidenceAttached, RequirementSupported))
def add_evidence(cli: Bound, _: None) -> None:
    attached = [each for each in cli.subject.evidence() if each.attached_by != "agent"][-1]
    cli.show(attached, [evidence_line(attached)])


@binds(Checking.rollback, tells_itself=(RolledBack,))
def rollback(cli: Bound, rollback: Rollback) -> None:
    status = cli.status()
    cli.show(rollback, [*rolled_back(rollback, status.branch), *way_back(rollback), *_on_the_checkout(status)])


def _show_undone(cli: Bound, files: list[str]) -> None:
    status = cli.status()
    told = f"Reverted {listed(files, 12)}{on_branch(status.branch)}." if files else "None of its changes is left."
    commands = (f"  {command}" for command in status.next)
    cli.show({"files": files}, [told, *_on_the_checkout(status), headline(status), *commands])


def _on_the_checkout(status: Status) -> list[str]:
    return [note for note in status.notes if note.startswith(CHECKOUT_IS_BEHIND)]


undo_todo = binds(Checking.undo_todo)(_show_undone)
undo_turn = binds(Checking.undo_turn)(_show_undone)


@binds(Checking.land)
def land(cli: Bound, landing: Landing) -> None:
    if landing.committed:
        lines = ["The branch's work is in your checkout, and its commits are on your branch."]
    elif landing.files:
        kinds = {"changed": sorted(set(landing.files) - set(landing.deleted)), "deleted": landing.deleted}
        done = "; ".join(f"{kind} {listed(paths, 12)}" for kind, paths in kinds.items() if paths)
        lines = [f"The branch's change is in your checkout, and is yours to commit: {done}."]
    elif landing.empty:
        lines = ["Nothing has reached the branch yet, so your checkout is as it was."]
    else:
        lines = ["Your checkout has the branch's work already."]
    if kept := landing.conflicts:
        compare = shlex.join(["git", "diff", cli.status().branch or "", "--", *kept[:8]])
        lines += [f"It would undo your own in {listed(kept)}, which stays as you have it. To compare: {compare}"]
    for todo, turns in landing.unfinished.items():
        which = f"turn{'s' * (len(turns) > 1)} {listed(list(map(str, turns)), 12)}"
        lines += [f"Todo {todo} holds unfinished work that is not on the branch, from {which}."]
        lines += [f"  To see it: goalkeeper turn {turns[-1]} --diff -g {cli.ref.goal}"]
    cli.show(landing, lines)


def _verdicts(verification: Verification) -> Iterator[Line]:
    for check, output in verification.outputs.items():
        yield Styled(f"The end of what {check} printed:", "bold")
        yield from (f"  {text}" for text in output.rstrip().split("\n")[-OUTPUT_LINES:])
    for view in verification.checks:
        yield check_line(view, 200)
    yield f"wall: {verification.checks[0].wall}" if verification.checks else "This goal has no check."
