"""Charging a host as it runs, telling it what it must know, and ending it. None of this needs the agent's help."""

import time
from functools import partial

from goalkeeper.hosts import turn_messages
from goalkeeper.hosts.base import Assignment, Progress
from goalkeeper.kernel.budget.ledger import NEARLY_SPENT
from goalkeeper.kernel.turns.attempts import ReportMeter
from goalkeeper.kernel.turns.failure import PAUSED, Failure
from goalkeeper.kernel.turns.state import Meter
from goalkeeper.runner import braking
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.prompts import prompt
from goalkeeper.runner.results.notes import NoteTaker
from goalkeeper.workspace.attempts import AttemptFolder

TIME_EVERY_S = 60
NOTES_EVERY_S = 1
LOG_EVERY_S = 2
LOG_SHOWN_BYTES = 64_000
FOR_SUB_AGENTS = "This turn is about to be ended. Stop, and report back now."
TIME_IS_SHORT = "This turn's time is nearly up. Wrap up: leave nothing broken, and write your notes and your result."


class Supervisor:
    """Is called with the host's progress about ten times a second, and answers with a reason to end it, if any."""

    def __init__(self, lane: HeldLane, folder: AttemptFolder, assignment: Assignment, timeout_s: float) -> None:
        self._lane = lane
        self._assignment = assignment
        self._folder = folder
        self._shown_at_s, self._shown = 0.0, b""
        self._timeout_s = timeout_s
        self._notes = NoteTaker(lane, folder.notes)
        self._noted_at_s = 0.0
        self._told_of = lane.journal.turn.attempt.goal_version
        self._wrapping_up = self._tightest(Meter()).is_near  # then its prompt has said so
        self._began = time.monotonic()

    def meter(self, progress: Progress) -> Meter:
        seconds = round(time.monotonic() - self._began, 3)
        context = progress.context, progress.window, progress.compactions
        return Meter(progress.session, progress.usage, seconds, *context, progress.spends)

    def __call__(self, progress: Progress) -> Failure | None:
        lane, meter = self._lane, self.meter(progress)
        self._folder.heartbeat.touch()
        lane.journal.keep_lease()
        self._record(meter)
        self._show_log(meter)
        lane.observer.working(lane.goal, lane.redact(progress.doing) or "the agent is working", lane.name)
        tightest = self._tightest(meter)
        self._tell(meter, tightest)
        return self._reason_to_stop(meter, tightest)

    def _record(self, meter: Meter) -> None:
        recorded = self._lane.journal.turn.meter
        is_news = (meter.session, meter.usage) != (recorded.session, recorded.usage)
        if is_news or meter.seconds - recorded.seconds >= TIME_EVERY_S:
            self._lane.journal.write_leased(partial(ReportMeter, meter=meter))
        if meter.seconds - self._noted_at_s >= NOTES_EVERY_S:
            self._noted_at_s = meter.seconds
            self._notes.take(ended=False)

    def _show_log(self, meter: Meter) -> None:
        """Shows the end of the log to the rest of the team, who cannot read this machine's files."""
        lane = self._lane
        if lane.goal.shared and meter.seconds - self._shown_at_s >= LOG_EVERY_S:
            self._shown_at_s = meter.seconds
            if (log := self._folder.read_log()) != self._shown:
                self._shown, text = log, lane.redact(log.decode(errors="replace")).encode()
                lane.store.show_log(lane.journal.ref, self._assignment.turn, text[-LOG_SHOWN_BYTES:])

    def _tell(self, meter: Meter, tightest: braking.Tightest) -> None:
        if (goal := self._lane.goal).version != self._told_of:
            self._told_of = goal.version
            turn_messages.tell(self._assignment, prompt.news_of(goal, goal.todos[self._assignment.todo]))
        if not self._wrapping_up and (tightest.is_near or meter.seconds >= NEARLY_SPENT * self._timeout_s):
            self._wrapping_up = True
            turn_messages.tell(self._assignment, braking.WRAP_UP if tightest.is_near else TIME_IS_SHORT)
            turn_messages.tell_sub_agents(self._assignment, FOR_SUB_AGENTS)

    def _tightest(self, meter: Meter) -> braking.Tightest:
        journal = self._lane.journal
        return braking.tightest(journal.store, journal.ref, journal.turn, meter)

    def _reason_to_stop(self, meter: Meter, tightest: braking.Tightest) -> Failure | None:
        goal = self._lane.goal
        if self._lane.stopped:
            return Failure("interrupted", "the owner stopped the run")
        if goal.lifecycle != "open":
            return PAUSED if goal.lifecycle == "paused" else Failure("interrupted", f"the goal was {goal.lifecycle}")
        if winner := self._lane.journal.beaten_by:
            return Failure("interrupted", f"turn {winner} won the race")
        if goal.todos[self._assignment.todo].orphaned:
            return Failure("interrupted", "a revision dropped its todo")
        if not self._lane.turn_workspace.is_there():
            return Failure("interrupted", "its workspace was deleted")
        if tightest.is_reached:
            return Failure("budget", f"{tightest.what} was reached")
        if meter.seconds >= self._timeout_s:
            return Failure("timeout", f"it ran for more than {self._timeout_s:g} s")
        return None
