"""Confidence intervals in which the task is the unit, since trials of one task are alike.

They are Student's t intervals with one addition: the squared deviations get that of one more task on which the result
flipped. Without it, a few tasks that happen to agree would give an interval of no width.

That is an approximation, and a poor one where a few runaway trials make up most of the cost. So a comparison's
interval leaves out "no effect" only if an exact test agrees, which swaps the two arms' results within tasks.
"""

import functools
import hashlib
import math
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit  # type: ignore[import-untyped]

from goalkeeper.kernel.base import Value

_Array = NDArray[np.float64]
_MOST_SWAPS = 2**14


class Estimate(Value, frozen=True, omit_defaults=False):
    """None is unknown: a value that does not exist, or the bounds from a single task."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


class Yield(NamedTuple):
    """An arm's mean cost on a task, and the share of its trials that solved it."""

    cost: float
    solved: float


def share(values: Sequence[float], error_rate: float) -> Estimate:
    """Estimate a rate, with two flipped tasks.

    With one, a rate near 0 or 1 would be missed twice as often as stated.
    """
    return _interval(values, error_rate, math.sqrt(2), bounds=(0, 1))


def difference(ours: Sequence[float], theirs: Sequence[float], error_rate: float) -> Estimate:
    """Estimate the difference of two rates, task by task."""
    found = _interval([mine - other for mine, other in zip(ours, theirs, strict=True)], error_rate, bounds=(-1, 1))
    return _confirmed(found, error_rate, lambda: _chance(np.array(ours), np.array(theirs), lambda sums: sums))


def cost_per_solved(tasks: Sequence[Yield], error_rate: float) -> Estimate:
    if (found := _logarithms(tasks)) is None:
        return Estimate()
    return _raised(_interval(found.values, error_rate, found.flip))


def cost_ratio(ours: Sequence[Yield], theirs: Sequence[Yield], error_rate: float) -> Estimate:
    """Estimate the ratio of two costs per solved task, task by task.

    If one arm solved nothing there is no value, and only one bound, which is as if that arm had solved one task.
    """
    we_solved, they_solved = (any(task.solved for task in arm) for arm in (ours, theirs))
    mine, other = _logarithms(_with_one_solved(ours)), _logarithms(_with_one_solved(theirs))
    if mine is None or other is None or not (we_solved or they_solved):
        return Estimate()
    gaps = [one - two for one, two in zip(mine.values, other.values, strict=True)]
    found = _interval(gaps, error_rate, max(mine.flip, other.flip))
    if not (we_solved and they_solved) and found.low is not None:
        found = Estimate(None, -math.inf, found.high) if we_solved else Estimate(None, found.low, math.inf)
    arms = np.array(_with_one_solved(ours)), np.array(_with_one_solved(theirs))
    return _raised(_confirmed(found, error_rate, lambda: _chance(*arms, _log_cost)))


def solved_for(amount: float, tasks: Sequence[Yield], error_rate: float) -> Estimate:
    """Estimate how many tasks that much money, or that many tokens, will solve."""
    if not any(task.solved for task in tasks):
        return Estimate(0.0 if tasks else None)
    cost = cost_per_solved(tasks, error_rate)
    return Estimate(*(part and amount / part for part in (cost.value, cost.high, cost.low)))


def fewest_tasks(error_rate: float) -> int:
    """Give the fewest tasks at which chance alone lets one arm win them all less often than the error rate."""
    return math.ceil(math.log2(2 / error_rate))


def _with_one_solved(tasks: Sequence[Yield]) -> Sequence[Yield]:
    return tasks if any(task.solved for task in tasks) else [Yield(task.cost, 1 / len(tasks)) for task in tasks]


def _log_cost(sums: _Array) -> _Array:
    return np.log(sums[:, 0] / sums[:, 1])


def _confirmed(found: Estimate, error_rate: float, chance: Callable[[], float]) -> Estimate:
    """Stretch the interval to 0, unless so wide a gap is that rare between arms which do not differ."""
    if found.low is None or found.high is None or found.low <= 0 <= found.high or chance() <= error_rate:
        return found
    return Estimate(found.value, min(found.low, 0.0), max(found.high, 0.0))


def _chance(ours: _Array, theirs: _Array, level: Callable[[_Array], _Array]) -> float:
    """The share of swaps that leave the arms as far apart as they are. `level` is an arm's, from its sums."""
    swapped = _swaps(len(ours))
    kept = 1 - swapped
    with np.errstate(all="ignore"):  # an arm that is left with nothing solved counts as far apart
        gaps = abs(level(kept @ ours + swapped @ theirs) - level(kept @ theirs + swapped @ ours))
    return 1 - float(np.mean(gaps < gaps[0] - 1e-9))


@functools.lru_cache(maxsize=1)
def _swaps(tasks: int) -> _Array:
    """A row for each way to swap, or for a fixed random sample of them. The first swaps nothing."""
    if 2**tasks <= _MOST_SWAPS:
        return (np.arange(2**tasks)[:, None] >> np.arange(tasks) & 1).astype(np.float64)
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128().digest(_MOST_SWAPS * tasks // 8), np.uint8))
    bits[:tasks] = 0
    return bits.reshape(_MOST_SWAPS, tasks).astype(np.float64)


class _Logarithms(NamedTuple):
    values: list[float]
    flip: float  # what one solved task more or less does to a value


def _logarithms(tasks: Sequence[Yield]) -> _Logarithms | None:
    """A value for each task, whose mean is the logarithm of the cost per solved task: the delta method."""
    if not (any(task.cost for task in tasks) and any(task.solved for task in tasks)):
        return None
    cost, solved = fmean(task.cost for task in tasks), fmean(task.solved for task in tasks)
    return _Logarithms([math.log(cost / solved) + t.cost / cost - t.solved / solved for t in tasks], 1 / solved)


def _interval(
    values: Sequence[float], error_rate: float, flip: float = 1, bounds: tuple[float, float] = (-math.inf, math.inf)
) -> Estimate:
    if len(values) < 2:
        return Estimate(*values)
    tasks, mean = len(values), fmean(values)
    squares = sum((value - mean) ** 2 for value in values) + flip**2
    margin = float(stdtrit(tasks - 1, 1 - error_rate / 2)) * math.sqrt(squares / (tasks - 1) / tasks)
    return Estimate(mean, max(mean - margin, bounds[0]), min(mean + margin, bounds[1]))


def _raised(logarithm: Estimate) -> Estimate:
    parts = (logarithm.value, logarithm.low, logarithm.high)
    return Estimate(*(None if part is None else math.exp(max(min(part, 100), -100)) for part in parts))
