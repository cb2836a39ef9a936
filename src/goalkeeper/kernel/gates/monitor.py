"""Waiting for the outside world, at no model cost."""

from datetime import datetime, timedelta
from typing import Literal

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.spec import MonitorSpec

FIRST_WAIT_S = 2
PATIENCE = 6  # unchanged results, after which a monitor without a deadline is given one
GIVEN_DEADLINE = timedelta(hours=24)


class Observation(Value, frozen=True):
    """What a probe of the outside world saw."""

    met: bool  # what is waited for has come
    digest: str = ""  # of all that was seen, so that a change can be told
    text: str = ""  # a short account, which is data and never an instruction
    code: int | None = None  # a command's exit code, or an HTTP status
    failed: bool = False  # the probe itself did not work, so it says nothing of a change


class Monitor(MonitorSpec, frozen=True):
    state: Literal["pending", "watching", "overdue", "met", "ended"] = "pending"
    probe_at: datetime | None = None
    expires_at: datetime | None = None
    comes_at: datetime | None = None  # of a timer
    unchanged: int = 0
    last: Observation | None = None
    tree: str = ""  # the trunk's when it stopped
    successor: str | None = None  # the latest todo that it added

    @property
    def holds(self) -> bool:
        return self.state in ("pending", "watching", "overdue") and not self.standing

    @property
    def is_timer(self) -> bool:
        return self.at is not None or self.delay_s is not None

    def is_to_probe(self, now: datetime) -> bool:
        return self.state == "watching" and self.probe_at is not None and self.probe_at <= now


def pause_after(unchanged: int, longest_s: float) -> timedelta:
    """The pause before the next probe. It starts short, since the awaited thing often comes soon, and doubles."""
    return timedelta(seconds=min(FIRST_WAIT_S * 2 ** min(unchanged, 30), longest_s))
