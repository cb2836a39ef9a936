"""What a goal has spent, beside its limits."""

from typing import Literal

from goalkeeper.kernel.budget.books import Book, agents_book, lesser_books
from goalkeeper.kernel.budget.ledger import Ledger, shares_spent
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import Budget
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


class BookView(View, frozen=True):
    of: Literal["todo", "agent", "child"]
    name: str
    spent: Spent
    budget: Limits


def book_views(goal: Goal) -> list[BookView]:
    """The branches of the budget tree. Todos and agents are listed if they have a limit."""
    views = []
    for todo in (todo for todo in goal.todos.values() if todo.budget != Budget()):
        views.append(
            BookView("todo", todo.id, spent_of(next(lesser_books(goal, todo.id, ())).spent), _limits(todo.budget))
        )
    for name, budget in goal.spec.agent_budgets.items():
        views.append(BookView("agent", name, spent_of(agents_book(goal, name).spent), _limits(budget)))
    return views + [
        BookView("child", name, spent_of(spent), _limits(Budget())) for name, spent in goal.books.children.items()
    ]


def spent_of(spent: Ledger) -> Spent:
    usage = spent.usage
    usd = None if usage.unpriced and not usage.usd else round(usage.usd, 6)
    return Spent(spent.turns, spent.slots, usage.tokens, usd, round(spent.seconds, 3), usage.unpriced)


def limits_of(goal: Goal) -> Limits:
    return _limits(goal.spec.budget)


def _limits(budget: Budget) -> Limits:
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


def doubling_flags(book: Book) -> str:
    """Flags for `goal budget` that double each limit that is used up."""
    spent = book.spent
    doubled = {
        "turns": f"--turns {2 * spent.turns}",
        "tokens": f"--tokens {2 * spent.usage.tokens}",
        "usd": f"--usd {max(2 * spent.usage.usd, 0.01):.2f}",
        "time": f"--time {duration(max(2 * spent.seconds, 60))}",
    }
    return " ".join([book.flag, *(doubled[limit] for limit in book.reached)]).strip()


def left_line(goal: Goal) -> str:
    budget, spent = goal.spec.budget, goal.charged
    left = [
        budget.turns and counted(max(budget.turns - spent.turns, 0), "turn"),
        budget.tokens and counted(max(budget.tokens - spent.usage.tokens, 0), "token"),
        budget.usd and f"${max(budget.usd - spent.usage.usd, 0):.2f}",
        budget.time_s and duration(max(budget.time_s - spent.seconds, 0)),
    ]
    return ", ".join(part for part in left if part)


def budget_used(goal: Goal) -> float:
    return share_of(goal.spec.budget, goal.charged)


def share_of(budget: Budget, charged: Ledger) -> float:
    """How much of the tightest limit is gone."""
    return max(shares_spent(budget, charged).values(), default=0)
