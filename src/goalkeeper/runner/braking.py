"""Where a running turn stands against all its limits: told to wrap up near one, and ended at it."""

from typing import NamedTuple

from goalkeeper.kernel.budget.books import Book, books_of
from goalkeeper.kernel.budget.ledger import NEARLY_SPENT, Ledger, Limit
from goalkeeper.kernel.turns.state import Meter, Turn
from goalkeeper.runner.family import ancestors
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store

WRAP_UP = "The budget is nearly used up. Wrap up: finish what you can, and leave nothing broken."


class Tightest(NamedTuple):
    share: float = 0
    what: str = ""

    @property
    def is_near(self) -> bool:
        return self.share >= NEARLY_SPENT

    @property
    def is_reached(self) -> bool:
        return self.share >= 1


def tightest(store: Store, ref: GoalRef, turn: Turn, meter: Meter) -> Tightest:
    """The limit that a running turn is nearest to. `meter` may be ahead of the turn's recorded one."""
    unrecorded = Ledger(usage=meter.usage - turn.meter.usage, seconds=meter.seconds - turn.meter.seconds)
    shares: list[tuple[Book, Limit, float]] = [
        (book, limit, share)
        for book in _books(store, ref, turn)
        for limit, share in book.within_a_turn(unrecorded).items()
    ]
    return max(
        (Tightest(share, f"the limit on {limit}{book.whose}") for book, limit, share in shares), default=Tightest()
    )


def usd_left(store: Store, ref: GoalRef, turn: Turn) -> float | None:
    return min((b.budget.usd - b.spent.usage.usd for b in _books(store, ref, turn) if b.budget.usd), default=None)


def _books(store: Store, ref: GoalRef, turn: Turn) -> list[Book]:
    goal = store.goal(ref)
    return books_of(goal, goal.turns.get(turn.number, turn), ancestors(store, ref))
