"""What each reading of a meter added, and for whom, from a goal's log."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec.structs import replace

from goalkeeper.kernel.base import DUTIES
from goalkeeper.kernel.budget.usage import Spend, Usage
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.turns import events as turns
from goalkeeper.kernel.turns.state import Grade, Meter
from goalkeeper.views.roles import ROLE_NAMES

# `neither` is for turns that only read, and for those that have no grade yet.
Fate = Literal["accepted", "not_accepted", "neither"]

_NOTHING = Spend(Usage())


class Charge(NamedTuple):
    """What one reading of the meter added, and for whom."""

    project: str
    goal: str
    todo: str
    turn: int
    role: str
    host: str
    by: str  # the host, with the model that it was asked for
    fate: Fate
    at: datetime
    spend: Spend  # negative in part where a later reading corrects an earlier one


@dataclass
class _Attempt:
    start: turns.AttemptStarted
    readings: list[tuple[datetime, Spend]] = field(default_factory=list)
    latest: dict[tuple[str, str], Spend] = field(default_factory=dict)
    failed: bool = False
    grade: Grade | None = None

    def read(self, at: datetime, meter: Meter) -> None:
        spends = _spends_of(meter, self.start.attempt.model or "")
        for key in spends | self.latest:
            now, before = spends.get(key, _NOTHING), self.latest.get(key, _NOTHING)
            if now != before:
                self.readings.append((at, Spend(now.usage - before.usage, *key, now.dollars + before.dollars * -1)))
        self.latest = spends

    @property
    def fate(self) -> Fate:
        if self.start.kind in DUTIES or not (self.failed or self.grade):
            return "neither"
        return "accepted" if self.grade in ("progress", "activity") and not self.failed else "not_accepted"

    def charges(self, project: str, goal: str) -> Iterator[Charge]:
        start = self.start
        payer = (
            project,
            goal,
            start.todo,
            start.turn,
            ROLE_NAMES.get(start.kind, "executor"),
            start.attempt.through or start.attempt.host,
            start.attempt.through or start.attempt.by,
        )
        for at, spend in self.readings:
            # The last reading decides, since a host may name its price only at the end.
            unpriced = self.latest.get((spend.model, spend.agent), _NOTHING).usage.unpriced
            yield Charge(*payer, self.fate, at, replace(spend, usage=replace(spend.usage, unpriced=unpriced)))


def charges_of(project: str, goal: str, events: Iterable[tuple[datetime, Event]]) -> Iterator[Charge]:
    """The charges of the goal's own turns, without those of its child goals."""
    attempts: defaultdict[int, list[_Attempt]] = defaultdict(list)
    for at, event in events:
        match event:
            case turns.AttemptStarted():
                attempts[event.turn].append(_Attempt(event))
            case turns.Metered() | turns.AttemptEnded():
                attempts[event.turn][-1].read(at, event.meter)
                attempts[event.turn][-1].failed = isinstance(event, turns.AttemptFailed)
            case turns.LeaseEnded():
                attempts[event.turn][-1].failed = True
                attempts[event.turn].append(_Attempt(attempts[event.turn][-1].start))  # for what is found unpaid later
            case turns.WrittenBack():
                attempts[event.turn][-1].grade = event.grade
            case turns.TurnSettled(recap=recap) if recap.grade == "lost":
                attempts[event.turn][-1].grade = recap.grade
    return (charge for tries in attempts.values() for each in tries for charge in each.charges(project, goal))


def _spends_of(meter: Meter, model: str) -> dict[tuple[str, str], Spend]:
    """What the host did not tell apart goes to the main conversation, so that the parts add up to the ledger."""
    rest = meter.usage - sum((spend.usage for spend in meter.spends), Usage())
    unexplained = [Spend(rest)] if any(rest.counts) or round(rest.usd, 8) else []
    spends: dict[tuple[str, str], Spend] = {}
    for spend in (*meter.spends, *unexplained):
        key = spend.model or model, spend.agent
        known = spends.get(key, _NOTHING)
        spends[key] = Spend(known.usage + spend.usage, *key, known.dollars + spend.dollars)
    return spends


def rounded(usd: float) -> float:
    return round(round(usd, 9), 6) + 0.0  # first as the meter rounds, and never a negative zero
