"""The geometry of a goal's charts. Both axes run from 0 to 100, and the page stretches them."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from goalkeeper.views.timeline import Mark, Point
from goalkeeper.web.pages.contents import GoalPage
from goalkeeper.web.pages.wording import dollars, percent, short

MOST_COLUMNS = 80
FEWEST_COLUMNS = 4  # so that a first turn's bar does not fill the chart
MOST_MARKS = 16

Measure = Callable[[Sequence[Point]], float]


class Column(NamedTuple):
    """One turn or, in a long history, several. Its value stands at its right edge."""

    left: float
    right: float
    y: float
    label: str
    is_wasted: bool  # no turn of it was accepted


class Chart(NamedTuple):
    name: str
    title: str
    latest: str
    top: str
    columns: list[Column]
    line: str  # empty for a chart of bars
    limit: str
    marks: list[tuple[float, Mark]]
    end: str


class _Axis:
    def __init__(self, points: list[Point]) -> None:
        start, *turns = points
        size = -(-len(turns) // MOST_COLUMNS)
        self.groups = [[start], *(turns[at : at + size] for at in range(0, len(turns), size))]
        self.width = 100 / max(len(self.groups) - 1, FEWEST_COLUMNS)

    def chart(
        self,
        name: str,
        title: str,
        latest: str,
        value: Measure,
        written: Callable[[float], str],
        limit: Measure | None = None,
    ) -> Chart:
        """A chart with a limit to stay under or to reach has a line, and one without has bars."""
        values = [value(group) for group in self.groups]
        limits = [limit(group) for group in self.groups] if limit else []
        top = max(*values, *limits) or 1
        ys = [round(100 - 100 * each / top, 2) for each in values]
        columns = [
            Column(self._x(at - 1), self._x(at), ys[at], f"{_named(group)}: {written(values[at])}", _is_wasted(group))
            for at, group in enumerate(self.groups)
            if at
        ]
        line = "M" + "L".join(f"{self._x(at)} {y}" for at, y in enumerate(ys)) if limit else ""
        heights = [round(100 - 100 * each / top, 2) for each in limits]
        ceiling = "M0 " + "V".join(f"{y}H{self._x(at)}" for at, y in enumerate(heights)) if limit else ""
        end = f"turn {self.groups[-1][-1].turn:,}"
        return Chart(name, title, latest, written(top), columns, line, ceiling, self._marks(), end)

    def _marks(self) -> list[tuple[float, Mark]]:
        found = {
            (at, mark.kind): (self._x(at), mark)
            for at, group in enumerate(self.groups)
            for point in group
            for mark in point.marks
        }
        return list(found.values())[-MOST_MARKS:]

    def _x(self, place: int) -> float:
        return round(place * self.width, 2)


def of(page: GoalPage) -> list[Chart]:
    points = page.course.points
    if len(points) < 2:
        return []
    axis, last, card = _Axis(points), points[-1], page.card  # the captions say how things are now
    tests = axis.chart(
        "tests",
        "Tests passing",
        "{:,} of {:,}".format(*card.tests),
        lambda group: group[-1].tests[0],
        "{:,.0f}".format,
        lambda group: group[-1].tests[1],
    )
    budget = axis.chart(
        "budget", "Budget used", percent(card.budget_used), lambda group: group[-1].budget_used, percent, lambda _: 1
    )
    drift = axis.chart(
        "drift",
        "Drift",
        f"{percent(last.drift)} of its limit",
        lambda group: max(point.drift for point in group),
        percent,
        lambda _: 1,
    )
    return [tests, budget, _cost(axis, points), drift]


def _cost(axis: _Axis, points: list[Point]) -> Chart:
    """The chart is in tokens where a price is missing, since an empty bar would say that the turn was free."""
    if any(point.usage.unpriced for point in points):
        latest = f"{short(sum(point.usage.tokens for point in points))} in all"
        return axis.chart("cost", "Tokens a turn", latest, lambda group: fmean(p.usage.tokens for p in group), short)
    usd = sum(point.usage.usd for point in points)
    latest, written = (f"{dollars(usd)} in all", dollars) if usd else ("none reported", lambda _: "–")
    return axis.chart("cost", "Cost a turn", latest, lambda group: fmean(p.usage.usd for p in group), written)


def _named(group: list[Point]) -> str:
    return f"Turn {group[0].turn}" if len(group) == 1 else f"Turns {group[0].turn} to {group[-1].turn}"


def _is_wasted(group: list[Point]) -> bool:
    return all(point.recap and point.recap.grade in ("idle", "regressed", "lost") for point in group)
