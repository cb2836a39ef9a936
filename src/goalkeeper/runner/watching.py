"""How a run meets the world outside it: the time, the one who watches, and the wish to stop."""

import threading
import time
from datetime import UTC, datetime

from goalkeeper.kernel.events.base import Event
from goalkeeper.kernel.goal import Goal


class Clock:
    """The real time. Waits and leases go by it, so a test can stand in its own."""

    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class Observer:
    """Is told what happens, and speaks for the owner. This one hears nothing and agrees to nothing."""

    def __init__(self) -> None:
        self.stop = threading.Event()  # set it to end the run cleanly

    def recorded(self, event: Event, goal: Goal) -> None:
        """An event is now in the log. `goal` is the state after the whole write."""

    def working(self, goal: Goal | None, doing: str) -> None:
        """What a host or a check is doing. It is called about ten times a second, and with "" at the end."""

    def notice(self, text: str) -> None:
        """Something that the owner should know."""

    def consents(self, question: str) -> bool:
        return False
