"""Todos and gates, as lists."""

from typing import Literal

from goalkeeper.kernel.base import Assurance
from goalkeeper.kernel.gate import Gate, GateKind
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.todo import Origin, Todo
from goalkeeper.views.base import View

TodoState = Literal["open", "claimed", "blocked", "done", "dropped"]


class TodoView(View, frozen=True):
    id: str
    title: str
    state: TodoState
    assurance: Assurance | None
    holder: str | None
    origin: Origin


class GateView(View, frozen=True):
    id: str
    question: str
    kind: GateKind
    state: str
    blocks: tuple[str, ...]


def todo_views(goal: Goal) -> list[TodoView]:
    return [todo_view(goal, todo) for todo in goal.todos.values()]


def todo_view(goal: Goal, todo: Todo) -> TodoView:
    lease = goal.turn.lease if goal.turn and goal.turn.todo == todo.id and todo.state == "open" else None
    state: TodoState = todo.state
    if lease:
        state = "claimed"
    elif todo.state == "open" and (goal.is_gated(todo) or not goal.is_due(todo)):
        state = "blocked"
    return TodoView(todo.id, todo.title, state, todo.assurance, lease.holder if lease else None, todo.origin)


def gate_view(gate: Gate) -> GateView:
    return GateView(gate.id, gate.question, gate.kind, gate.state, gate.blocks)
