"""What a goal has spent, measured against its budget."""

from typing import Literal

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.spec import Budget

Limit = Literal["turns", "tokens", "usd", "time"]
LIMIT_NAMES: dict[Limit, str] = {"turns": "turn", "tokens": "token", "usd": "dollar", "time": "time"}
NEARLY_SPENT = 0.85


class Ledger(Value, frozen=True):
    turns: int = 0  # every start of a host
    slots: int = 0  # accepted writebacks
    usage: Usage = Usage()
    seconds: float = 0  # hosts and checks, never waiting
    waived: int = 0  # those of the starts that cost no turn

    def plus(self, *, turns: int = 0, slots: int = 0, usage: Usage | None = None, seconds: float = 0) -> "Ledger":
        return self + Ledger(turns, slots, usage or Usage(), seconds)

    def __add__(self, other: "Ledger") -> "Ledger":
        turns, waived = self.turns + other.turns, self.waived + other.waived
        return Ledger(turns, self.slots + other.slots, self.usage + other.usage, self.seconds + other.seconds, waived)

    def since(self, earlier: "Ledger") -> "Ledger":
        turns, usage = self.turns - earlier.turns, self.usage - earlier.usage
        waived = self.waived - earlier.waived
        return Ledger(turns, self.slots - earlier.slots, usage, self.seconds - earlier.seconds, waived)

    def less_waived(self) -> "Ledger":
        """What counts against a budget."""
        return Ledger(self.turns - self.waived, self.slots, self.usage, self.seconds) if self.waived else self


def shares_spent(budget: Budget, spent: Ledger) -> dict[Limit, float]:
    """For each limit that is set, the part of it that is gone."""
    books: dict[Limit, tuple[float, float | None]] = {
        "turns": (spent.turns - spent.waived, budget.turns),
        "tokens": (spent.usage.tokens, budget.tokens),
        "usd": (spent.usage.usd, budget.usd),
        "time": (spent.seconds, budget.time_s),
    }
    return {limit: used / allowed for limit, (used, allowed) in books.items() if allowed}


def limits_reached(budget: Budget, spent: Ledger) -> list[Limit]:
    return [limit for limit, share in shares_spent(budget, spent).items() if share >= 1]
