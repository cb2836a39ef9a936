"""How a goal has gone, turn by turn."""

from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from goalkeeper.kernel.budget.ledger import Ledger
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.drift.measures import measures
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.evolve import evolve
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lanes import events as lanes
from goalkeeper.kernel.lifecycle import events as lifecycle
from goalkeeper.kernel.turns import events as turns
from goalkeeper.kernel.turns.state import Recap
from goalkeeper.kernel.versions import events as versions
from goalkeeper.kernel.workspace import events as workspace
from goalkeeper.store.records import GoalRef, LogEntry
from goalkeeper.store.store import Store
from goalkeeper.views.base import View
from goalkeeper.views.board import tests_of
from goalkeeper.views.metrics import MetricCounts, Metrics, metrics_from
from goalkeeper.views.narration import narrate
from goalkeeper.views.rollbacks import rolled_back
from goalkeeper.views.spending import budget_used, share_of
from goalkeeper.views.words import line


class Mark(View, frozen=True):
    kind: Literal["rollback", "revision"]
    text: str


class Point(View, frozen=True):
    """The goal once a turn was settled. Turn 0 is the start."""

    turn: int
    at: datetime
    tests: tuple[int, int]  # passing, and all
    budget_used: float = 0  # the share of the tightest limit, as the limits are now
    drift: float = 0  # the worst measure, as a share of its limit
    usage: Usage = Usage()  # of all the turn's attempts
    recap: Recap | None = None
    marks: tuple[Mark, ...] = ()  # what happened after it


class Happening(View, frozen=True):
    seq: int
    at: datetime
    actor: str
    text: str


class Timeline(View, frozen=True):
    points: list[Point]  # in the order in which the turns were settled
    metrics: Metrics
    happenings: list[Happening]  # outside turns, the latest first


class Replay:
    """A goal's log, read once. Asked again, it reads only what has been added."""

    def __init__(self) -> None:
        self._forget()

    def _forget(self) -> None:
        self._last: LogEntry | None = None
        self._goal: Goal | None = None
        self._points: list[Point] = []
        self._tally = MetricCounts()
        self._usage: dict[int, Usage] = {}
        self._rolling_back: dict[str, str] = {}  # who began it, for each lane; a runner may be the one to finish it
        self._happenings: list[Happening] = []
        self._charged: list[Ledger] = []  # at each point

    def course(self, store: Store, ref: GoalRef) -> Timeline:
        entries = store.rows.entries(ref, after=self._last.seq - 1 if self._last else 0)
        if self._last and next(entries, None) != self._last:  # a backup has taken the log's place
            self._forget()
            entries = store.rows.entries(ref)
        for entry in entries:
            self._take(entry, store.decoded(entry))
        metrics = metrics_from(self._goal or store.goal(ref), self._tally.counts)
        return Timeline(self._points.copy(), metrics, list(reversed(self._happenings)))

    def _take(self, entry: LogEntry, event: Event) -> None:
        budget = self._goal.spec.budget if self._goal else None
        goal = self._goal = evolve(self._goal, event)
        if goal.spec.budget != budget:
            shares = (share_of(goal.spec.budget, charged) for charged in self._charged)
            self._points = [replace(each, budget_used=next(shares)) for each in self._points]
        self._last, actor = entry, entry.actor
        self._tally.take(goal, event)
        match event:
            case lifecycle.GoalStarted():
                self._points.append(Point(0, datetime.fromisoformat(entry.at), tests_of(goal)))
                self._charged.append(Ledger())
            case turns.AttemptEnded() | turns.LeaseEnded():
                self._usage[event.turn] = self._usage.get(event.turn, Usage()) + goal.turns[event.turn].meter.usage
            case turns.TurnSettled():
                at, usage = datetime.fromisoformat(entry.at), self._usage.pop(event.turn, Usage())
                figures = tests_of(goal), budget_used(goal), _drift(goal)
                self._points.append(Point(event.turn, at, *figures, usage, event.recap))
                self._charged.append(goal.charged)
            case lanes.LaneLanded():
                self._points[-1] = replace(self._points[-1], tests=tests_of(goal))
            case workspace.RollbackBegun():
                self._rolling_back[event.lane] = actor
            case workspace.RolledBack():
                actor = self._rolling_back.pop(event.lane, actor)
                self._mark(Mark("rollback", rolled_back(event.rollback)[0]))
            case versions.GoalRevised():
                self._mark(Mark("revision", f"Version {event.number}: {line(event.reason)}"))
        if entry.turn is None and not isinstance(event, workspace.ChecksRun) and (told := narrate(event)):
            self._happenings.append(Happening(entry.seq, datetime.fromisoformat(entry.at), actor, told[0]))

    def _mark(self, mark: Mark) -> None:
        self._points[-1] = replace(self._points[-1], marks=(*self._points[-1].marks, mark))


def _drift(goal: Goal) -> float:
    return max(each.value / each.limit for lane in goal.lanes for each in measures(goal, lane))
