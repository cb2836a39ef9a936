"""An experiment's verdicts, over thousands of simulated experiments."""

import pytest

from goalkeeper.experiment.plan import ARMS
from unit.experiment.simulation import PAIR, design, false_alarms, power


@pytest.mark.parametrize(
    ("plan", "runs"),
    [
        (design(arms=PAIR, metrics=("pass_rate",)), 600),
        (design(arms=PAIR, metrics=("cost_per_solved",)), 600),
        (design(5, arms=PAIR, metrics=("pass_rate",), trials=8), 400),
        (design(3, arms=PAIR), 600),
        (design(arms=ARMS), 200),
    ],
    ids=["one comparison", "cost", "many trials of few tasks", "three tasks", "35 comparisons"],
)
def test_identical_arms_differ_no_more_often_than_the_error_rate(plan, runs):
    assert false_alarms(plan, runs) <= plan.error_rate


def test_the_error_rate_is_the_plans_and_is_not_met_by_silence():
    assert 0.1 < false_alarms(design(arms=PAIR, metrics=("pass_rate",), error_rate=0.25), 300) <= 0.25


def test_a_planted_effect_is_found_in_its_direction():
    assert power(design(arms=PAIR, metrics=("pass_rate",), trials=3), 100, "better", lift=0.5) >= 0.9
    assert power(design(arms=PAIR, metrics=("cost_per_solved",), trials=3), 100, "worse", dearer=4) >= 0.9
