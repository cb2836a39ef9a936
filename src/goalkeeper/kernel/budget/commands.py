"""The owner limits a todo or an agent, and the goals of a family keep each other's books."""

from goalkeeper.kernel.budget.events import AgentBudgetChanged, ChildCharged, HeldByAncestor, TodoBudgetChanged
from goalkeeper.kernel.budget.ledger import Ledger
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.spec import Budget
from goalkeeper.kernel.todos.commands import known_todo
from goalkeeper.kernel.validate import validate_agent_name


class LimitTodo(Command, frozen=True):
    role = "owner"
    todo: str
    limits: Budget

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        todo = write.goal.todos[known_todo(write.goal, self.todo).root]
        write.emit(TodoBudgetChanged(todo.id, todo.budget.overridden_by(self.limits)))


class LimitAgent(Command, frozen=True):
    role = "owner"
    agent: str
    limits: Budget

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        validate_agent_name(self.agent, write.goal.spec)
        budget = write.goal.spec.agent_budgets.get(self.agent, Budget())
        write.emit(AgentBudgetChanged(self.agent, budget.overridden_by(self.limits)))


class ChargeChild(Command, frozen=True):
    role = "runner"
    child: str
    spent: Ledger

    def decide(self, write: PendingWrite) -> None:
        write.emit(ChildCharged(self.child, self.spent))


class HoldForAncestor(Command, frozen=True):
    role = "runner"
    ancestor: str | None

    def decide(self, write: PendingWrite) -> None:
        write.emit(HeldByAncestor(self.ancestor))
