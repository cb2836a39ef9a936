"""The terminal during a run: a line for what has happened, and beneath them one for what is happening."""

import math
import shutil
import signal
import sys
import threading
import time
from contextlib import ExitStack, suppress
from typing import Self

from goalkeeper.cli import questions
from goalkeeper.cli.gate_card import ask_inline
from goalkeeper.cli.output import Styled, rendered
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.gates import events as gates
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lanes import events as lanes
from goalkeeper.kernel.lifecycle import events as lifecycle
from goalkeeper.kernel.turns import events as turns
from goalkeeper.kernel.workspace import events as workspace
from goalkeeper.runner.observer import Observer
from goalkeeper.views.narration import narrate
from goalkeeper.views.spending import budget_used, left_line
from goalkeeper.views.todos import GateView
from goalkeeper.views.words import fitted, line

SAID_AGAIN_AFTER_S = 5
_ERASE_LINE = "\r\x1b[K"
_GRADE_STYLES = {"progress": "green", "activity": "", "idle": "yellow", "regressed": "red", "answered": ""}


class Narrator(Observer):
    """While it is entered, Ctrl-C asks the run to stop."""

    def __init__(self, silent_on: tuple[type[Event], ...] = ()) -> None:
        self._silent_on = silent_on
        self._live = sys.stderr.isatty()
        self._doing: dict[str, str] = {}  # by lane
        self._showing = ""
        self._noticed: set[str] = set()
        self._said_doing: set[str] = set()
        self._due: dict[str, float] = {}  # by lane, when to say in a log what it is doing
        self.told: set[type[Event]] = set()
        self._one_at_a_time = threading.RLock()
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup means it
                self._cleanup.callback(signal.signal, number, signal.signal(number, self._on_signal))
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        self._rest()

    def recorded(self, event: Event, goal: Goal, prefix: str = "") -> None:
        if isinstance(event, self._silent_on):
            return
        self.told.add(type(event))
        indent = ""
        if isinstance(event, turns.TurnEvent) and not isinstance(event, turns.AttemptStarted):
            # Whoever follows a team reads of a turn that may be settled by now.
            recaps = [event.recap] if isinstance(event, turns.TurnSettled) else goal.reports.recent
            turn = goal.turns.get(event.turn) or next((each for each in recaps if each.number == event.turn), None)
            todo = turn.todo if turn else f"turn {event.turn}"
            indent = f"  {todo}: " if goal.spec.agents > 1 else "  "
            indent = f"  turn {event.turn}: " if turn and turn.racer else indent
        with self._one_at_a_time:
            for number, text in enumerate(narrate(event)):
                self._say(f"{prefix}{indent or '  ' * bool(number)}{text}", "" if number else _style(event))
            if isinstance(event, turns.TurnSettled):
                self._doing.pop(goal.lane_of(event.recap.todo), None)
                if budget_used(goal) >= 0.5 and not goal.finished and event.recap.grade != "lost":
                    self._say(f"{prefix}{indent}left in the budget: {left_line(goal)}", "dim")

    def working(self, goal: Goal | None, doing: str, lane: str = "") -> None:
        with self._one_at_a_time:
            if not doing:
                self._rest()
                return
            doing = "stopping; Ctrl-C again does not wait" if self.stop.is_set() else doing
            if goal and (racer := next((t for t in goal.racers(lane) if t.lane == lane), None)):
                doing = f"turn {racer.number}: {doing}"
            elif goal and lane and goal.spec.agents > 1:
                doing = f"{lane}: {doing}"
            is_news, self._doing[lane] = self._doing.get(lane) != doing, doing
            if self._live:
                busy = [text for name, text in self._doing.items() if goal and name and goal.held_turns(name)]
                room = (shutil.get_terminal_size().columns - len(_standing(goal))) // max(len(busy), 1) - 3
                self._show(_standing(goal) + " | ".join([line(text, max(room, 6)) for text in busy] or [doing]))
            else:
                self._log(doing, lane, is_news)

    def _log(self, doing: str, lane: str, is_news: bool) -> None:
        """What has been said before, such as the same check after each turn, is said again only if it takes long."""
        if is_news:
            self._due[lane] = time.monotonic() + SAID_AGAIN_AFTER_S * (doing in self._said_doing)
        if time.monotonic() >= self._due.get(lane, math.inf):
            del self._due[lane]
            self._said_doing.add(doing)
            self._say(f"  … {line(doing, 160)}")

    def notice(self, text: str) -> None:
        with self._one_at_a_time:
            if text not in self._noticed:
                self._noticed.add(text)
                self._say(text, "yellow")

    def consents(self, question: str) -> bool:
        self._rest()
        return questions.can_ask() and questions.confirm(question)

    def answers(self, gate: GateView) -> Command | None:
        self._rest()
        return ask_inline(gate) if questions.can_ask() else None

    def of_goal(self, goal: str) -> Observer:
        return _Unattended(self, f"[{goal}] ")

    def _on_signal(self, number: int, _frame: object) -> None:
        if self.stop.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt  # a second Ctrl-C does not wait
        self.stop.set()

    def _show(self, text: str) -> None:
        text = fitted(text, shutil.get_terminal_size().columns - 1)  # it could not be erased if it wrapped
        if text != self._showing:
            self._write(_ERASE_LINE + rendered(Styled(text, "cyan"), sys.stderr))
        self._showing = text

    def _rest(self) -> None:
        if self._showing:
            self._write(_ERASE_LINE)
        self._showing = ""

    def _say(self, text: str, style: str = "") -> None:
        self._rest()
        self._write(rendered(Styled(text, style), sys.stderr) + "\n")

    def _write(self, text: str) -> None:
        with suppress(OSError):  # a terminal that has gone must not keep a turn from being recorded
            sys.stderr.write(text)
            sys.stderr.flush()


class _Unattended(Observer):
    """One of the daemon's goals: its lines say which, and nothing is asked."""

    def __init__(self, narrator: Narrator, prefix: str) -> None:
        self.stop = narrator.stop
        self._narrator = narrator
        self._prefix = prefix

    def recorded(self, event: Event, goal: Goal) -> None:
        self._narrator.recorded(event, goal, self._prefix)

    def notice(self, text: str) -> None:
        self._narrator.notice(self._prefix + text)


def _standing(goal: Goal | None) -> str:
    if goal is None:
        return ""
    verdicts = goal.work.verdicts.values()
    passed, failed = sum(v.tests.passed + v.tests.deferred for v in verdicts), sum(v.tests.failed for v in verdicts)
    checks = f"{sum(verdict.passed for verdict in verdicts)}/{len(verdicts)} checks"
    tests = f"{passed}/{passed + failed} tests" if passed or failed else checks
    return f"turn {goal.turns_begun} · {tests} · {left_line(goal)} left · "


def _style(event: Event) -> str:
    match event:
        case turns.WrittenBack():
            return _GRADE_STYLES[event.grade]
        case turns.AttemptStarted() | lifecycle.GoalStarted() | lifecycle.PeriodBegun():
            return "bold"
        case lifecycle.GoalCompleted(assurance="verified"):
            return "bold green"
        case gates.GateOpened() | workspace.RolledBack() | turns.AttemptFailed() | lanes.LaneSentBack():
            return "yellow"
    return ""
