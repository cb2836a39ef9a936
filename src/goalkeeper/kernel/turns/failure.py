"""The ways in which a host can fail."""

from datetime import datetime
from typing import Literal

from goalkeeper.kernel.base import Value

FailureKind = Literal[
    "overloaded",  # a rate limit, a server error or no connection
    "crash",  # ended badly and gave no typed reason
    "overflow",  # the session no longer fits the model's context
    "lost_session",  # the session to resume is unknown to the host
    "usage_limit",  # the plan's allowance is used up until `resets_at`
    "auth",  # not signed in, or a bad key
    "lasting",  # anything else that trying again will not cure
    "timeout",  # Goalkeeper ended it: the turn took too long
    "budget",  # Goalkeeper ended it: the budget ran out
    "interrupted",  # Goalkeeper ended it: Ctrl-C, a pause, or the runner died
]


class Failure(Value, frozen=True):
    kind: FailureKind
    detail: str = ""
    resets_at: datetime | None = None


PAUSED = Failure("interrupted", "the goal was paused")
