"""The bill for a spreadsheet."""

import csv
import io

from goalkeeper.views.cost import KINDS, Amount, Cost, CostRow

_FIGURES = (
    *("tokens", "usd", "unsplit_usd", "unpriced", "cache_hit_rate"),
    *("not_accepted_tokens", "not_accepted_usd", "not_accepted_share"),
)
_FORMULA_OPENERS = (*"=+-@＝＋－＠", "\t", "\r", "\n")


def as_csv(cost: Cost) -> str:
    """With no row for the total, unless it is the only one, so that a column can be summed."""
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
