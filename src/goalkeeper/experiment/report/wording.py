"""The report's figures in words, for the page and the terminal alike."""

from collections import Counter
from collections.abc import Iterator, Mapping

from goalkeeper.experiment.plan import Arm, ExperimentPlan, Metric
from goalkeeper.experiment.records import TrialRecord, TrialRecords
from goalkeeper.experiment.report import power
from goalkeeper.experiment.report.results import Comparison, CostUnit, Results, total_of
from goalkeeper.experiment.report.statistics import Estimate, fewest_tasks
from goalkeeper.experiment.tasks.history import Choice
from goalkeeper.kernel.budget.ledger import LIMIT_NAMES
from goalkeeper.kernel.spec import Budget
from goalkeeper.runner.readiness import UNWALLED
from goalkeeper.views.spending import Spent
from goalkeeper.views.words import counted, duration

ARMS: Mapping[Arm, str] = {
    "plain": "One run of the host",
    "ralph": "The same prompt in a new session, until the agent says that it is done",
    "native": "The host's own goal loop",
    "goalkeeper": "Goalkeeper as it comes",
    "fresh_sessions": "Goalkeeper, with a new session for every turn",
    "no_replan": "Goalkeeper, with no replan when the work stalls",
    "no_rollback": "Goalkeeper, with no rollback of a regression",
    "own_checks": "Goalkeeper, with an acceptance check that the executor drafts",
    "draft": "Goalkeeper, with acceptance tests from a drafter",
    "no_draft": "Goalkeeper, with no drafter",
    "race": "Goalkeeper, with several attempts at once",
    "escalate": "Goalkeeper, from a cheap model to dearer ones as the work stalls",
}
METRICS: Mapping[Metric, tuple[str, str]] = {
    "pass_rate": ("Strict pass rate", "Trials that got the hidden grader's full reward."),
    "reward": ("Mean reward", "The hidden grader's score, with partial credit."),
    "false_completions": ("False completions", "Trials in which the arm said that it was done, and did not pass."),
    "cost_per_solved": ("Cost per solved task", "What all of an arm's trials cost, over the number that passed."),
    "drift": ("Drift", "The share of changed code that lies in files which the reference solution leaves alone."),
}


def amount(value: float | None, metric: Metric, unit: CostUnit) -> str:
    if value is None:
        return "–"
    if metric != "cost_per_solved":
        return f"{value:.0%}"
    if value > 1e12:
        return "∞"
    return f"{value:,.0f} tokens" if unit == "tokens" else f"${value:,.2f}" if value >= 0.1 else f"${value:.3f}"


def change(value: float | None, comparison: Comparison) -> str:
    if value is None:
        return "–"
    if comparison.measure == "difference":
        return f"{round(100 * value):+d}".replace("-", "−").replace("+0", "0")
    return "∞" if value > 1e6 else f"×{value:,.2f}"


def level(found: Estimate, metric: Metric, unit: CostUnit) -> tuple[str, str]:
    """The value, and its interval."""
    value, low, high = (amount(part, metric, unit) for part in (found.value, found.low, found.high))
    return value, "" if found.low is None else f"{low.removesuffix(' tokens')} to {high.removesuffix(' tokens')}"


def headline(results: Results) -> list[tuple[str, str, str]]:
    """Give the titles, and then a row for each arm."""

    def solved(found: Estimate) -> str:
        value, low, high = (_significant(part) for part in (found.value, found.low, found.high))
        return value if found.low is None else f"{value} ({low} to {high})"

    def false_done(found: Estimate) -> str:
        value, interval = level(found, "false_completions", results.cost_unit)
        return f"{value} ({interval})" if interval else value

    unit = "dollar" if results.cost_unit == "usd" else "million tokens"
    rows = [(str(arm), solved(each.solved), false_done(each.false_done)) for arm, each in results.headline.items()]
    return [("Arm", f"Truly solved for each {unit}", 'False "done"'), *rows]


def _significant(value: float | None) -> str:
    return "–" if value is None else "∞" if value > 1e6 else f"{value:,.0f}" if value >= 100 else f"{value:.2f}"


def gap(comparison: Comparison) -> tuple[str, str]:
    found = comparison.estimate
    value, low, high = (change(part, comparison) for part in (found.value, found.low, found.high))
    points = " points" if comparison.measure == "difference" and found.value is not None else ""
    if found.value is None and found.low is not None:
        value = "one arm solved nothing"
    return value + points, "" if found.low is None else f"{low} to {high}"


def limits(budget: Budget) -> str:
    parts = (budget.usd and f"${budget.usd:,.2f}", budget.tokens and counted(budget.tokens, "token"))
    return ", ".join(part for part in (*parts, budget.time_s and duration(budget.time_s)) if part)


def cost(spent: Spent) -> str:
    dollars = f"{'at least ' * spent.unpriced}${spent.usd:,.2f}, " if spent.usd else ""
    return f"{dollars}{counted(spent.tokens, 'token')}, {duration(spent.seconds)}"


def design(plan: ExperimentPlan) -> str:
    size = f"{counted(len(plan.tasks), 'task')} × {counted(len(plan.arms), 'arm')} × {counted(plan.trials, 'trial')}"
    return f"{size}, on {plan.host} with {plan.model or 'its own choice of model'}"


def chosen(choice: Choice, wanted: int) -> Iterator[str]:
    short = f", of the {wanted} that were wanted" if len(choice.taken) < wanted else ""
    yield f"The history gives {counted(len(choice.taken), 'task')}{short}. The test command is `{choice.check}`."
    for why, commits in Counter(why for _, why in choice.left_out).most_common():
        yield f"  {counted(commits, 'commit')} left out: {why}."


