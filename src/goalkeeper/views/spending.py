"""What a goal has spent, beside its limits."""

from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.ledger import Ledger
from goalkeeper.views.base import View
from goalkeeper.views.words import counted, duration


class Spent(View, frozen=True):
    turns: int
    slots: int
    tokens: int
    usd: float | None  # none if tokens were used and no price is known
    seconds: float
    unpriced: bool


class Limits(View, frozen=True):
    turns: int | None
    tokens: int | None
    usd: float | None
    seconds: float | None


def spent_of(spent: Ledger) -> Spent:
    usage = spent.usage
    usd = None if usage.unpriced and not usage.usd else round(usage.usd, 6)
    return Spent(spent.turns, spent.slots, usage.tokens, usd, round(spent.seconds, 3), usage.unpriced)


def limits_of(goal: Goal) -> Limits:
    budget = goal.spec.budget
    return Limits(budget.turns, budget.tokens, budget.usd, budget.time_s)


def spent_line(spent: Spent, limits: Limits) -> str:
    parts = [f"{spent.turns} of {limits.turns} turns" if limits.turns else counted(spent.turns, "turn")]
    if spent.tokens or limits.tokens:
        parts += [f"{spent.tokens:,} of {limits.tokens:,} tokens" if limits.tokens else counted(spent.tokens, "token")]
    if spent.usd is None:
        parts += ["unpriced"]
    elif spent.usd or limits.usd:
        limit = f" of ${limits.usd:.2f}" if limits.usd else ""
        parts += [f"{'at least ' * spent.unpriced}${spent.usd:.2f}{limit}"]
    parts += [duration(spent.seconds) + (f" of {duration(limits.seconds)}" if limits.seconds else "")]
    return " · ".join(parts)


def doubling_flags(goal: Goal) -> str:
    """Flags for `goal budget` that double each limit that is used up."""
    spent = goal.charged
    doubled = {
        "turns": f"--turns {2 * spent.turns}",
        "tokens": f"--tokens {2 * spent.usage.tokens}",
        "usd": f"--usd {max(2 * spent.usage.usd, 0.01):.2f}",
        "time": f"--time {duration(max(2 * spent.seconds, 60))}",
    }
    return " ".join(doubled[limit] for limit in goal.exhausted)


def left_line(goal: Goal) -> str:
    budget, spent = goal.spec.budget, goal.charged
    left = [
        budget.turns and counted(max(budget.turns - spent.turns, 0), "turn"),
        budget.tokens and counted(max(budget.tokens - spent.usage.tokens, 0), "token"),
        budget.usd and f"${max(budget.usd - spent.usage.usd, 0):.2f}",
        budget.time_s and duration(max(budget.time_s - spent.seconds, 0)),
    ]
    return ", ".join(part for part in left if part)
