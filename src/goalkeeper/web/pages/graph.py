"""The geometry of the todo graph, in pixels."""

from typing import NamedTuple

from goalkeeper.views.todo_graph import GraphItem, Node, TodoGraph
from goalkeeper.views.todos import GateView, TodoView

MOST_CARDS = 40  # beyond that each item is only its mark, and the table has the words
MARGIN = 10


class Scale(NamedTuple):
    width: int
    height: int
    step: int
    lane: int
    in_a_row: int  # of todos that wait for nothing and that nothing waits for


CARDS = Scale(width=216, height=64, step=264, lane=82, in_a_row=4)
MARKS = Scale(width=20, height=20, step=40, lane=30, in_a_row=25)


class GraphBox(NamedTuple):
    x: int
    y: int
    kind: str
    item: GraphItem


class Graph(NamedTuple):
    scale: Scale
    has_cards: bool
    width: int
    height: int
    lanes: list[int]  # the top of each
    boxes: list[GraphBox]
    edges: list[str]


def of(plan: TodoGraph) -> Graph:
    scale = CARDS if len(plan.nodes) <= MOST_CARDS else MARKS
    linked = {node.lane for edge in plan.edges for node in edge}
    rows = {lane: row for row, lane in enumerate(sorted(linked))}
    alone = {lane: place for place, lane in enumerate(n.lane for n in plan.nodes if n.lane not in linked)}

    def corner(node: Node) -> tuple[int, int]:
        row, step = divmod(alone[node.lane], scale.in_a_row) if node.lane in alone else (rows[node.lane], node.step)
        row += len(rows) * (node.lane in alone)
        return MARGIN + step * scale.step, row * scale.lane + (scale.lane - scale.height) // 2

    boxes = [GraphBox(*corner(node), _kind(node.item), node.item) for node in plan.nodes]
    lanes = len(rows) - (-len(alone) // scale.in_a_row)
    return Graph(
        scale=scale,
        has_cards=scale is CARDS,
        width=max((box.x for box in boxes), default=0) + scale.width + MARGIN,
        height=lanes * scale.lane,
        lanes=[row * scale.lane for row in range(len(rows))],
        boxes=boxes,
        edges=[_edge(corner(first), corner(then), scale) for first, then in plan.edges],
    )


def _kind(item: GraphItem) -> str:
    return "todo" if isinstance(item, TodoView) else "gate" if isinstance(item, GateView) else "monitor"


def _edge(first: tuple[int, int], then: tuple[int, int], scale: Scale) -> str:
    """An edge that skips a column runs between the lanes, so that it does not seem to lead through a box."""
    gap, middle = scale.step - scale.width, scale.height // 2
    x, y, to_x, to_y = first[0] + scale.width, first[1] + middle, then[0], then[1] + middle
    if to_x - x == gap:
        return f"M{x} {y}{_bend(gap, to_y - y)}"
    aside = scale.lane // 2 * (-1 if to_y < y or to_y == y > scale.lane else 1)
    return f"M{x} {y}{_bend(gap, aside)}H{to_x - gap}{_bend(gap, to_y - y - aside)}"


def _bend(across: int, down: int) -> str:
    return f"c{across // 2} 0 {across // 2} {down} {across} {down}"
