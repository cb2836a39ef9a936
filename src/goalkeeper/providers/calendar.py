"""When a cron schedule fires, in its own time zone.

Daylight saving is handled as in Debian's cron. A fixed time that is skipped fires when the gap ends, and one that
comes twice fires the first time. A schedule with `*` for its minute or hour follows the clock as it runs.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from itertools import islice, takewhile
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from cronsim import CronSim, CronSimError

from goalkeeper.errors import BadInput

MAX_MISSED = 1000

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_HOW_TO_WRITE = (
    'Give the minute (0-59), hour (0-23), day of the month, month and day of the week, such as "0 9 * * MON-FRI", '
    "or one of @hourly, @daily, @weekly, @monthly and @yearly."
)
_ANY_TIME = datetime(2025, 1, 1, tzinfo=UTC)  # cronsim looks 50 years ahead, which covers every kind of year


def validate_schedule(cron: str, timezone: str) -> None:
    next_time(cron, timezone, _ANY_TIME)


def next_time(cron: str, timezone: str, after: datetime) -> datetime:
    """The first firing time strictly later than `after`, in UTC."""
    time = next(_times(cron, timezone, after), None)
    if time is None:
        raise _never_fires(cron)
    return time


def latest_time(cron: str, timezone: str, since: datetime, now: datetime) -> tuple[datetime, int]:
    """The last firing time up to `now`, and how many were missed before it, counted up to `MAX_MISSED`.

    `since` is itself a firing time, and is among the missed ones unless it is the last.
    """

    def times_after(start: datetime) -> Iterator[datetime]:
        return takewhile(lambda time: time <= now, _times(cron, timezone, start))

    later = list(islice(times_after(since), MAX_MISSED))
    if len(later) < MAX_MISSED:
        return max(later, default=since.astimezone(UTC)), len(later)
    window = timedelta(minutes=1)
    while not (recent := list(times_after(now.astimezone(UTC) - window))):
        window *= 2
    return recent[-1], MAX_MISSED


def _times(cron: str, timezone: str, after: datetime) -> Iterator[datetime]:
    previous = after.astimezone(UTC)
    for local in _parsed(cron, previous.astimezone(_zone(timezone))):
        # cronsim offers a past time from within a repeated hour, and the same time twice for a skipped one.
        if (time := local.astimezone(UTC)) > previous:
            yield time
            previous = time


def _parsed(cron: str, start: datetime) -> CronSim:
    expression = _SHORTHANDS.get(cron.strip().lower(), cron)
    fields = expression.split()
    if len(fields) != 5:
        raise BadInput("bad_schedule", f"The schedule {cron!r} does not have five fields.", _HOW_TO_WRITE)
    try:
        return CronSim(expression, start)
    except (CronSimError, ValueError) as error:
        if str(error) == "Bad day-of-month" and fields[2] in ("30", "31"):
            raise _never_fires(cron) from error
        raise BadInput("bad_schedule", f"The schedule {cron!r} has a {str(error).lower()}.", _HOW_TO_WRITE) from error


def _never_fires(cron: str) -> BadInput:
    return BadInput("bad_schedule", f"The schedule {cron!r} never fires.", "Choose a day that its months have.")


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        nearest = _nearest_zone(name)
        hint = f"Did you mean {nearest}?" if nearest else "Use an IANA name, such as Europe/Paris or UTC."
        raise BadInput("bad_timezone", f"There is no time zone named {name!r}.", hint) from error


def _nearest_zone(name: str) -> str | None:
    """A city alone is enough."""
    zones = sorted(available_timezones())
    by_spelling = {spelling.lower(): zone for zone in zones for spelling in (zone.rpartition("/")[2], zone)}
    matches = get_close_matches(name.lower().replace(" ", "_"), by_spelling, n=1)
    return by_spelling[matches[0]] if matches else None
