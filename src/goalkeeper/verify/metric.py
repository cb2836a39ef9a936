"""Finding a metric check's number in what it printed."""

import math
import re

from goalkeeper.kernel.acceptance.metric import Metric

_NUMBER = re.compile(r"(?<![\w.,])[-+]?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d+)?")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def value_in(stdout: str, metric: Metric) -> float | None:
    """Find the metric's value. Of several matches the worst counts, since the code under test can print too."""
    text = _COLOURS.sub("", stdout)
    if metric.pattern:
        texts = [found[1 if found.re.groups else 0] or "" for found in re.finditer(metric.pattern, text, re.MULTILINE)]
    else:
        texts = text.strip().splitlines()[-1:]
    values = [value for value in map(_last_number, texts) if value is not None]
    return metric.worst(values) if values and len(values) == len(texts) else None


def _last_number(text: str) -> float | None:
    numbers = _NUMBER.findall(text)
    value = float(numbers[-1].replace(",", "")) if numbers else math.nan
    return value if math.isfinite(value) else None
