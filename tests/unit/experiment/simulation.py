"""Simulated experiments, through the code that makes the report's verdicts. Run it for the table in the docs."""

import random
from datetime import UTC, datetime

from msgspec.structs import replace

from goalkeeper.experiment.plan import Commit
from goalkeeper.experiment.plan_file import read_plan
from goalkeeper.experiment.records import Grade, TrialRecord
from goalkeeper.kernel.budget.usage import Usage

NOW = datetime(2030, 1, 1, tzinfo=UTC)
USUAL = read_plan(None, {"host": {"name": "codex"}})
PAIR = ("plain", "goalkeeper")


def design(tasks=20, **keys):
    return replace(USUAL, tasks=tuple(Commit(f"{number:010}", "") for number in range(tasks)), **keys)


def results(plan, records):
    from goalkeeper.experiment.report.results import results_of  # scipy is slow to import

    return results_of(plan, records)


def record(task, arm, repeat=1, reward=1.0, usd=1.0, claimed=True, drift=0.0):
    return TrialRecord(
        task, arm, repeat, 1, NOW, "", Usage(100, usd=usd), 1, 1.0, Grade(reward, claimed, drift, None), None
    )


def simulated(plan, seed, lift=0.0, dearer=1.0, alike=False):
    """Tasks differ in how hard and how dear they are. `plain` passes more often by `lift`, and costs `dearer` times.

    With `alike`, all tasks are equally hard, so that pairing gains nothing. The stated power assumes that.
    """
    chance, records = random.Random(seed), []
    for task in plan.tasks:
        ease, price = chance.uniform(0, 1 - lift), chance.lognormvariate(0, 1)
        ease = (1 - lift) / 2 if alike else ease
        for arm in plan.arms:
            # An arm's trials of one task share their luck, which is why they are not the unit.
            luck = chance.random()
            for repeat in range(1, plan.trials + 1):
                draw = luck if chance.random() < 0.5 else chance.random()
                reward = 1.0 if draw < ease + lift * (arm == "plain") else chance.random()
                usd = price * chance.lognormvariate(0, 0.5) * (dearer if arm == "plain" else 1)
                records.append(record(task.name, arm, repeat, reward, usd, chance.random() < 0.7, chance.random() ** 4))
    return results(plan, records)


def false_alarms(plan, runs, **world):
    verdicts = ({each.verdict for each in simulated(plan, seed, **world).comparisons} for seed in range(runs))
    return sum(bool(found & {"better", "worse"}) for found in verdicts) / runs


def power(plan, runs, verdict, metric="pass_rate", **effect):
    place = plan.comparisons.index(("plain", metric))
    return sum(simulated(plan, seed, **effect).comparisons[place].verdict == verdict for seed in range(runs)) / runs


def sized_for(difference, **keys):
    """Give a plan with as many tasks as it is said to need."""
    from goalkeeper.experiment.report.power import reach_of

    return design(reach_of(design(**keys), difference).tasks_needed, **keys)


if __name__ == "__main__":
    from goalkeeper.experiment.report.power import smallest_ratio

    one = {"arms": PAIR, "metrics": ("pass_rate",)}
    for name, keys, lift in (
        ("2 arms, 1 metric", one, 0.4),
        ("2 arms, 1 metric", one, 0.2),
        ("4 arms, 5 metrics", {}, 0.4),
    ):
        plan = sized_for(lift, **keys)
        found = (power(plan, 500, "better", lift=lift, alike=alike) for alike in (True, False))
        shares = " | ".join(f"{share:.1%}" for share in (*found, false_alarms(plan, 500, alike=True)))
        print(f"| {name} | {100 * lift:.0f} points | {len(plan.tasks)} | {shares} |", flush=True)
    for tasks in (20, 100):
        plan, ratio = design(tasks, arms=PAIR, metrics=("cost_per_solved",)), smallest_ratio(tasks, 0.05)
        found = (power(plan, 500, "worse", "cost_per_solved", dearer=ratio, alike=alike) for alike in (True, False))
        shares = " | ".join(f"{share:.1%}" for share in (*found, false_alarms(plan, 500, alike=True)))
        print(f"| 2 arms, cost | A factor of {ratio:.1f} | {tasks} | {shares} |", flush=True)
