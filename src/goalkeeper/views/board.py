"""Every goal at a glance, from current state alone."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal

from goalkeeper.kernel.base import Assurance, TurnKind
from goalkeeper.kernel.budget.ledger import Ledger
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.gates.kinds import GateKind
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.ideas.state import IdeaKind
from goalkeeper.kernel.should_run import GoalState, should_run
from goalkeeper.store.records import GoalRef
from goalkeeper.views.base import View
from goalkeeper.views.ideas import waiting_ideas
from goalkeeper.views.roles import requirement_views
from goalkeeper.views.spending import Spent, budget_used, spent_of
from goalkeeper.views.todos import listed_todos
from goalkeeper.views.words import line

BETWEEN_TURNS = timedelta(seconds=10)  # a runner holds no lease then, and is still at work
FINISHED = ("complete", "cancelled")


class OwnerNeed(View, frozen=True):
    """Something that only the owner can settle."""

    kind: GateKind | IdeaKind | Literal["budget"]
    text: str
    id: str = ""  # of the gate or the proposal
    since: datetime | None = None  # when a gate opened
    optional: bool = False  # nothing waits for it


class TurnAtWork(View, frozen=True):
    turn: int
    kind: TurnKind
    todo: str
    title: str
    by: str
    since: datetime


class Card(View, frozen=True):
    ref: GoalRef
    objective: str
    state: GoalState
    reason: str
    assurance: Assurance | None
    requirements: dict[Assurance | None, int]  # how many are known in each way; under None, those that are not met
    tests: tuple[int, int]  # passing, and all
    todos: tuple[int, int]  # done, and all
    spent: Spent  # without the attempts that cost no turn
    own: Usage  # without its child goals', so that totals count nothing twice
    budget_used: float  # the share of the tightest limit
    needs: list[OwnerNeed]
    at_work: list[TurnAtWork]
    changed_files: tuple[str, ...]  # the first of those that a complete goal has changed
    changed_count: int
    changed_at: datetime
    holds_until: datetime | None  # then time alone may change it

    def is_running(self, now: datetime) -> bool:
        has_just_worked = self.spent.turns > 0 and now - self.changed_at < BETWEEN_TURNS
        return bool(self.at_work) or (self.state == "active" and has_just_worked)


class BoardTotals(View, frozen=True):
    goals: int
    needs: int
    running: int
    complete: dict[Assurance | None, int]
    usd: float
    tokens: int
    unpriced: bool  # `usd` is a lower bound


class Board(View, frozen=True):
    totals: BoardTotals
    needs: list[tuple[Card, OwnerNeed]]  # what holds work back comes first, and there what has waited longest
    running: list[Card]
    waiting: list[Card]
    finished: list[Card]  # the latest first
    projects: dict[str, BoardTotals]


def card_of(ref: GoalRef, goal: Goal, changed_at: datetime, now: datetime) -> Card:
    decision = should_run(goal, now)
    todos = [todo for todo in listed_todos(goal) if todo.state != "dropped"]
    leases = {turn.number: turn.lease.expires_at for turn in goal.turns.values() if turn.lease}
    held = [goal.turns[number] for number, expires_at in leases.items() if expires_at > now]
    timers = [at for at in (decision.next_check_at, *leases.values()) if at and at > now]
    budget = [OwnerNeed("budget", decision.reason)] if decision.state == "out_of_budget" else []
    return Card(
        ref=ref,
        objective=line(goal.spec.plan.title if goal.spec.plan else goal.spec.objective, 200),
        state=decision.state,
        reason=line(decision.reason, 200),
        assurance=goal.closing.assurance,
        requirements=dict(Counter(each.assurance for each in requirement_views(goal))),
        tests=tests_of(goal),
        todos=(sum(todo.state == "done" for todo in todos), len(todos)),
        spent=spent_of(goal.spent.less_waived()),
        own=goal.spent.since(sum(goal.books.children.values(), Ledger())).usage,
        budget_used=budget_used(goal),
        needs=[] if goal.lifecycle == "cancelled" else [*budget, *_asked(goal)],
        at_work=[
            TurnAtWork(
                turn.number,
                turn.kind,
                turn.todo,
                line(goal.todos[turn.todo].title),
                turn.lease.holder if turn.lease and turn.is_custom else turn.attempt.by,
                turn.attempt.started_at,
            )
            for turn in held
        ],
        changed_files=goal.closing.changed.sample,
        changed_count=goal.closing.changed.count,
        changed_at=changed_at,
        holds_until=min(timers, default=None),
    )


def board_of(cards: Iterable[Card], now: datetime) -> Board:
    latest_first = sorted(cards, key=lambda card: card.changed_at, reverse=True)
    by_project: dict[str, list[Card]] = {}
    for card in latest_first:
        by_project.setdefault(card.ref.project, []).append(card)
    needs = [(card, need) for card in latest_first for need in card.needs]
    unfinished = [card for card in latest_first if card.state not in FINISHED]
    return Board(
        totals=_totals(latest_first, now),
        needs=sorted(needs, key=lambda pair: (pair[1].optional, pair[1].since or pair[0].changed_at)),
        # By name, so that the rows stay where they are while their goals move.
        running=sorted((card for card in unfinished if card.is_running(now)), key=lambda card: card.ref),
        waiting=[c for c in unfinished if not c.is_running(now) and all(need.optional for need in c.needs)],
        finished=[card for card in latest_first if card.state in FINISHED],
        projects={project: _totals(own, now) for project, own in by_project.items()},
    )


def tests_of(goal: Goal) -> tuple[int, int]:
    """How many tests passed when last run, and how many there are. A check with no test report counts as one."""
    passing = total = 0
    for verdict in goal.work.verdicts.values():
        passed = verdict.tests.passed + verdict.tests.deferred
        reported = passed + verdict.tests.failed
        passing += passed if reported else not verdict.has_failed
        total += reported or 1
    return passing, total


def _asked(goal: Goal) -> list[OwnerNeed]:
    gates = (*goal.open_gates, *goal.optional_gates)
    return [
        *(OwnerNeed(gate.kind, line(gate.question, 300), gate.id, gate.opened_at, gate.optional) for gate in gates),
        *(OwnerNeed(idea.kind, idea.text, idea.id, optional=True) for idea in waiting_ideas(goal)),
    ]


def _totals(cards: list[Card], now: datetime) -> BoardTotals:
    return BoardTotals(
        goals=len(cards),
        needs=sum(len(card.needs) for card in cards),
        running=sum(card.state not in FINISHED and card.is_running(now) for card in cards),
        complete=dict(Counter(card.assurance for card in cards if card.state == "complete")),
        usd=sum(card.own.usd for card in cards),
        tokens=sum(card.own.tokens for card in cards),
        unpriced=any(card.spent.unpriced for card in cards),
    )
