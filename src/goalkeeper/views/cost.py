"""The bill: tokens and dollars of five kinds, in total and by whatever the owner asks for."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple, get_args

from msgspec.structs import replace

from goalkeeper.kernel.base import DUTIES
from goalkeeper.kernel.budget.usage import Dollars, Spend, Usage
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.turns import events as turns
from goalkeeper.kernel.turns.state import Grade, Meter
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store
from goalkeeper.views.base import View
from goalkeeper.views.races import RaceView, races_of
from goalkeeper.views.roles import ROLE_NAMES

Dimension = Literal["goal", "todo", "turn", "agent", "model", "day"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)
KINDS = ("input", "cache_read", "cache_write", "output", "reasoning")

_Key = tuple[str | int, ...]


# `neither` is for turns that only read, and for those that have no grade yet.
Fate = Literal["accepted", "not_accepted", "neither"]

_NOTHING = Spend(Usage())


_FIGURES = (
    *("tokens", "usd", "unsplit_usd", "unpriced", "cache_hit_rate"),
    *("not_accepted_tokens", "not_accepted_usd", "not_accepted_share"),
)
_FORMULA_OPENERS = (*"=+-@＝＋－＠", "\t", "\r", "\n")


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


class Amount(View, frozen=True):
    tokens: int
    usd: float | None  # none if there are tokens and it is not known what this kind cost


class CostRow(View, frozen=True, kw_only=True):
    # What the row is of. Those that were not asked for are none.
    project: str | None = None
    goal: str | None = None
    todo: str | None = None
    turn: int | None = None
    agent: str | None = None
    model: str | None = None
    day: str | None = None
    input: Amount
    cache_read: Amount
    cache_write: Amount
    output: Amount
    reasoning: Amount
    tokens: int  # as a budget counts them: all but cache reads
    usd: float | None  # none if no price is known
    unsplit_usd: float  # the part of `usd` that a host named for a model whose rates are not known
    unpriced: bool  # `usd` is a lower bound
    cache_hit_rate: float | None
    not_accepted_tokens: int
    not_accepted_usd: float
    not_accepted_share: float | None  # of the dollars, or of the tokens where a price is missing


class ModelRecord(View, frozen=True):
    """What an executor has got verified for its money. Its turns that came to nothing are counted in."""

    by: str
    turns: int
    verified: int  # the todos that one of its turns finished
    tokens_each: int | None
    usd_each: float | None  # none also if a price is not known


class Cost(View, frozen=True):
    by: list[str]  # the fields that name a row
    since: datetime | None
    rows: list[CostRow]
    total: CostRow
    models: tuple[ModelRecord, ...] = ()
    races: tuple[RaceView, ...] = ()


def cost_of(store: Store, ref: GoalRef, by: Sequence[Dimension] = (), since: datetime | None = None) -> Cost:
    """The bill for one goal and all the goals below it."""
    return _of_goals(store, dict.fromkeys(_family(store, ref), ""), by, since)


def _family(store: Store, ref: GoalRef) -> Iterator[GoalRef]:
    yield ref
    for child in store.goal(ref).books.children:
        yield from _family(store, GoalRef(ref.project, child))


def bill(charges: Iterable[Charge], by: Sequence[Dimension], since: datetime | None) -> Cost:
    counted = [charge for charge in charges if since is None or charge.at >= since]
    fields = _fields(by, counted)
    groups: defaultdict[_Key, list[Charge]] = defaultdict(list)
    for charge in counted if fields else ():
        names = _names(charge)
        groups[tuple(names[field] for field in fields)].append(charge)
    rows = (_row(groups[key], dict(zip(fields, key, strict=True))) for key in sorted(groups))
    return Cost(
        fields, since, [row for row in rows if row.tokens or row.cache_read.tokens or row.usd], _row(counted, {})
    )


def _fields(by: Sequence[Dimension], charges: list[Charge]) -> list[str]:
    """A todo or a turn is named within its goal, and a goal within its project."""
    several_goals = len({(charge.project, charge.goal) for charge in charges}) > 1
    fields: list[str] = []
    for dimension in by:
        if dimension == "goal" or (several_goals and dimension in ("todo", "turn")):
            fields += ["project", "goal"] if any(charge.project for charge in charges) else ["goal"]
        fields.append(dimension)
    return list(dict.fromkeys(fields))


def _names(charge: Charge) -> dict[str, str | int]:
    return {
        "project": charge.project,
        "goal": charge.goal,
        "todo": charge.todo,
        "turn": charge.turn,
        "agent": " / ".join(filter(None, [f"{charge.role} ({charge.host})", charge.spend.agent])),
        "model": charge.spend.model,
        "day": charge.at.astimezone().date().isoformat(),
    }


def _row(charges: list[Charge], names: dict[str, str | int]) -> CostRow:
    usage = sum((each.spend.usage for each in charges), Usage())
    dollars = sum((each.spend.dollars for each in charges), Dollars())
    lost = sum((each.spend.usage for each in charges if each.fate == "not_accepted"), Usage())
    unsplit_usd = _rounded(usage.usd - dollars.total)
    is_partial = usage.unpriced or unsplit_usd > 0
    amounts = {
        kind: Amount(tokens, None if tokens and is_partial and not _rounded(usd) else _rounded(usd))
        for kind, tokens, usd in zip(KINDS, usage.counts, dollars.parts, strict=True)
    }
    by_dollars = _rounded(usage.usd) and not usage.unpriced
    figures = {
        "tokens": usage.tokens,
        "usd": None if usage.unpriced and not _rounded(usage.usd) else _rounded(usage.usd),
        "unsplit_usd": unsplit_usd,
        "unpriced": usage.unpriced,
        "cache_hit_rate": _share(usage.cache_read, usage.input + usage.cache_read + usage.cache_write),
        "not_accepted_tokens": lost.tokens,
        "not_accepted_usd": _rounded(lost.usd),
        "not_accepted_share": _share(lost.usd, usage.usd) if by_dollars else _share(lost.tokens, usage.tokens),
    }
    return CostRow(**names, **amounts, **figures)  # type: ignore[arg-type]


def _rounded(usd: float) -> float:
    return round(round(usd, 9), 6) + 0.0  # first as the meter rounds, and never a negative zero


def _share(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole > 0 else None


def cost_of_projects(
    store: Store, projects: Mapping[str, object], by: Sequence[Dimension], since: datetime | None
) -> Cost:
    """The bill for all the goals of these projects. Each project comes with the name that its rows are to have."""
    goals = {
        GoalRef(project, goal): str(name) for project, name in projects.items() for goal in store.rows.goals(project)
    }
    return _of_goals(store, goals, by, since)


def _of_goals(store: Store, goals: Mapping[GoalRef, str], by: Sequence[Dimension], since: datetime | None) -> Cost:
    charges, races, closers = list[Charge](), list[RaceView](), set[tuple[str, str, int | None]]()
    for ref, project in goals.items():
        entries = (entry for entry in store.rows.entries(ref) if entry.turn is not None)
        events = [(datetime.fromisoformat(each.at), store.decoded(each)) for each in entries]
        charges += (each for each in charges_of(project, ref.goal, events) if since is None or each.at >= since)
        settled = (e.recap for at, e in events if isinstance(e, turns.TurnSettled) and (since is None or at >= since))
        races += races_of(ref.goal, settled)
        verified = (todo for todo in store.goal(ref).todos.values() if todo.assurance == "verified")
        closers.update((project, ref.goal, todo.closed_in) for todo in verified)
    return replace(bill(charges, by, since), models=tuple(_models(charges, closers)), races=tuple(races))


def _models(charges: list[Charge], closers: Set[tuple[str, str, int | None]]) -> Iterator[ModelRecord]:
    """`closers` are the turns that finished a verified todo."""
    of_executors = sorted((each for each in charges if each.role == "executor"), key=attrgetter("by"))
    for name, group in groupby(of_executors, attrgetter("by")):
        own = list(group)
        taken = {(each.project, each.goal, each.turn) for each in own}
        accepted = {(each.project, each.goal, each.turn) for each in own if each.fate == "accepted"}
        usage, verified = sum((each.spend.usage for each in own), Usage()), len(accepted & closers)
        usd_each = _rounded(usage.usd / verified) if verified and not usage.unpriced else None
        yield ModelRecord(name, len(taken), verified, usage.tokens // verified if verified else None, usd_each)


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


def as_csv(cost: Cost) -> str:
    """The bill as CSV. The total gets a row only if there is no other, so that a column can be summed."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)  # some spreadsheets split on semicolons too
    writer.writerow([*cost.by, *(f"{kind}_{unit}" for kind in KINDS for unit in ("tokens", "usd")), *_FIGURES])
    writer.writerows(map(_cell, _values(row, cost.by)) for row in (cost.rows if cost.by else [cost.total]))
    return text.getvalue()


def _values(row: CostRow, by: list[str]) -> list[object]:
    amounts: list[Amount] = [getattr(row, kind) for kind in KINDS]
    return [
        *(getattr(row, name) for name in by),
        *(value for amount in amounts for value in (amount.tokens, amount.usd)),
        *(getattr(row, name) for name in _FIGURES),
    ]


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.6f}"
        case str() if value.startswith(_FORMULA_OPENERS) or value.lstrip().startswith(_FORMULA_OPENERS):
            return f"'{value}"
    return str(value)
