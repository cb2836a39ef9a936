"""The bill: tokens and dollars of five kinds, in total and by whatever the owner asks for."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Literal, get_args

from msgspec.structs import replace

from goalkeeper.kernel.budget.usage import Dollars, Usage
from goalkeeper.kernel.turns import events as turns
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store
from goalkeeper.views.base import View
from goalkeeper.views.charges import Charge, charges_of, rounded
from goalkeeper.views.model_records import ModelRecord, model_records
from goalkeeper.views.races import RaceView, races_of

Dimension = Literal["goal", "todo", "turn", "agent", "model", "day"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)
KINDS = ("input", "cache_read", "cache_write", "output", "reasoning")

_Key = tuple[str | int, ...]


_FIGURES = (
    *("tokens", "usd", "unsplit_usd", "unpriced", "cache_hit_rate"),
    *("not_accepted_tokens", "not_accepted_usd", "not_accepted_share"),
)
_FORMULA_OPENERS = (*"=+-@＝＋－＠", "\t", "\r", "\n")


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
    unsplit_usd = rounded(usage.usd - dollars.total)
    is_partial = usage.unpriced or unsplit_usd > 0
    amounts = {
        kind: Amount(tokens, None if tokens and is_partial and not rounded(usd) else rounded(usd))
        for kind, tokens, usd in zip(KINDS, usage.counts, dollars.parts, strict=True)
    }
    by_dollars = rounded(usage.usd) and not usage.unpriced
    figures = {
        "tokens": usage.tokens,
        "usd": None if usage.unpriced and not rounded(usage.usd) else rounded(usage.usd),
        "unsplit_usd": unsplit_usd,
        "unpriced": usage.unpriced,
        "cache_hit_rate": _share(usage.cache_read, usage.input + usage.cache_read + usage.cache_write),
        "not_accepted_tokens": lost.tokens,
        "not_accepted_usd": rounded(lost.usd),
        "not_accepted_share": _share(lost.usd, usage.usd) if by_dollars else _share(lost.tokens, usage.tokens),
    }
    return CostRow(**names, **amounts, **figures)  # type: ignore[arg-type]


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
    return replace(bill(charges, by, since), models=tuple(model_records(charges, closers)), races=tuple(races))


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
