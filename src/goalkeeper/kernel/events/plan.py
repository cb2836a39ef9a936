"""Todos and gates."""

from msgspec.structs import replace

from goalkeeper.kernel.base import Assurance
from goalkeeper.kernel.events.base import Event
from goalkeeper.kernel.gate import Answer, Gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.todo import Stall, Todo

ANSWERS_KEPT = 10


class TodosAdded(Event, frozen=True):
    type = "todos_added"
    todos: tuple[Todo, ...]

    def apply(self, goal: Goal) -> None:
        goal.todos.update((todo.id, todo) for todo in self.todos)


class TodoClosed(Event, frozen=True):
    type = "todo_closed"
    todo: str
    assurance: Assurance

    def apply(self, goal: Goal) -> None:
        todo = goal.todos[self.todo]
        goal.todos[self.todo] = replace(todo, state="done", assurance=self.assurance, closed_in=goal.turns_begun)


class TodoReopened(Event, frozen=True):
    type = "todo_reopened"
    todo: str
    reason: str

    def apply(self, goal: Goal) -> None:
        goal.todos[self.todo] = replace(goal.todos[self.todo], state="open", assurance=None, closed_in=None)


class TodoDropped(Event, frozen=True):
    type = "todo_dropped"
    todo: str
    reason: str

    def apply(self, goal: Goal) -> None:
        goal.todos[self.todo] = replace(goal.todos[self.todo], state="dropped")
        if goal.turn and goal.turn.todo == self.todo and goal.turn.awaits_retry:
            goal.turn = None


class PlanRefused(Event, frozen=True):
    type = "plan_refused"
    reason: str

    def apply(self, goal: Goal) -> None:
        goal.turn = goal.turn and replace(goal.turn, complaint=f"Its plan change was refused. {self.reason}")


class GateDeclared(Event, frozen=True):
    type = "gate_declared"
    gate: Gate

    def apply(self, goal: Goal) -> None:
        goal.gates[self.gate.id] = self.gate


class GateOpened(Event, frozen=True):
    type = "gate_opened"
    gate: Gate

    def apply(self, goal: Goal) -> None:
        if self.gate.kind != "declared":
            goal.gates_raised += 1
            answered = [gate for gate in goal.gates.values() if gate.kind == self.gate.kind and not gate.unanswered]
            for gate in answered:
                del goal.gates[gate.id]
        goal.gates[self.gate.id] = self.gate


class GateAnswered(Event, frozen=True):
    type = "gate_answered"
    gate: str
    approved: bool
    note: str = ""

    def apply(self, goal: Goal) -> None:
        gate = goal.gates[self.gate]
        goal.gates[self.gate] = replace(gate, state="approved" if self.approved else "rejected")
        if self.note or gate.kind in ("ask", "declared", "signoff"):
            answer = Answer(gate.question, self.approved, self.note, goal.turns_begun)
            goal.answers = (*goal.answers, answer)[-ANSWERS_KEPT:]
        if gate.kind in ("ask", "blocked", "stall"):
            goal.todos.update((todo, replace(goal.todos[todo], stall=Stall())) for todo in gate.blocks)
        if gate.kind == "host":
            goal.host_failures = 0
        if gate.kind == "signoff" and not self.approved:
            goal.claim = "progress"  # the agent's `complete` has had its answer


class GateLapsed(Event, frozen=True):
    type = "gate_lapsed"
    gate: str
    reason: str

    def apply(self, goal: Goal) -> None:
        goal.gates[self.gate] = replace(goal.gates[self.gate], state="pending")


class GateWithdrawn(Event, frozen=True):
    type = "gate_withdrawn"
    gate: str
    reason: str

    def apply(self, goal: Goal) -> None:
        del goal.gates[self.gate]
