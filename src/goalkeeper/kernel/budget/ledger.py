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

    def plus(self, *, turns: int = 0, slots: int = 0, usage: Usage | None = None, seconds: float = 0) -> "Ledger":
        return Ledger(self.turns + turns, self.slots + slots, self.usage + (usage or Usage()), self.seconds + seconds)

    def __add__(self, other: "Ledger") -> "Ledger":
        return self.plus(turns=other.turns, slots=other.slots, usage=other.usage, seconds=other.seconds)

    def since(self, earlier: "Ledger") -> "Ledger":
        usage = self.usage - earlier.usage
        return Ledger(self.turns - earlier.turns, self.slots - earlier.slots, usage, self.seconds - earlier.seconds)


def shares_spent(budget: Budget, spent: Ledger) -> dict[Limit, float]:
    """For each limit that is set, the part of it that is gone."""
    books: dict[Limit, tuple[float, float | None]] = {
        "turns": (spent.turns, budget.turns),
        "tokens": (spent.usage.tokens, budget.tokens),
        "usd": (spent.usage.usd, budget.usd),
        "time": (spent.seconds, budget.time_s),
    }
    return {limit: used / allowed for limit, (used, allowed) in books.items() if allowed}


def limits_reached(budget: Budget, spent: Ledger) -> list[Limit]:
    return [limit for limit, share in shares_spent(budget, spent).items() if share >= 1]
