"""What to do about a host that failed."""

from datetime import datetime, timedelta

from goalkeeper.kernel.spec import HostSpec
from goalkeeper.kernel.turns.failure import Failure

UNKNOWN_RESET = timedelta(minutes=30)
LONGEST_BACKOFF = timedelta(minutes=15)
BACKOFF_FACTOR = 3
SPENT_TRIES = ("timeout", "crash", "overflow")  # a reader that ends so has given no usable answer; its rounds bound it
RETRIES_WITHOUT_A_CAUSE = 2  # a hang or a crash names no passing cause, so it is less likely to cure itself


def is_hosts_fault(failure: Failure) -> bool:
    return failure.kind not in ("interrupted", "budget")


def may_retry(host: HostSpec, failure: Failure, failures_in_a_row: int) -> bool:
    if failure.kind in ("auth", "lasting"):
        return False
    if failure.kind in ("overloaded", "usage_limit"):
        return failures_in_a_row <= host.retries
    return failures_in_a_row <= min(host.retries, RETRIES_WITHOUT_A_CAUSE)


def retry_at(host: HostSpec, failure: Failure, failures_in_a_row: int, now: datetime) -> datetime | None:
    """When to start the host again; None is at once."""
    steps = min(max(failures_in_a_row - 1, 0), 20)
    backoff = timedelta(seconds=min(host.backoff_s * BACKOFF_FACTOR**steps, LONGEST_BACKOFF.total_seconds()))
    if failure.kind == "usage_limit":
        return max(failure.resets_at or now + UNKNOWN_RESET, now + backoff)
    return now + backoff if failure.kind in ("overloaded", "crash") else None
