"""The limits of todos and agents, and what goals in one family spend of each other's."""

from msgspec.structs import replace

from goalkeeper.kernel.budget.ledger import Ledger
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import Budget
from goalkeeper.kernel.todos.events import TodoEvent


class TodoBudgetChanged(TodoEvent, frozen=True):
    type = "todo_budget_changed"
    budget: Budget

    def apply(self, goal: Goal) -> None:
        self.change(goal, budget=self.budget)


class AgentBudgetChanged(Event, frozen=True):
    type = "agent_budget_changed"
    agent: str
    budget: Budget

    def apply(self, goal: Goal) -> None:
        goal.spec = replace(goal.spec, agent_budgets=goal.spec.agent_budgets | {self.agent: self.budget})


class ChildCharged(Event, frozen=True):
    type = "child_charged"
    child: str
    spent: Ledger  # in all, so that telling it twice counts once

    def apply(self, goal: Goal) -> None:
        goal.books.children[self.child] = self.spent


class HeldByAncestor(Event, frozen=True):
    type = "held_by_ancestor"
    ancestor: str | None = None  # none: no longer

    def apply(self, goal: Goal) -> None:
        goal.books.held_by = self.ancestor
