"""An experiment's figures and verdicts. This is the report's JSON."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Literal

from goalkeeper.experiment.plan import METRICS, Arm, ExperimentPlan, Metric
from goalkeeper.experiment.records import Grade, TrialRecord
from goalkeeper.experiment.report import statistics
from goalkeeper.experiment.report.statistics import Estimate, Yield
from goalkeeper.kernel.budget.ledger import Ledger
from goalkeeper.views.base import View
from goalkeeper.views.spending import Spent, spent_of

Verdict = Literal["better", "worse", "no detectable difference", "not measurable", "unfinished"]
CostUnit = Literal["usd", "tokens"]

MORE_IS_BETTER = ("pass_rate", "reward")
_SHARES: Mapping[Metric, Callable[[Grade], float | None]] = {
    "pass_rate": lambda grade: grade.passed,
    "reward": lambda grade: grade.reward,
    "false_completions": lambda grade: grade.claimed and not grade.passed,
    "drift": lambda grade: grade.drift,
}


class Comparison(View, frozen=True):
    arm: Arm
    metric: Metric
    measure: Literal["difference", "ratio"]  # of the arm to the baseline
    estimate: Estimate
    verdict: Verdict


class Headline(View, frozen=True):
    solved: Estimate  # tasks that pass the hidden grader, for each dollar or else for each million tokens
    false_done: Estimate


class Results(View, frozen=True):
    experiment: str
    sha256: str
    plan: ExperimentPlan
    trials_left: int
    tasks: list[str]  # those that the figures rest on
    cost_unit: CostUnit
    headline: dict[Arm, Headline]
    arms: dict[Arm, dict[Metric, Estimate]]
    comparisons: list[Comparison]
    confidence: float  # of each comparison, so that all of them hold together at the plan's error rate
    spent: Spent  # by every trial
    spent_void: Spent  # the part of that which is in no arm's figures
    records: list[TrialRecord]


def results_of(plan: ExperimentPlan, records: Sequence[TrialRecord]) -> Results:
    sample = _Sample(plan, records)
    left = len(plan.tasks) * len(plan.arms) * plan.trials - sum(record.grade is not None for record in records)
    planned, each_rate = plan.comparisons, plan.error_rate_of_each
    return Results(
        experiment=plan.id,
        sha256=plan.sha256,
        plan=plan,
        trials_left=left,
        tasks=sample.tasks,
        cost_unit=sample.unit,
        headline={arm: sample.headline(arm, plan.error_rate) for arm in plan.arms},
        arms={arm: {metric: sample.estimate(arm, metric, plan.error_rate) for metric in METRICS} for arm in plan.arms},
        comparisons=[_compare(sample, arm, plan.baseline, metric, each_rate, not left) for arm, metric in planned],
        confidence=1 - each_rate,
        spent=total_of(records),
        spent_void=total_of([record for record in records if record.grade is None]),
        records=list(records),
    )


def total_of(records: Sequence[TrialRecord]) -> Spent:
    return spent_of(sum((Ledger(each.starts, 0, each.usage, each.seconds) for each in records), Ledger()))


class _Sample:
    """The rounds that every arm has finished, as a mean for each task."""

    def __init__(self, plan: ExperimentPlan, records: Sequence[TrialRecord]) -> None:
        rounds = defaultdict[tuple[str, int], list[TrialRecord]](list)
        for record in records:
            if record.grade:
                rounds[record.task, record.repeat].append(record)
        paired = [record for trials in rounds.values() if len(trials) == len(plan.arms) for record in trials]
        self.tasks = sorted({record.task for record in paired})
        priced = any(each.usage.usd for each in paired) and not any(each.usage.unpriced for each in paired)
        self.unit: CostUnit = "usd" if priced else "tokens"
        self._trials = defaultdict[tuple[Arm, str], list[TrialRecord]](list)
        for record in paired:
            self._trials[record.arm, record.task].append(record)

    def shares(self, arm: Arm, metric: Metric) -> list[float]:
        """A task with no reference solution has no drift, in any arm."""
        by_task = (
            [_SHARES[metric](each.grade) for each in self._trials[arm, task] if each.grade] for task in self.tasks
        )
        return [fmean(value or 0 for value in values) for values in by_task if None not in values]

    def yields(self, arm: Arm) -> list[Yield]:
        costs = (fmean(getattr(each.usage, self.unit) for each in self._trials[arm, task]) for task in self.tasks)
        return list(map(Yield, costs, self.shares(arm, "pass_rate")))

    def headline(self, arm: Arm, error_rate: float) -> Headline:
        solved = statistics.solved_for(1 if self.unit == "usd" else 1e6, self.yields(arm), error_rate)
        return Headline(solved, self.estimate(arm, "false_completions", error_rate))

    def estimate(self, arm: Arm, metric: Metric, error_rate: float) -> Estimate:
        if metric == "cost_per_solved":
            return statistics.cost_per_solved(self.yields(arm), error_rate)
        return statistics.share(self.shares(arm, metric), error_rate)


def _compare(sample: _Sample, arm: Arm, baseline: Arm, metric: Metric, error_rate: float, finished: bool) -> Comparison:
    if is_ratio := metric == "cost_per_solved":
        found = statistics.cost_ratio(sample.yields(arm), sample.yields(baseline), error_rate)
    else:
        found = statistics.difference(sample.shares(arm, metric), sample.shares(baseline, metric), error_rate)
    # Whoever could stop at the first good verdict would not have the stated error rate.
    verdict = _verdict(found, 1 if is_ratio else 0, metric in MORE_IS_BETTER) if finished else "unfinished"
    return Comparison(arm, metric, "ratio" if is_ratio else "difference", found, verdict)


def _verdict(found: Estimate, no_effect: float, more_is_better: bool) -> Verdict:
    if found.low is None or found.high is None:
        return "not measurable"
    if found.low <= no_effect <= found.high:
        return "no detectable difference"
    return "better" if (found.low > no_effect) == more_is_better else "worse"
