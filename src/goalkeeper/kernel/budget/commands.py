"""The owner limits a todo or an agent, and the goals of a family keep each other's books."""

from goalkeeper.kernel.budget.events import AgentBudgetChanged, ChildCharged, HeldByAncestor, TodoBudgetChanged
from goalkeeper.kernel.budget.ledger import Ledger
from goalkeeper.kernel.command import Command, Draft
from goalkeeper.kernel.spec import Budget
from goalkeeper.kernel.todos.commands import known_todo
from goalkeeper.kernel.validate import validate_agent_name


class LimitTodo(Command, frozen=True):
    role = "owner"
    todo: str
    limits: Budget

    def decide(self, draft: Draft) -> None:
        draft.require_unfinished()
        todo = draft.goal.todos[known_todo(draft.goal, self.todo).root]
        draft.emit(TodoBudgetChanged(todo.id, todo.budget.overridden_by(self.limits)))


class LimitAgent(Command, frozen=True):
    role = "owner"
    agent: str
    limits: Budget

    def decide(self, draft: Draft) -> None:
        draft.require_unfinished()
        validate_agent_name(self.agent, draft.goal.spec)
        budget = draft.goal.spec.agent_budgets.get(self.agent, Budget())
        draft.emit(AgentBudgetChanged(self.agent, budget.overridden_by(self.limits)))


class ChargeChild(Command, frozen=True):
    role = "runner"
    child: str
    spent: Ledger

    def decide(self, draft: Draft) -> None:
        draft.emit(ChildCharged(self.child, self.spent))


class HoldForAncestor(Command, frozen=True):
    role = "runner"
    ancestor: str | None

    def decide(self, draft: Draft) -> None:
        draft.emit(HeldByAncestor(self.ancestor))
