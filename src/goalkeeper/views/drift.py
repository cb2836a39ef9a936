"""How far a goal's work has drifted."""

from goalkeeper.kernel.drift.measures import MeasureName, is_met, measures
from goalkeeper.kernel.drift.state import Reading
from goalkeeper.kernel.goal import Goal
from goalkeeper.views.base import View


class MeasureView(View, frozen=True):
    name: MeasureName
    value: float
    limit: float
    past_limit: bool
    finding: str


class ServiceView(View, frozen=True):
    id: str
    met: bool
    last_served_turn: int | None


class DriftView(View, frozen=True):
    goal: str
    version: int
    since_turn: int
    opens_gate: bool  # on passing a limit
    gate: str | None  # the one that awaits an answer
    measures: list[MeasureView]  # each from the lane where it is worst
    requirements: list[ServiceView]
    turns: int  # this and the rest are totals after `since_turn`
    lines: int
    stray_lines: int
    tokens: int
    stray_tokens: int
    steps_added: int
    steps_dropped: int
    reading: Reading | None  # the latest by a model


def drift_of(goal: Goal) -> DriftView:
    drift, totals = goal.drift, goal.drift.totals
    by_name = zip(*(measures(goal, lane) for lane in goal.lanes), strict=True)
    worst = (max(lanes, key=lambda each: (each.passed, each.value)) for lanes in by_name)
    return DriftView(
        goal=goal.id,
        version=goal.version,
        since_turn=drift.since_turn,
        opens_gate=goal.spec.drift.gate,
        gate=next((gate.id for gate in goal.gates.values() if gate.kind == "drift" and gate.unanswered), None),
        measures=[MeasureView(each.name, each.value, each.limit, each.passed, each.finding) for each in worst],
        requirements=[
            ServiceView(each.id, is_met(goal, each), drift.served.get(each.id)) for each in goal.spec.all_requirements
        ],
        turns=totals.turns,
        lines=totals.lines,
        stray_lines=totals.stray_lines,
        tokens=totals.tokens,
        stray_tokens=totals.stray_tokens,
        steps_added=totals.steps_added,
        steps_dropped=totals.steps_dropped,
        reading=drift.reading,
    )
