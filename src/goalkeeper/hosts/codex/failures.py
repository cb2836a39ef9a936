"""The kind of a Codex failure. Its events give only the message that Codex itself wrote for the error."""

import re
from datetime import UTC, datetime, timedelta

from goalkeeper.kernel.turns.failure import Failure, FailureKind

# The first match decides. An HTTP status comes first, because the server's own words follow it and may be anything.
_KINDS: tuple[tuple[str, FailureKind], ...] = (
    (r"status:? 401\b", "auth"),
    (r"status:? (408|409|429|5\d\d)\b", "overloaded"),
    (r"context window|context_length_exceeded|ran out of room", "overflow"),
    (r"status:? 4\d\d\b|^\s*\{", "lasting"),  # of a 400, Codex gives only the body
    (r"hit your usage limit", "usage_limit"),
    (r"access token|refresh token|(sign|log) in again|missing environment variable", "auth"),
    (r"quota exceeded|out of credits|spend cap|upgrade to", "lasting"),
    (r"high demand|at capacity|overloaded|rate limit|connection|disconnected|timed out|sending request", "overloaded"),
)
_RESET = re.compile(r"try again at (?:(\w{3} \d{1,2})\w\w, (\d{4}) )?(\d{1,2}:\d\d [AP]M)", re.IGNORECASE)
_MINUTE = timedelta(minutes=1)


def classify(message: str, recorded_reset: datetime | None, now: datetime) -> Failure:
    """`recorded_reset` is the time that the session file gives for an exhausted allowance, if it gives one."""
    kind = _kind(message)
    if kind != "usage_limit":
        return Failure(kind, message)
    stated = _stated_reset(message, now)
    if stated is None or (recorded_reset and recorded_reset >= stated):
        return Failure(kind, message, recorded_reset)
    return Failure(kind, message, stated + _MINUTE)  # the seconds were cut off


def _kind(message: str) -> FailureKind:
    for pattern, kind in _KINDS:
        if re.search(pattern, message, re.IGNORECASE):
            return kind
    return "crash"


def _stated_reset(message: str, now: datetime) -> datetime | None:
    """Codex gives local time, and the date only when that is not today."""
    found = _RESET.search(message)
    if not found:
        return None
    day = f"{found[1]} {found[2]}" if found[1] else f"{now.astimezone():%b %d %Y}"
    try:
        local = datetime.strptime(f"{day} {found[3]}", "%b %d %Y %I:%M %p")
        return max(local.replace(fold=fold).astimezone(UTC) for fold in (0, 1))  # the later of an hour that repeats
    except (ValueError, OverflowError):
        return None
