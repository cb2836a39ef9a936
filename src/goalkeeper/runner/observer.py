"""How a run meets the world outside it: the time, the one who watches, and the wish to stop."""

from __future__ import annotations

import sys
import time
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import threading

    from goalkeeper.kernel.command import Command
    from goalkeeper.kernel.event import Event
    from goalkeeper.kernel.goal import Goal
    from goalkeeper.views.todos import GateView


class Clock:
    """The real time. Waits and leases go by it, so a test can stand in its own."""

    nap_s = 0.25  # an approval, a pause or Ctrl-C is seen this soon during a wait
    _behind = timedelta()

    def now(self) -> datetime:
        return datetime.now(UTC) + self._behind

    def set_by(self, store_time: datetime | None) -> None:
        """Machines that share a store go by its clock, so that they agree on when a lease ends."""
        if store_time:
            self._behind = store_time - datetime.now(UTC)

    def asleep_s(self) -> float:
        """How long the machine has been suspended since it started."""
        if sys.platform == "darwin":
            return time.clock_gettime(time.CLOCK_MONOTONIC) - time.clock_gettime(time.CLOCK_UPTIME_RAW)
        return time.clock_gettime(time.CLOCK_BOOTTIME) - time.clock_gettime(time.CLOCK_MONOTONIC)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class Observer:
    """Is told what happens, and speaks for the owner. This one hears nothing and agrees to nothing.

    Parallel lanes call it from their own threads.
    """

    asks_at_gates = True  # whether `answers` is called

    @cached_property
    def stop(self) -> threading.Event:
        """Setting this ends the run cleanly."""
        import threading  # a command that only reads never asks

        return threading.Event()

    def recorded(self, event: Event, goal: Goal) -> None:
        """An event is now in the log. `goal` is the state after the whole write."""

    def working(self, goal: Goal | None, doing: str, lane: str = "") -> None:
        """What a host or a check is doing. It is called about ten times a second, and with "" at the end."""

    def notice(self, text: str) -> None:
        """Tells of something that the owner should know."""

    def consents(self, question: str) -> bool:
        return False

    def answers(self, gate: GateView) -> Command | None:
        """The owner's answer, if they are there to give one now."""
        return None

    def of_goal(self, goal: str) -> Observer:
        """The observer for one of several goals that run at once. It has the same `stop`."""
        return self
