"""The todo graph, laid out in lanes. A lane's todos come one after another, and lanes can run side by side."""

from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from goalkeeper.kernel.goal import Goal
from goalkeeper.views.base import View
from goalkeeper.views.todos import GateView, MonitorView, TodoView, gate_view, monitor_view

MOST_TODOS = 400

GraphItem = TodoView | GateView | MonitorView


class Node(NamedTuple):
    item: GraphItem
    lane: int
    step: int


class TodoGraph(View, frozen=True):
    nodes: list[Node]
    edges: list[tuple[Node, Node]]  # what comes first, and what waits for it
    left_out: int  # todos


def plan_of(goal: Goal, todos: Sequence[TodoView]) -> TodoGraph:
    """If the goal has more todos than can be drawn, the unfinished ones are kept."""
    kept = {todo.id for todo in sorted(todos, key=lambda todo: todo.state in ("done", "dropped"))[:MOST_TODOS]}
    shown = {todo.id: todo for todo in todos if todo.id in kept}
    items: dict[str, GraphItem] = dict(shown)
    before = _order(shown)
    holds: list[GateView | MonitorView] = [gate_view(gate) for gate in goal.gates.values() if gate.kind == "declared"]
    holds += map(monitor_view, goal.monitors.values())
    steps = _steps(before)
    earlier = {name: list(names) for name, names in before.items()}
    for hold in holds:
        if blocked := [name for name in hold.blocks if name in shown]:
            key = f"{type(hold).__name__} {hold.id}"  # no todo's id has a space
            first = min(blocked, key=steps.__getitem__)
            items[key], before[key] = hold, earlier[first]
            for name in blocked:
                before[name] = [key, *(each for each in before[name] if each not in earlier[first])]
    nodes = _placed(items, before)
    edges = [(nodes[first], nodes[name]) for name, names in before.items() for first in names]
    return TodoGraph(list(nodes.values()), edges, len(todos) - len(shown))


def _order(todos: dict[str, TodoView]) -> dict[str, list[str]]:
    """What each todo waits for. A parent waits for its children, and they wait for what it comes after."""
    before: dict[str, list[str]] = {name: [] for name in todos}
    for todo in todos.values():
        before[todo.id] += [name for each in _lineage(todos, todo) for name in each.after if name in todos]
        if todo.parent in todos:
            before[todo.parent].append(todo.id)
    return {name: list(dict.fromkeys(names)) for name, names in before.items()}


def _lineage(todos: dict[str, TodoView], todo: TodoView | None) -> Iterable[TodoView]:
    while todo:
        yield todo
        todo = todos.get(todo.parent or "")


def _steps(before: dict[str, list[str]]) -> dict[str, int]:
    steps: dict[str, int] = {}
    for name in TopologicalSorter(before).static_order():
        steps[name] = max((steps[each] + 1 for each in before[name]), default=0)
    return steps


def _placed(items: dict[str, GraphItem], before: dict[str, list[str]]) -> dict[str, Node]:
    """Each item goes on in the lane of something that it waits for, if nothing else has gone on there."""
    steps, nodes = _steps(before), dict[str, Node]()
    ends: list[str] = []  # of each lane
    for name in sorted(items, key=steps.__getitem__):
        free = (nodes[each].lane for each in before[name] if ends[nodes[each].lane] == each)
        lane = min(free, default=len(ends))
        ends[lane : lane + 1] = [name]
        nodes[name] = Node(items[name], lane, steps[name])
    return nodes
