"""The report's figures and verdicts."""

import math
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
    assert {arm: (each.solved.value, each.false_done.value) for arm, each in found.headline.items()} == {
        "plain": pytest.approx((1 / 8, 0.5)),
        "goalkeeper": (1, 0),
    }
    assert (found.spent.usd, found.spent_void.usd) == (112, 100)


def test_tasks_that_all_agree_still_leave_room_for_doubt():
    plan = design(arms=PAIR, metrics=("pass_rate",))
    found = results(plan, [record(task.name, arm) for task in plan.tasks for arm in PAIR])
    (same,) = found.comparisons

    assert same.verdict == "no detectable difference"
    assert same.estimate.low < -0.1
    assert found.arms["plain"]["pass_rate"].low < 0.87  # that rate passes all twenty in 6% of runs


@pytest.mark.parametrize(
    ("solved", "verdict"), [(0, "not measurable"), (2, "no detectable difference"), (16, "better")]
)
def test_an_arm_is_compared_with_one_that_solves_nothing(solved, verdict):
    plan = design(arms=PAIR, metrics=("cost_per_solved",))
    wins = {(task.name, "plain") for task in plan.tasks[:solved]}
    found = results(
        plan, [record(t.name, arm, reward=float((t.name, arm) in wins)) for t in plan.tasks for arm in PAIR]
    )

    assert (found.comparisons[0].verdict, found.headline["goalkeeper"].solved.value) == (verdict, 0)


@pytest.mark.parametrize("error_rate", [0.05, 0.25])
def test_the_stated_chance_is_that_of_the_reports_own_verdicts(error_rate):
    """Ten tasks can fall in so few ways that each is put to the report."""
    from goalkeeper.experiment.report.power import chance_to_find

    plan, chance = design(10, arms=PAIR, metrics=("pass_rate",), error_rate=error_rate), 0
    for wins, losses in ((one, other) for one in range(11) for other in range(11 - one)):
        rewards = [(1, 0)] * wins + [(0, 1)] * losses + [(1, 1)] * (10 - wins - losses)
        records = [
            record(task.name, arm, reward=pair[n])
            for task, pair in zip(plan.tasks, rewards, strict=True)
            for n, arm in enumerate(PAIR)
        ]
        if results(plan, records).comparisons[0].verdict == "better":
            ways = math.comb(10, wins) * math.comb(10 - wins, losses)
            chance += ways * 0.64**wins * 0.04**losses * 0.32 ** (10 - wins - losses)  # the arms pass 80% and 20%

    assert chance_to_find(0.6, 10, error_rate) == pytest.approx(chance, abs=1e-6)


def test_the_tasks_needed_are_the_fewest_that_find_the_difference():
    from goalkeeper.experiment.report.power import smallest_difference, tasks_needed

    needed = tasks_needed(0.2, 0.05)

    assert (smallest_difference(needed, 0.05), smallest_difference(needed - 1, 0.05)) == (0.2, 0.21)
    assert (tasks_needed(1, 0.05), smallest_difference(5, 0.05)) == (6, None)


def test_what_cannot_be_measured_or_is_unfinished_has_no_verdict():
    plan = design(arms=PAIR)
    records = [record(task.name, arm, reward=float(arm != "plain"), drift=None) for task in plan.tasks for arm in PAIR]

    verdicts = [each.verdict for each in results(plan, records).comparisons]
    assert verdicts == ["worse", "worse", "worse", "worse", "not measurable"]
    interim = results(plan, records[:-1])
    assert ({each.verdict for each in interim.comparisons}, len(interim.tasks)) == ({"unfinished"}, 19)
