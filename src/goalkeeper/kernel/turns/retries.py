"""What to do about a host that failed."""

from datetime import datetime, timedelta

from goalkeeper.kernel.spec import HostSpec
from goalkeeper.kernel.turns.failure import PAUSED, Failure

UNKNOWN_RESET = timedelta(minutes=30)
LONGEST_BACKOFF = timedelta(minutes=15)
BACKOFF_FACTOR = 3
OUTAGE_RETRIES = 54  # with the usual backoff they last twelve hours, which is a night
OUTAGE_FAILURES = 3  # in a row, before the work moves to a fall-back host
OUTAGE_REST = timedelta(minutes=15)  # and for so long it stays there
_PROVIDERS_FAULT = ("overloaded", "usage_limit")
SPENT_TRIES = ("timeout", "crash", "overflow")  # a reader that ends so has given no usable answer; its rounds bound it
RETRIES_WITHOUT_A_CAUSE = 2  # a hang or a crash names no passing cause, so it is less likely to cure itself


def is_hosts_fault(failure: Failure) -> bool:
    return failure.kind not in ("interrupted", "budget")


def may_retry(host: HostSpec, failure: Failure, failures_in_a_row: int) -> bool:
    if failure.kind in ("auth", "lasting"):
        return False
    retries = OUTAGE_RETRIES if host.retries is None else host.retries
    return failures_in_a_row <= (retries if failure.kind in _PROVIDERS_FAULT else min(retries, RETRIES_WITHOUT_A_CAUSE))


def costs_no_turn(failure: Failure | None, *, worked: bool) -> bool:
    """Neither the owner's pause nor a provider that would not serve may use up the budget of turns."""
    return failure == PAUSED or (failure is not None and failure.kind in _PROVIDERS_FAULT and not worked)


def is_worth_leaving(failure: Failure, failures_in_a_row: int) -> bool:
    """Whether the work should move to a fall-back host. A single server error does not make an outage."""
    return failure.kind == "usage_limit" or (failure.kind == "overloaded" and failures_in_a_row >= OUTAGE_FAILURES)


def retry_at(host: HostSpec, failure: Failure, failures_in_a_row: int, now: datetime) -> datetime | None:
    """When to start the host again; None is at once."""
    steps = min(max(failures_in_a_row - 1, 0), 20)
    backoff = timedelta(seconds=min(host.backoff_s * BACKOFF_FACTOR**steps, LONGEST_BACKOFF.total_seconds()))
    if failure.kind == "usage_limit":
        return max(failure.resets_at or now + UNKNOWN_RESET, now + backoff)
    return now + backoff if failure.kind in ("overloaded", "crash") else None
