"""An experiment's verdicts, over thousands of simulated experiments."""

import pytest

from goalkeeper.experiment.plan import ARMS
from unit.experiment.simulation import PAIR, design, false_alarms, power, sized_for


@pytest.mark.parametrize(
    ("plan", "runs"),
    [
        (design(arms=PAIR, metrics=("pass_rate",)), 600),
        (design(arms=PAIR, metrics=("cost_per_solved",)), 600),
        (design(5, arms=PAIR, metrics=("pass_rate",), trials=8), 400),
        (design(3, arms=PAIR), 600),
        (design(arms=ARMS), 200),
    ],
    ids=["one comparison", "cost", "many trials of few tasks", "three tasks", "every arm"],
)
def test_identical_arms_differ_no_more_often_than_the_error_rate(plan, runs):
    assert false_alarms(plan, runs) <= plan.error_rate


def test_the_error_rate_is_the_plans_and_is_not_met_by_silence():
    assert 0.1 < false_alarms(design(arms=PAIR, metrics=("pass_rate",), error_rate=0.25), 300) <= 0.25


def test_a_planted_effect_is_found_in_its_direction():
    assert power(design(arms=PAIR, metrics=("pass_rate",), trials=3), 100, "better", lift=0.5) >= 0.9
    assert (
        power(design(arms=PAIR, metrics=("cost_per_solved",), trials=3), 100, "worse", "cost_per_solved", dearer=4)
        >= 0.9
    )


@pytest.mark.parametrize("keys", [{"arms": PAIR, "metrics": ("pass_rate",)}, {}], ids=["one comparison", "usual"])
def test_the_tasks_that_a_difference_is_said_to_need_find_it_as_often_as_is_said(keys):
    plan = sized_for(0.4, **keys)

    assert power(plan, 300, "better", lift=0.4, alike=True) == pytest.approx(0.8, abs=0.07)  # three standard errors
    assert false_alarms(plan, 300, alike=True) <= plan.error_rate


def test_the_factor_in_cost_that_a_plan_is_said_to_find_is_found():
    from goalkeeper.experiment.report.power import smallest_ratio

    plan, ratio = design(50, arms=PAIR, metrics=("cost_per_solved",)), smallest_ratio(50, 0.05)

    assert 0.73 <= power(plan, 300, "worse", "cost_per_solved", dearer=ratio, alike=True) <= 0.92
