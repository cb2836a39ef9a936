"""The terminal during a run: a line for what has happened, and beneath them one for what is happening."""

import shutil
import sys
from contextlib import suppress
from typing import Self

from goalkeeper.cli import questions
from goalkeeper.cli.output import Line, Styled, rendered
from goalkeeper.kernel.events import lifecycle, plan, turns, workspace
from goalkeeper.kernel.events.base import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.runner.watching import Observer
from goalkeeper.views.narration import narrate
from goalkeeper.views.spending import left_line
from goalkeeper.views.words import line

_ERASE_LINE = "\r\x1b[K"
_GRADE_STYLES = {"progress": "green", "activity": "", "idle": "yellow", "regressed": "red"}


class Narrator(Observer):
    def __init__(self, silent_on: tuple[type[Event], ...] = ()) -> None:
        super().__init__()
        self._silent_on = silent_on
        self._live = sys.stderr.isatty()
        self._showing = ""
        self._noticed: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.rest()

    def recorded(self, event: Event, goal: Goal) -> None:
        if isinstance(event, self._silent_on):
            return
        in_turn = isinstance(event, turns.TurnEvent) and not isinstance(event, turns.AttemptStarted)
        for number, text in enumerate(narrate(event)):
            self._say(Styled(f"  {text}" if in_turn or number else text, _style(event) if number == 0 else ""))
        if isinstance(event, turns.TurnSettled):
            self._say(Styled(f"  left: {left_line(goal)}", "dim"))

    def working(self, goal: Goal | None, doing: str) -> None:
        if not doing:
            self.rest()
            return
        doing = "stopping; Ctrl-C again does not wait" if self.stop.is_set() else doing
        if self._live:
            from rich.cells import set_cell_size  # a wide character must not wrap the line

            text = set_cell_size(line(_standing(goal) + doing, 400), shutil.get_terminal_size().columns - 1).rstrip()
            if text != self._showing:
                self._write(_ERASE_LINE + rendered(Styled(text, "cyan"), sys.stderr))
            self._showing = text
        elif doing != self._showing:
            self._say(f"  … {line(doing, 160)}")
            self._showing = doing

    def notice(self, text: str) -> None:
        if text not in self._noticed:
            self._noticed.add(text)
            self._say(Styled(text, "yellow"))

    def consents(self, question: str) -> bool:
        self.rest()
        return questions.can_ask() and questions.confirm(question)

    def rest(self) -> None:
        if self._live and self._showing:
            self._write(_ERASE_LINE)
        self._showing = ""

    def _say(self, text: Line) -> None:
        self.rest()
        self._write(rendered(text, sys.stderr) + "\n")

    def _write(self, text: str) -> None:
        with suppress(OSError):  # a terminal that has gone must not keep a turn from being recorded
            sys.stderr.write(text)
            sys.stderr.flush()


def _standing(goal: Goal | None) -> str:
    if goal is None:
        return ""
    tallies = [check.verdict.tests for check in goal.checks.values()]
    passed, total = sum(t.passed for t in tallies), sum(t.passed + t.failed for t in tallies)
    checks = f"{sum(check.verdict.passed for check in goal.checks.values())}/{len(goal.checks)} checks"
    return f"turn {goal.turns_begun} · {f'{passed}/{total} tests' if total else checks} · {left_line(goal)} left · "


def _style(event: Event) -> str:
    match event:
        case turns.WrittenBack():
            return _GRADE_STYLES[event.grade]
        case turns.AttemptStarted() | lifecycle.GoalStarted():
            return "bold"
        case lifecycle.GoalCompleted(assurance="verified"):
            return "bold green"
        case plan.GateOpened() | workspace.RolledBack() | turns.AttemptFailed():
            return "yellow"
    return ""
