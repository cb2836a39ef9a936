"""`goalkeeper cost`."""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from goalkeeper.cli.output import Line, Styled, table
from goalkeeper.cli.race_table import race_table
from goalkeeper.cli.verb import Verb, parsed_by
from goalkeeper.errors import BadInput
from goalkeeper.goalfile.units import duration_s
from goalkeeper.store import opening
from goalkeeper.views.cost import DIMENSIONS, KINDS, Amount, Cost, CostRow, as_csv, bill, cost_of, cost_of_projects
from goalkeeper.views.model_records import ModelRecord
from goalkeeper.views.words import counted, line, moment

RACES_SHOWN = 3
_TITLES = ("uncached input", "cache reads", "cache writes", "output", "reasoning")


class ShowCost(Verb):
    """Tokens and dollars by goal, todo, turn, agent, model and day."""

    goal_help = "one goal (default: all of this project's)"

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--by", action="append", default=[], choices=DIMENSIONS, help="a row for each; repeatable")
        parser.add_argument("--all", action="store_true", help="every project")
        parser.add_argument("--since", type=parsed_by(_start), metavar="WHEN", help="a date, a time, or a span like 7d")
        parser.add_argument("--csv", action="store_true", help="print CSV")

    def execute(self) -> int:
        args = self.args
        if args.csv and args.json:
            raise BadInput("usage", "--csv and --json are two formats.", "Choose one.")
        if args.all and args.goal_id:
            raise BadInput("usage", "--all is every project, and -g is one goal.", "Choose one.")
        cost = self._cost()
        if args.csv:
            self.output.show_verbatim(cost, as_csv(cost))
        else:
            self.show(cost, _screen(cost))
        return 0

    def _cost(self) -> Cost:
        args, session = self.args, self.session
        if args.all:
            if not opening.exists(session.home):
                return bill([], args.by or ["goal"], args.since)
            return cost_of_projects(session.store, session.rows.projects(), args.by or ["goal"], args.since)
        if args.goal_id is None and (refs := session.refs()):
            return cost_of_projects(session.store, {refs[0].project: ""}, args.by, args.since)
        ref = self.ref  # which says how to start a goal if there is none, before a store is made
        return cost_of(session.store, ref, args.by, args.since)


def _start(value: object) -> datetime:
    """Reads a date, a time or a span. A time without an offset is local."""
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(str(value).strip()).astimezone(UTC)
    with suppress(ValueError, OverflowError):
        if not str(value).strip()[-1:].isdigit():  # a bare number may be meant as a year
            return datetime.now(UTC) - timedelta(seconds=duration_s(value))
    raise ValueError("a date such as 2030-01-31, a time such as 2030-01-31T09:00, or a span such as 7d")


def _screen(cost: Cost) -> Iterator[Line]:
    total, since = cost.total, f" since {moment(cost.since)}" if cost.since else ""
    if not (total.tokens or total.cache_read.tokens or total.usd):
        yield f"No usage is recorded{since}."
        return
    used = {kind: title for kind, title in zip(KINDS, _TITLES, strict=True) if getattr(total, kind).tokens}
    if cost.rows:
        heading = [*cost.by, *used.values(), "total", "cached", "not accepted"]
        rows = (cells for row in cost.rows for cells in _row_lines(row, cost.by, used))
        yield from _table([heading, *rows], len(cost.by))
        yield ""
    kinds = [[used[kind], f"{each.tokens:,}", _money(each.usd)] for kind, each in _amounts(total, used).items()]
    unsplit = [["not split by kind", "", _money(total.unsplit_usd)]] if total.unsplit_usd else []
    charged = [
        "total" + ", less cache reads' tokens" * ("cache_read" in used),
        f"{total.tokens:,}",
        _total_money(total),
    ]
    yield from _table([[since.strip(), "tokens", "dollars"], *kinds, *unsplit, charged], 1)
    yield ""
    yield f"Cache hit rate: {_percent(total.cache_hit_rate)}"
    lost = f"{total.not_accepted_tokens:,} tokens" + (
        f", {_money(total.not_accepted_usd)}" if total.not_accepted_usd else ""
    )
    yield f"On turns that were not accepted: {_percent(total.not_accepted_share)} ({lost})"
    if any(each.verified for each in cost.models):
        heading = ["executor", "turns", "verified todos", "tokens for each", "dollars for each"]
        yield from ["", *_table([heading, *map(_model_cells, cost.models)], 1)]
    if earlier := cost.races[:-RACES_SHOWN]:
        yield ""
        yield Styled(f"For {counted(len(earlier), 'earlier race')}, add --json.", "dim")
    for race in cost.races[-RACES_SHOWN:]:
        todo = "" if race.todo == "goal" else f", todo {race.todo}"
        yield from ["", Styled(f"A race in {race.goal}{todo}", "bold"), *race_table(race)]
    if total.unpriced:
        yield ""
        yield Styled("Some models have no known rates. Add them to prices.toml in the state folder.", "yellow")


def _model_cells(model: ModelRecord) -> list[str]:
    tokens = "-" if model.tokens_each is None else f"{model.tokens_each:,}"
    return [line(model.by, 60), f"{model.turns:,}", f"{model.verified:,}", tokens, _money(model.usd_each) or "-"]


def _row_lines(row: CostRow, by: list[str], kinds: Iterable[str]) -> Iterator[list[str]]:
    """A line of tokens, and under it a line of dollars if any are known."""
    amounts = _amounts(row, kinds).values()
    names = [line(str(getattr(row, field)), 200) or "(not named)" for field in by]
    shares = [_percent(row.cache_hit_rate), _percent(row.not_accepted_share)]
    yield [*names, *(f"{each.tokens:,}" for each in amounts), f"{row.tokens:,}", *shares]
    if row.usd:
        yield [
            *("" for _ in by[1:]),
            "  in dollars",
            *(_money(each.usd) for each in amounts),
            _total_money(row),
            "",
            "",
        ]


def _table(rows: list[list[str]], names: int) -> Iterator[Line]:
    return table([[Styled(title, "bold") for title in rows[0]], *rows[1:]], numbers_from=names)


def _amounts(row: CostRow, kinds: Iterable[str]) -> dict[str, Amount]:
    return {kind: getattr(row, kind) for kind in kinds}


def _total_money(row: CostRow) -> str:
    return "unpriced" if row.usd is None else "at least " * row.unpriced + (_money(row.usd) or "$0")


def _money(usd: float | None) -> str:
    return "" if not usd else f"${usd:,.2f}" if usd >= 1 else f"${usd:.4f}"


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
