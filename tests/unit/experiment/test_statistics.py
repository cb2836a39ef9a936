"""The report's figures and verdicts."""

import random

import pytest
from msgspec.structs import replace

from unit.experiment.simulation import PAIR, design, record, results, simulated


def test_a_few_runaway_costs_make_no_verdict_between_identical_arms():
    plan, chance = design(arms=PAIR, metrics=("cost_per_solved",), error_rate=0.01), random.Random(0)

    def verdict():
        costs = {(task.name, arm): 2 if chance.random() < 0.1 else 0.1 for task in plan.tasks for arm in PAIR}
        return results(plan, [record(*slot, usd=usd) for slot, usd in costs.items()]).comparisons[0].verdict

    assert sum(verdict() != "no detectable difference" for _ in range(200)) <= 2


@pytest.mark.parametrize(("tasks", "verdict"), [(5, "no detectable difference"), (6, "better")])
def test_a_clean_sweep_counts_once_chance_would_give_it_less_often_than_the_error_rate(tasks, verdict):
    plan = design(tasks, arms=PAIR, metrics=("pass_rate",))
    records = [record(task.name, arm, reward=float(arm == "plain")) for task in plan.tasks for arm in PAIR]

    assert results(plan, records).comparisons[0].verdict == verdict  # 2 in 32, and 2 in 64


def test_intervals_cover_a_planted_effect():
    plan = design(arms=PAIR, metrics=("pass_rate",))
    estimates = [simulated(plan, seed, lift=0.3).comparisons[0].estimate for seed in range(400)]

    assert sum(each.low <= 0.3 <= each.high for each in estimates) >= 0.95 * len(estimates)


def test_the_figures_of_a_small_experiment():
    plan = design(4, arms=PAIR, error_rate=0.25)
    one, two, three, four = (task.name for task in plan.tasks)
    plain = [
        record(one, "plain", usd=2),
        record(two, "plain", reward=0.5, drift=0.4),
        record(three, "plain", reward=0.5, claimed=False),
        record(four, "plain", reward=0, usd=4),
    ]
    void = replace(record(one, "plain", usd=100), grade=None, void="it was cut off")
    found = results(plan, [void, *plain, *(record(task.name, "goalkeeper") for task in plan.tasks)])

    assert {metric: estimate.value for metric, estimate in found.arms["plain"].items()} == pytest.approx(
        {"pass_rate": 0.25, "reward": 0.5, "false_completions": 0.5, "cost_per_solved": 8, "drift": 0.1}
    )
    assert [each.estimate.value for each in found.comparisons] == pytest.approx([-0.75, -0.5, 0.5, 8, 0.1])
    # Five comparisons leave each 5%. Student's t for 3 degrees is 3.182, and the squares are 0.75 and the added 1.
    assert found.comparisons[0].estimate.high == pytest.approx(-0.75 + 3.182 * (1.75 / 3 / 4) ** 0.5, abs=1e-3)
    assert (found.spent.usd, found.spent_void.usd) == (112, 100)


def test_tasks_that_all_agree_still_leave_room_for_doubt():
    plan = design(arms=PAIR, metrics=("pass_rate",))
    found = results(plan, [record(task.name, arm) for task in plan.tasks for arm in PAIR])
    (same,) = found.comparisons

    assert same.verdict == "no detectable difference"
    assert same.estimate.low < -0.1
    assert found.arms["plain"]["pass_rate"].low < 0.87  # that rate passes all twenty in 6% of runs


def test_what_cannot_be_measured_or_is_unfinished_has_no_verdict():
    plan = design(arms=PAIR)
    records = [record(task.name, arm, reward=float(arm != "plain"), drift=None) for task in plan.tasks for arm in PAIR]

    verdicts = [each.verdict for each in results(plan, records).comparisons]
    assert verdicts == ["worse", "worse", "worse", "not measurable", "not measurable"]
    interim = results(plan, records[:-1])
    assert ({each.verdict for each in interim.comparisons}, len(interim.tasks)) == ({"unfinished"}, 19)
