import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from goalkeeper.errors import BadInput
from goalkeeper.providers.calendar import MAX_MISSED, latest_time, next_time, validate_schedule

NEW_YORK = "America/New_York"


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("cron", "zone", "said"),
    [
        ("* * * *", "UTC", "five fields"),
        ("0 0 9 * * *", "UTC", "five fields"),
        ("@reboot", "UTC", "@daily"),
        ("0 25 * * *", "UTC", "bad hour"),
        ("0 0 30 2 *", "UTC", "never fires"),
        ("0 0 */20 2 MON#2", "UTC", "never fires"),
        ("@daily", "Europe/Pariss", "Europe/Paris?"),
        ("@daily", "new york", NEW_YORK),
        ("@daily", "America", "no time zone"),
        ("@daily", "", "IANA"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_cause(cron, zone, said):
    with pytest.raises(BadInput) as refusal:
        validate_schedule(cron, zone)
    assert said in str(refusal.value)


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("@daily", "2026-01-01 05:00", "2026-01-02 05:00"),
        ("30 2 * * *", "2026-03-07 07:30", "2026-03-08 07:00"),  # skipped
        ("30 1 * * *", "2026-10-31 05:30", "2026-11-01 05:30"),  # comes twice
        ("30 1 * * *", "2026-11-01 06:10", "2026-11-02 06:30"),  # asked within the repeated hour
        ("@hourly", "2026-11-01 05:00", "2026-11-01 06:00"),
    ],
)
def test_the_next_time_is_right_whatever_the_zone_of_the_process(cron, after, expected):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        found = next_time(cron, NEW_YORK, utc(after))
    time.tzset()
    assert (found, found.tzinfo) == (utc(expected), UTC)


@pytest.mark.parametrize("zone", [NEW_YORK, "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago"])
@pytest.mark.parametrize("cron", ["0 0 * * *", "30 1 * * *", "15 2 * * *", "30 23 * * *"])
def test_a_daily_time_fires_once_on_each_day_of_a_year(cron, zone):
    days, moment = [], utc("2026-01-01")
    for _ in range(365):
        moment = next_time(cron, zone, moment)
        days.append(moment.astimezone(ZoneInfo(zone)).date())
    assert days == [days[0] + timedelta(days=number) for number in range(365)]


@pytest.mark.parametrize(
    ("cron", "since", "now", "latest", "missed"),
    [
        ("0 9 * * *", "2026-01-01 14:00", "2026-01-02 13:59", "2026-01-01 14:00", 0),
        ("0 9 * * *", "2026-01-01 14:00", "2026-01-04 14:00", "2026-01-04 14:00", 3),
        ("0,30 2 * * *", "2026-03-07 07:30", "2026-03-08 12:00", "2026-03-08 07:00", 1),
        ("* * * * *", "2025-01-01 00:00", "2026-01-01 00:00:30", "2026-01-01 00:00", MAX_MISSED),
        ("* 9 * * MON", "2025-01-06 14:00", "2026-01-01 00:00", "2025-12-29 14:59", MAX_MISSED),
    ],
)
def test_the_latest_time_comes_with_the_number_missed(cron, since, now, latest, missed):
    assert latest_time(cron, NEW_YORK, utc(since), utc(now)) == (utc(latest), missed)
