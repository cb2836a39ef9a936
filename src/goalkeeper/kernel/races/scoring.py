"""Ranking an attempt by what the checks say of it. An agent's own word only breaks ties."""

from collections.abc import Iterator, Sequence

from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.races.state import Score
from goalkeeper.kernel.turns import stalls
from goalkeeper.kernel.turns.result import Outcome
from goalkeeper.kernel.turns.state import Turn, Validation

_NO_VALUE = -1e308  # ranks below any, and JSON has no infinity


def score_of(goal: Goal, turn: Turn, found: Validation, outcome: Outcome | None) -> Score:
    todo, work = goal.root_of(turn.todo), goal.lanes[turn.lane]
    verdicts = [each for each in found.verdicts if each.goal_version == goal.version]
    passing = {each.check for each in verdicts if each.passed}
    draft = found.draft.draft if found.draft else goal.drafts.get(todo.id)
    needed = {*todo.checks, *([draft.check] if draft and draft.check and draft.requirements else [])}
    passes_draft = not (draft and draft.is_unfinished)
    run = draft.run if draft and not passes_draft else None  # a draft that passes is among the verdicts' tests

    regressed, tampered = stalls.regressed(found), bool(found.proposal or found.unfit_checks)
    inherited = {each.exhibit for name, each in work.verdicts.items() if goal.is_current(name, turn.lane)}
    amended = {name for each in verdicts if each.exhibit not in inherited for name in each.amended}
    is_met = bool(verdicts) and needed <= passing and passes_draft and not regressed
    wins = is_met and not (amended or tampered)
    rank = (
        *(wins, not regressed, is_met, len(passing & needed), len(passing)),
        *(passes_draft, run.passing if run else 0, sum(len(each.proved) for each in verdicts)),
        *_metrics(goal, verdicts),
        *(not tampered, -len(amended), sum(each.gained for each in verdicts)),
        *(outcome == "ask", found.content_digest not in work.seen),
    )
    passed = sum(each.tests.passed for each in verdicts) + (run.passing if run else 0)
    failed = sum(each.tests.failed for each in verdicts) + (len(run.failing) if run else 0)
    return Score(
        rank=tuple(map(float, rank)),
        wins=wins,
        checks=(len(passing), len(verdicts)),
        tests=(passed, passed + failed),
        fault="regressed" if regressed else "tampered" if tampered else None,
        outcome=outcome,
    )


def _metrics(goal: Goal, verdicts: Sequence[Verdict]) -> Iterator[float]:
    values = {each.check: each.value for each in verdicts}
    for check in goal.spec.checks:
        if check.metric:
            value = values.get(check.id)
            yield _NO_VALUE if value is None else value if check.metric.direction == "higher" else -value
