"""What a plan can find, worked out before it is run, for the very test that gives the report its verdicts.

Nothing is known of the arms yet, so this takes the hardest usual case: each solves about half of the tasks, one arm's
result says nothing of the other's, and a repeated trial only repeats its result.
"""

import math
from bisect import bisect_left

import numpy as np
from scipy import stats  # type: ignore[import-untyped]

from goalkeeper.experiment.plan import ExperimentPlan
from goalkeeper.experiment.report.statistics import fewest_tasks
from goalkeeper.views.base import View

POWER = 0.8
# Of the logarithm of a ratio of costs per solved task, for one task. Each arm adds 1 by solving half of the tasks,
# and 0.75 by its costs, if those are log-normal with a sigma of 1 between tasks and of 0.5 within one.
# The sum, 3.5, is rounded up, since simulation shows that it falls a little short.
_RATIO_VARIANCE = 4


class Reach(View, frozen=True):
    chance: float  # of a verdict, for each of the figures below
    difference: float  # in a rate; the owner asked about this one
    tasks_needed: int
    smallest_difference: float | None  # none: the plan compares no rate, or has too few tasks for any verdict
    smallest_ratio: float | None  # of costs per solved task


def reach_of(plan: ExperimentPlan, difference: float) -> Reach | None:
    if not plan.comparisons:
        return None
    tasks, error_rate = len(plan.tasks), plan.error_rate_of_each
    compares_cost = "cost_per_solved" in plan.metrics and tasks >= fewest_tasks(error_rate)
    return Reach(
        POWER,
        difference,
        tasks_needed(difference, error_rate),
        smallest_difference(tasks, error_rate) if plan.metrics != ("cost_per_solved",) else None,
        smallest_ratio(tasks, error_rate) if compares_cost else None,
    )


def chance_to_find(difference: float, tasks: int, error_rate: float) -> float:
    """Give the chance of a verdict on a true difference of two rates, summed over the ways in which tasks can fall."""
    if tasks < 2:
        return 0
    wins, losses = ((1 + difference) / 2) ** 2, ((1 - difference) / 2) ** 2
    disagreements = stats.binom(tasks, wins + losses)
    split = np.arange(disagreements.ppf(1e-9), disagreements.isf(1e-9) + 1)
    # On passes and failures, the permutation test is the sign test, and the interval depends only on the two counts.
    t = stats.t.isf(error_rate / 2, tasks - 1)
    lead = t * np.sqrt(tasks * (split + 1) / (tasks - 1 + t**2))
    too_few_wins = np.maximum(stats.binom.isf(error_rate / 2, split, 0.5), (split + lead) // 2)
    return float(disagreements.pmf(split) @ stats.binom.sf(too_few_wins, split, wins / (wins + losses)))


def tasks_needed(difference: float, error_rate: float) -> int:
    def suffice(tasks: int) -> bool:
        return chance_to_find(difference, tasks, error_rate) >= POWER

    plenty = 2
    while not suffice(plenty):
        plenty *= 2
    return bisect_left(range(plenty), True, lo=plenty // 2, key=suffice)


def smallest_difference(tasks: int, error_rate: float) -> float | None:
    """Give it in whole points, or None if even a clean sweep would get no verdict."""
    points = bisect_left(range(101), True, key=lambda each: chance_to_find(each / 100, tasks, error_rate) >= POWER)
    return points / 100 if points <= 100 else None


def smallest_ratio(tasks: int, error_rate: float) -> float:
    """Give the factor in cost per solved task that is found. Unlike a rate's figure, it is an approximation."""
    quantiles = stats.t.isf(error_rate / 2, tasks - 1) + stats.t.ppf(POWER, tasks - 1)
    return math.exp(quantiles * math.sqrt((_RATIO_VARIANCE + 4 / tasks) / tasks))  # the 4 is the flipped task
