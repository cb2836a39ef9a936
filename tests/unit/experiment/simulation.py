"""Simulated experiments, through the code that makes the report's verdicts. Run it for the table in the docs."""

import random
from datetime import UTC, datetime

from msgspec.structs import replace

from goalkeeper.experiment.plan import ARMS
from goalkeeper.experiment.plan_file import read_plan
from goalkeeper.experiment.records import Grade, TrialRecord
from goalkeeper.kernel.budget.usage import Usage

NOW = datetime(2030, 1, 1, tzinfo=UTC)
USUAL = read_plan(None, {"host": {"name": "codex"}})
PAIR = ("plain", "goalkeeper")


def design(tasks=20, **keys):
    return replace(USUAL, tasks=USUAL.tasks[:tasks], **keys)


def results(plan, records):
    from goalkeeper.experiment.report.results import results_of  # scipy is slow to import

    return results_of(plan, records)


def record(task, arm, repeat=1, reward=1.0, usd=1.0, claimed=True, drift=0.0):
    return TrialRecord(
        task, arm, repeat, 1, NOW, "", Usage(100, usd=usd), 1, 1.0, Grade(reward, claimed, drift, None), None
    )


def simulated(plan, seed, lift=0.0, dearer=1.0):
    """Tasks differ in how hard and how dear they are. `plain` passes more often by `lift`, and costs `dearer` times."""
    chance, records = random.Random(seed), []
    for task in plan.tasks:
        ease, price = chance.uniform(0, 1 - lift), chance.lognormvariate(0, 1)
        for arm in plan.arms:
            # An arm's trials of one task share their luck, which is why they are not the unit.
            luck = chance.random()
            for repeat in range(1, plan.trials + 1):
                draw = luck if chance.random() < 0.5 else chance.random()
                reward = 1.0 if draw < ease + lift * (arm == "plain") else chance.random()
                usd = price * chance.lognormvariate(0, 0.5) * (dearer if arm == "plain" else 1)
                records.append(record(task.name, arm, repeat, reward, usd, chance.random() < 0.7, chance.random() ** 4))
    return results(plan, records)


def false_alarms(plan, runs):
    verdicts = ({each.verdict for each in simulated(plan, seed).comparisons} for seed in range(runs))
    return sum(bool(found & {"better", "worse"}) for found in verdicts) / runs


def power(plan, runs, verdict, **effect):
    return sum(simulated(plan, seed, **effect).comparisons[0].verdict == verdict for seed in range(runs)) / runs


if __name__ == "__main__":
    one = {"arms": PAIR, "metrics": ("pass_rate",)}
    designs = {
        "2 arms, 1 metric, 1 trial": design(**one),
        "2 arms, 1 metric, 3 trials": design(**one, trials=3),
        "4 arms, 5 metrics, 1 trial (the usual plan)": design(),
        "8 arms, 5 metrics, 3 trials": design(arms=ARMS, trials=3),
    }
    for name, plan in designs.items():
        shares = [false_alarms(plan, 1000), *(power(plan, 200, "better", lift=lift) for lift in (0.2, 0.4, 0.6))]
        print(f"| {name} | {shares[0]:.1%} |", *(f"{share:.0%} |" for share in shares[1:]))
