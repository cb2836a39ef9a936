"""The commands that show where a goal stands."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from goalkeeper.api.reading import StateReading, attention_queue, finished_lately
from goalkeeper.cli.binding import Bound, binds
from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.status_screen import changed_files, check_line, headline, monitor_line, screen
from goalkeeper.cli.verb import Verb
from goalkeeper.errors import BadInput
from goalkeeper.views.checks import CheckView
from goalkeeper.views.status import Status, by_urgency
from goalkeeper.views.todos import MonitorView
from goalkeeper.views.words import line

GOALS_SHOWN = 7


class PrintStatus(Verb):
    """Show what needs you, what is verified and what it has cost."""

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--all", action="store_true", help="the unfinished goals of every project")

    def execute(self) -> int:
        session = self.session
        if self.args.all:
            queue = attention_queue(session)
            lines = _overview(queue, with_project=True) if queue else ["No goal is unfinished."]
            self.show(queue, [*lines, *_finished(finished_lately(session), with_project=True)])
            return 0
        try:
            status = StateReading(session, self.ref).status()
        except BadInput as error:
            if error.code not in ("which_goal", "no_goal") or self.args.goal_id:
                raise
            statuses = [StateReading(session, ref).status() for ref in session.refs()]
            self.show(statuses, _overview(by_urgency(statuses[::-1])) if statuses else [error.message, error.hint])
        else:
            lately = [] if self.args.goal_id else finished_lately(session, self.ref.project)
            self.show(status, [*screen(status), *_finished([each for each in lately if each.goal != status.goal])])
        return 0


@binds(StateReading.checks)
def list_checks(cli: Bound, checks: list[CheckView]) -> None:
    cli.show(checks, [text for check in checks for text in _check(check)] or ["This goal has no check."])


@binds(StateReading.monitors)
def monitors(cli: Bound, monitors: list[MonitorView]) -> None:
    cli.show(monitors, map(monitor_line, monitors) if monitors else ["This goal has no monitor."])


@binds(StateReading.refresh_state)
def refresh_state(cli: Bound, path: Path) -> None:
    cli.show({"path": str(path)}, [f"Wrote {path}. Git ignores it, and runs keep it current."])


def _overview(statuses: list[Status], *, with_project: bool = False) -> Iterator[Line]:
    for status in statuses[:GOALS_SHOWN]:
        yield [*headline(status), Styled(f"  {status.project}" * with_project, "dim")]
        yield f"  {line(status.gates[0].question if status.gates else status.reason, 96)}"
        if status.changed_count:
            yield f"  {line(changed_files(status), 96)}"
        if status.next:
            yield Styled(f"  {status.next[0]}", "bold")
    hidden = f"{len(statuses) - GOALS_SHOWN} more are in --json. " if len(statuses) > GOALS_SHOWN else ""
    yield Styled(f"{hidden}For one goal: goalkeeper status -g ID", "dim")


def _finished(statuses: list[Status], *, with_project: bool = False) -> Iterator[Line]:
    if statuses:
        yield ""
        yield Styled("Finished in the last day", "dim")
    for status in statuses:
        yield [*headline(status), Styled(f"  {status.project}" * with_project, "dim")]
        yield f"  {line(changed_files(status), 96) if status.changed_count else 'It changed no file.'}"


def _check(check: CheckView) -> Iterator[Line]:
    yield check_line(check, 200)
    adopted = f", adopted by {check.adopted_by}" if check.adopted_by else ""
    yield Styled(f"      {line(check.run, 200)} (written by {check.author}{adopted})", "dim")
