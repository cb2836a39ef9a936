"""The five measures of drift, each with its limit and its evidence."""

from collections.abc import Iterable, Sequence
from typing import Literal

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.drift.state import DriftLimits, Step
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import Requirement
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.state import TRUNK

MeasureName = Literal["unserved_turns", "stray_changes", "stray_tokens", "spread", "churn"]

SERVING_SHARE = 0.25  # of a turn's lines; a passing touch does not serve a requirement


class Measure(Value, frozen=True):
    name: MeasureName
    value: float
    limit: float
    passed: bool  # it has reached its limit, on enough evidence
    finding: str


def is_met(goal: Goal, requirement: Requirement, lane: str = TRUNK) -> bool:
    """Whether the latest verdicts show a requirement to be met. Guards alone show nothing in a goal with no proof."""
    judgement, verdicts = goal.evidence.judgements.get(requirement.id), goal.lanes[lane].verdicts
    if not all(verdicts[name].passed for name in requirement.checks if name in verdicts):
        return False
    if judgement:
        return judgement.ruling.verdict == "met"
    return requirement.id in goal.evidence.confirmed or (bool(requirement.checks) and goal.has_proof)


def unmet(goal: Goal, lane: str = TRUNK) -> list[str]:
    return [each.id for each in goal.spec.all_requirements if not is_met(goal, each, lane)]


def measures(goal: Goal, lane: str = TRUNK) -> list[Measure]:
    trail, limits = goal.drift.trails.get(lane, ()), goal.spec.drift
    return [_unserved(trail, limits, unmet(goal, lane)), *_shares(trail, limits), _spread(goal), _churn(goal)]


def _unserved(trail: Sequence[Step], limits: DriftLimits, waiting: list[str]) -> Measure:
    """Requirements may wait their turn, so a turn counts only if it served none of those that wait."""
    run: list[Step] = []
    for step in trail if waiting else ():
        serves = step.lines.owed + step.lines.unplaced >= SERVING_SHARE * step.lines.total
        run = [] if step.gained else run[1:] if serves else [*run, step]
    value = sum(1 if step.lines.stray or step.lines.finished else 0.5 for step in run)
    paths = _paths(step.aside for step in run)
    passed = value >= limits.unserved_turns and _is_enough(paths, sum(step.lines.total for step in run), limits)
    finding = f"no unmet requirement ({listed(waiting)}) was served in {_turns(run)}, which changed {listed(paths)}"
    return Measure("unserved_turns", value, limits.unserved_turns, passed, finding if run else "")


def _shares(trail: Sequence[Step], limits: DriftLimits) -> list[Measure]:
    """Each turn weighs the same in the share of changes, so that one generated file does not decide it."""
    steps = trail[-limits.window :]
    straying = [step for step in steps if step.lines.stray]
    paths = _paths(step.strays for step in straying)
    changes = sum(step.lines.stray_share for step in steps) / limits.window
    tokens = sum(step.tokens * step.lines.stray_share for step in steps) / (sum(step.tokens for step in steps) or 1)
    lasting = len(straying) >= limits.window and _is_enough(paths, sum(step.lines.stray for step in steps), limits)

    def share(name: MeasureName, what: str, value: float, limit: float) -> Measure:
        finding = f"{value:.0%} of the {what} in {_turns(steps)} served no requirement: {listed(paths)}"
        return Measure(name, round(value, 3), limit, lasting and value >= limit, finding if value else "")

    return [
        share("stray_changes", "changes", changes, limits.stray_changes),
        share("stray_tokens", "tokens", tokens, limits.stray_tokens),
    ]


def _spread(goal: Goal) -> Measure:
    folders, limits = [f"{name or '.'}/" for name in goal.drift.folders], goal.spec.drift
    passed = len(folders) >= limits.spread and goal.drift.totals.stray_lines >= limits.min_lines
    finding = f"the changes reach folders that the goal does not point to: {listed(folders, 6)}"
    return Measure("spread", len(folders), limits.spread, passed, finding if folders else "")


def _churn(goal: Goal) -> Measure:
    turns, limit = [str(turn) for turn in goal.drift.rewrites], goal.spec.drift.churn
    finding = f"the agent dropped unfinished steps of its plan, with no gain to show for it, in turn {listed(turns, 6)}"
    return Measure("churn", len(turns), limit, len(turns) >= limit, finding if turns else "")


def _is_enough(paths: list[str], lines: int, limits: DriftLimits) -> bool:
    """Tinkering with one file, or with a few lines, is the stall rule's business."""
    return len(paths) > 1 and lines >= limits.min_lines


def _paths(samples: Iterable[tuple[str, ...]]) -> list[str]:
    return list(dict.fromkeys(path for sample in samples for path in sample))


def _turns(steps: Sequence[Step]) -> str:
    numbers = [str(step.turn) for step in steps]
    if len(steps) < 2:
        return f"turn {listed(numbers)}"
    unbroken = steps[-1].turn - steps[0].turn < len(steps)
    return f"turns {numbers[0]} to {numbers[-1]}" if unbroken else f"turns {listed(numbers, 8)}"


def amount(name: MeasureName, value: float) -> str:
    return f"{value:.0%}" if name in ("stray_changes", "stray_tokens") else f"{value:g}"
