"""Each model's record as an executor."""

from collections.abc import Iterator, Set
from itertools import groupby
from operator import attrgetter

from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.views.base import View
from goalkeeper.views.charges import Charge, rounded


class ModelRecord(View, frozen=True):
    """What an executor has got verified for its money. Its turns that came to nothing are counted in."""

    by: str
    turns: int
    verified: int  # the todos that one of its turns finished
    tokens_each: int | None
    usd_each: float | None  # none also if a price is not known


def model_records(charges: list[Charge], closers: Set[tuple[str, str, int | None]]) -> Iterator[ModelRecord]:
    """`closers` are the turns that finished a verified todo."""
    of_executors = sorted((each for each in charges if each.role == "executor"), key=attrgetter("by"))
    for name, group in groupby(of_executors, attrgetter("by")):
        own = list(group)
        taken = {(each.project, each.goal, each.turn) for each in own}
        accepted = {(each.project, each.goal, each.turn) for each in own if each.fate == "accepted"}
        usage, verified = sum((each.spend.usage for each in own), Usage()), len(accepted & closers)
        usd_each = rounded(usage.usd / verified) if verified and not usage.unpriced else None
        yield ModelRecord(name, len(taken), verified, usage.tokens // verified if verified else None, usd_each)
