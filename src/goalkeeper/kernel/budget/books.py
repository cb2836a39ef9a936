"""The budget tree: every limit that a turn spends against, and what parallel lanes set aside."""

from collections.abc import Iterable, Iterator
from math import ceil

from msgspec.structs import replace

from goalkeeper.kernel.base import TurnKind, Value
from goalkeeper.kernel.budget.ledger import LIMIT_NAMES, Ledger, Limit, limits_reached, shares_spent
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import Budget
from goalkeeper.kernel.turns.state import Turn

RACING_SHARE = 0.8
_ROLES = {"plan": "planner", "draft": "drafter", "review": "reviewer"} | dict.fromkeys(
    ("judge", "inspect", "drift"), "judge"
)


class Book(Value, frozen=True):
    whose: str  # in words; empty for the goal's own
    flag: str  # of `goal budget`, which raises it
    budget: Budget
    spent: Ledger

    @property
    def reached(self) -> list[Limit]:
        return limits_reached(self.budget, self.spent)

    @property
    def complaint(self) -> str:
        return f"The {' and '.join(LIMIT_NAMES[limit] for limit in self.reached)} budget{self.whose} is used up."

    def within_a_turn(self, unrecorded: Ledger) -> dict[Limit, float]:
        """The share that is gone of each limit that can end a running turn."""
        return shares_spent(replace(self.budget, turns=None), self.spent + unrecorded)


def accounts_of(goal: Goal, kind: TurnKind, host: str | None, holder: str | None = None) -> tuple[str, ...]:
    """The accounts that a turn is charged to. Custom agents may use a new id each time, so they need a limit."""
    named = holder if holder in goal.spec.agent_budgets else None
    return tuple(dict.fromkeys(filter(None, [_ROLES.get(kind, "executor"), host, named])))


def own_book(goal: Goal, *, from_below: bool = False) -> Book:
    whose, flag = (f" of goal {goal.id!r}", f"-g {goal.id}") if from_below else ("", "")
    return Book(whose, flag, goal.spec.budget, goal.charged)


def lesser_books(goal: Goal, todo_id: str, accounts: Iterable[str]) -> Iterator[Book]:
    """The budgets below the goal's own: those of the todo, of the todos above it, and of its agent."""
    running = [turn for turn in goal.turns.values() if turn.running]
    for todo in goal.lineage(goal.root_of(todo_id)):
        if todo.budget != Budget():
            under = (t for t in running if any(each.id == todo.id for each in goal.lineage(goal.todos[t.todo])))
            yield Book(f" of todo {todo.id!r}", f"--todo {todo.id}", todo.budget, _with(todo.spent, under))
    yield from (agents_book(goal, name) for name in accounts if name in goal.spec.agent_budgets)


def agents_book(goal: Goal, name: str) -> Book:
    running = (turn for turn in goal.turns.values() if turn.running and name in turn.attempt.accounts)
    spent = _with(goal.books.accounts.get(name, Ledger()), running)
    return Book(f" of the agent {name!r}", f"--agent {name}", goal.spec.agent_budgets[name], spent)


def racing_books(goal: Goal, todo_id: str) -> list[Book]:
    """The limits as they hold for a race.

    Each attempt may have a request under way when it is ended, so the last of the tokens and dollars is kept for those.
    """

    def lowered(book: Book) -> Book:
        tokens, usd = book.budget.tokens, book.budget.usd
        budget = replace(book.budget, tokens=tokens and ceil(tokens * RACING_SHARE), usd=usd and usd * RACING_SHARE)
        return replace(book, whose=f"{book.whose} for a race", budget=budget)

    return [lowered(book) for book in (own_book(goal), *lesser_books(goal, todo_id, ["executor"]))]


def books_of(goal: Goal, turn: Turn, ancestors: Iterable[Goal] = ()) -> list[Book]:
    above = (own_book(each, from_below=True) for each in ancestors if not each.finished)
    below = (*lesser_books(goal, turn.todo, turn.attempt.accounts), *_lanes_share(goal, turn))
    return [own_book(goal), *above, *below, *(racing_books(goal, turn.todo) if turn.is_racing else ())]


def escapes_a_dollar_limit(goal: Goal, turn: Turn) -> bool:
    """Whether the turn used tokens that have no price under a dollar limit. The owner is asked once."""
    unasked = goal.gate_of("unpriced") is None
    return turn.meter.usage.unpriced and unasked and any(book.budget.usd for book in books_of(goal, turn))


def unreserved(goal: Goal, besides: Turn | None = None) -> Budget:
    """What is neither spent, nor set aside by a running lane."""
    budget, spent = goal.spec.budget, goal.charged.usage
    others = [turn for turn in goal.turns.values() if turn.running and turn is not besides]
    tokens = sum(max((turn.attempt.reserved.tokens or 0) - turn.meter.usage.tokens, 0) for turn in others)
    usd = sum(max((turn.attempt.reserved.usd or 0) - turn.meter.usage.usd, 0) for turn in others)
    return Budget(
        tokens=budget.tokens and max(budget.tokens - spent.tokens - tokens, 0),
        usd=budget.usd and max(budget.usd - spent.usd - usd, 0),
    )


def reservation(goal: Goal) -> Budget:
    """An even share for a lane that starts now. It may go on into whatever nobody has set aside."""
    if goal.spec.agents < 2:
        return Budget()
    free, lanes = unreserved(goal), max(goal.spec.agents * goal.spec.race.size - len(goal.held_turns()), 1)
    return Budget(tokens=free.tokens and -(-free.tokens // lanes), usd=free.usd and free.usd / lanes)


def is_all_reserved(goal: Goal) -> bool:
    free = unreserved(goal)
    return bool(goal.held_turns()) and (free.tokens == 0 or (free.usd is not None and free.usd < 1e-9))


def _lanes_share(goal: Goal, turn: Turn) -> Iterator[Book]:
    if any(other.running and other is not turn and other.attempt.reserved != Budget() for other in goal.turns.values()):
        free, used = unreserved(goal, besides=turn), turn.meter.usage
        tokens = None if free.tokens is None else max(free.tokens + used.tokens, 1)
        usd = None if free.usd is None else max(free.usd + used.usd, 1e-9)
        yield Book(" that this lane set aside", "", Budget(tokens=tokens, usd=usd), Ledger(usage=used))


def _with(settled: Ledger, running: Iterable[Turn]) -> Ledger:
    return sum((Ledger(usage=turn.meter.usage, seconds=turn.meter.seconds) for turn in running), settled)