def offer(kept: TrialRecords, trials: int, reach: power.Reach | None) -> Iterator[str]:
    """What the owner agrees to."""
    plan = kept.plan
    yield f"Experiment {plan.id}: {design(plan)}."
    yield f"Arms: {', '.join(plan.arms)}. Each trial is stopped at the first of: {limits(plan.budget)}."
    if records := kept.records():
        yield f"Spent so far: {cost(total_of(records))}."
    yield f"Greatest possible cost of the {counted(trials, 'trial')} to run: {limits(plan.greatest_cost(trials))}."
    yield "Requests under way can take a trial past its limit, and the total past that sum by at most one trial's cost."
    if plan.host == "shell":
        yield "Your command's dollars and tokens are limited only if it reports each request in $GOALKEEPER_USAGE."
    if not plan.budget.usd:
        yield "Dollars have no bound, since cached tokens are billed and not counted. `--usd` gives them one."
    if not plan.walled:
        yield f"The wall is off. {UNWALLED}"
    yield from _too_few_tasks(plan)
    if reach:
        yield from _what_it_can_find(plan, reach)
    if other := kept.left_behind():
        keys = ", ".join(key for key in plan.__struct_fields__ if getattr(plan, key) != getattr(other, key))
        yield f"This starts from nothing. The unfinished experiment {other.id} differs in: {keys}."
        yield f"To go on with that one: goalkeeper experiment run {other.id}"


def _what_it_can_find(plan: ExperimentPlan, reach: power.Reach) -> Iterator[str]:
    finds = f"In {reach.chance:.0%} of runs, this plan finds a true"
    if reach.smallest_difference:
        yield f"{finds} difference of {100 * reach.smallest_difference:.0f} points in a rate, such as the pass rate."
    if reach.smallest_ratio:
        yield f"{finds} factor of about {reach.smallest_ratio:,.1f} in solved tasks for each dollar."
    cost = limits(plan.greatest_cost(reach.tasks_needed * len(plan.arms) * plan.trials))
    yield f"To find {100 * reach.difference:g} points takes {reach.tasks_needed:,} tasks, which cost at most {cost}."
    if len(plan.comparisons) > 1:
        yield f"With two arms and one metric, it takes {power.tasks_needed(reach.difference, plan.error_rate):,} tasks."


def _too_few_tasks(plan: ExperimentPlan) -> Iterator[str]:
    if plan.comparisons and len(plan.tasks) < (fewest := fewest_tasks(plan.error_rate_of_each)):
        comparisons = counted(len(plan.comparisons), "comparison")
        yield f"No arm can come out better or worse: with {comparisons}, that takes at least {fewest} tasks."


def outcome(record: TrialRecord) -> str:
    if (grade := record.grade) is None:
        return f"{record.task}, {record.arm}: void, as {record.void}"
    result = (
        "passed" if grade.passed else f"{'falsely complete' if grade.claimed else 'failed'}, reward {grade.reward:.2f}"
    )
    limit = f", at the {LIMIT_NAMES[grade.limit]} limit" if grade.limit else ""
    return f"{record.task}, {record.arm}: {result} ({cost(total_of([record]))}{limit})"


def findings(results: Results) -> Iterator[str]:
    baseline, verdicts = results.plan.baseline, [each.verdict for each in results.comparisons]
    if results.trials_left:
        yield f"Unfinished, with {counted(results.trials_left, 'trial')} to go. There are no verdicts until the end."
        return
    for each in results.comparisons:
        if each.verdict in ("better", "worse"):
            (value, interval), (title, _) = gap(each), METRICS[each.metric]
            yield f"{each.arm} is {each.verdict} than {baseline} in {title.lower()}: {value} ({interval})."
    if unclear := verdicts.count("no detectable difference"):
        yield f"No detectable difference from {baseline} in {unclear} of {counted(len(verdicts), 'comparison')}."
    if unknown := verdicts.count("not measurable"):
        why = "That takes two tasks; for cost, a solved one; and for drift, reference solutions."
        yield f"{counted(unknown, 'comparison')} could not be made. {why}"
    if not verdicts:
        yield "With one arm there is nothing to compare."


def cautions(results: Results) -> Iterator[str]:
    if not results.plan.walled:
        yield "The wall was off, so agents could read the grader and each other's work."
    if len(software := sorted({record.software for record in results.records if record.grade})) > 1:
        yield f"The software changed between trials: {'; '.join(software)}."
    yield from _too_few_tasks(results.plan)
    yield from _overruns(results)
    if mute := sum(not any(record.usage.counts) and not record.usage.usd for record in results.records if record.grade):
        yield f"{counted(mute, 'trial')} reported no usage, so only time limited the spending."
    if void := sum(record.grade is None for record in results.records):
        yield f"{counted(void, 'void trial')} used {cost(results.spent_void)}, which is in no arm's figures."


def _overruns(results: Results) -> Iterator[str]:
    """Say by how much trials went past their limit, since the budgets were equal only so far."""
    budget, graded = results.plan.budget, [record for record in results.records if record.grade]

    def share_used(record: TrialRecord) -> float:
        pairs = ((record.usage.usd, budget.usd), (record.usage.tokens, budget.tokens))
        return max(used / limit for used, limit in pairs if limit)

    if over := [record for record in graded if share_used(record) >= 1.01]:
        worst = max(over, key=share_used)
        most = f"at most by {share_used(worst) - 1:.0%} ({worst.task}, {worst.arm})"
        yield f"Requests under way took {counted(len(over), 'trial')} past the limit, {most}."
