"""The bill: tokens and dollars of five kinds, in total and by whatever the owner asks for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Literal, get_args

from goalkeeper.kernel.budget.usage import Dollars, Usage
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store
from goalkeeper.views.base import View
from goalkeeper.views.cost_charges import Charge, charges_of

Dimension = Literal["goal", "todo", "turn", "agent", "model", "day"]
DIMENSIONS: tuple[Dimension, ...] = get_args(Dimension)
KINDS = ("input", "cache_read", "cache_write", "output", "reasoning")

_Key = tuple[str | int, ...]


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


def cost_of(store: Store, ref: GoalRef, by: Sequence[Dimension] = (), since: datetime | None = None) -> Cost:
    """Of one goal and all below it."""
    return bill((charge for each in _family(store, ref) for charge in charges_in(store, each)), by, since)


def _family(store: Store, ref: GoalRef) -> Iterator[GoalRef]:
    yield ref
    for child in store.goal(ref).books.children:
        yield from _family(store, GoalRef(ref.project, child))


def charges_in(store: Store, ref: GoalRef, project: str = "") -> Iterable[Charge]:
    entries = (entry for entry in store.rows.entries(ref) if entry.turn is not None)
    return charges_of(project, ref.goal, ((datetime.fromisoformat(each.at), store.decoded(each)) for each in entries))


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
    charges = (
        charge
        for project, name in projects.items()
        for goal in store.rows.goals(project)
        for charge in charges_in(store, GoalRef(project, goal), str(name))
    )
    return bill(charges, by, since)
