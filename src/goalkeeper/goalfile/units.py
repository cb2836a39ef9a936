"""Durations and amounts as people write them. A ValueError says what was expected."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime

LARGEST = 10**15
LONGEST_S = 3660 * 86_400
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_UNIT = r"s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?"
_TIME_PART = rf"([0-9]+(?:\.[0-9]+)?)\s*({_UNIT})\s*"


def duration_s(value: object) -> float:
    expected = 'a duration with its unit, such as "90s", "45m", "1h30m" or "2d"'
    text = str(value).strip().lower()
    if not re.fullmatch(f"(?:{_TIME_PART})+", text):
        raise ValueError(expected)
    seconds = sum(float(number) * _SECONDS[unit[0]] for number, unit in re.findall(_TIME_PART, text))
    if seconds > LONGEST_S:
        raise ValueError('a duration of at most ten years, such as "30d"')
    return _positive(seconds, expected)


def count(value: object) -> int:
    expected = 'a whole number above 0, such as 20, "500k" or "2M"'
    if isinstance(value, str):
        written = re.fullmatch(r"([0-9]{1,3}(?:[,_ ][0-9]{3})+|[0-9]+(?:\.[0-9]+)?)\s*([kmb]?)", value.strip().lower())
        if not written or ("." in written[1] and not written[2]):  # "2.000" is two, or two thousand
            raise ValueError(expected)
        value = round(float(re.sub("[,_ ]", "", written[1])) * _SCALES[written[2]], 6)
    number = _positive(value, expected)
    if not number.is_integer():
        raise ValueError(expected)
    return int(number)


def count_or_zero(value: object) -> int:
    return 0 if str(value) == "0" else count(value)


def dollars(value: object) -> float:
    expected = "an amount of dollars above 0, such as 10 or 2.50"
    if isinstance(value, str):
        if not re.fullmatch(r"\$?[0-9]*\.?[0-9]+", value.strip()):
            raise ValueError(expected)
        value = float(value.strip().removeprefix("$"))
    return _positive(value, expected)


def whole_number(value: object) -> int:
    if isinstance(value, bool) or not re.fullmatch(r"[+-]?[0-9]{1,9}", str(value).strip()):
        raise ValueError("a whole number, such as 1 or -1")
    return int(str(value))


def number(value: object) -> float:
    written = str(value).strip()
    if not re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]{1,2})?", written):
        raise ValueError("a number, such as 200 or 0.95")
    return float(written)


def margin(value: object) -> float:
    if (found := number(value)) < 0:
        raise ValueError("a number that is not negative, in the metric's own unit")
    return found


def share(value: object) -> float:
    written = str(value).strip()
    with suppress(ValueError):
        if 0 < (found := number(written.removesuffix("%")) / (100 if written.endswith("%") else 1)) <= 1:
            return found
    raise ValueError('a share above 0 and up to 1, such as 0.7 or "70%"')


def weight(value: object) -> float:
    try:
        return dollars(value)
    except ValueError:
        raise ValueError("a number above 0, such as 2 or 0.5") from None


def instant(value: object) -> datetime:
    """Read a date and time. One with no offset is refused, since the daemon may be in another time zone."""
    try:
        found = value if isinstance(value, datetime) else datetime.fromisoformat(str(value).strip())
        if found.tzinfo:
            return found.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise ValueError("a date and time with its offset, such as 2030-01-31T09:00:00+01:00")


def _positive(value: object, expected: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= LARGEST or math.isnan(value):
        raise ValueError(expected)
    return float(value)
