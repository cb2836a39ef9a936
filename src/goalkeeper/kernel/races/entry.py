"""When a todo is raced, and by how many.

Each attempt is a turn of its own, in a side lane that begins as a copy of the todo's lane.
"""

from goalkeeper.kernel.budget.books import racing_books
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.workspace.state import TRUNK


def race_size(goal: Goal, todo: Todo) -> int:
    """How many attempts start at once. One is no race."""
    lane = goal.lane_of(todo.id)
    is_under_way = goal.turn_on(todo.id) is not None or goal.is_unjudged(lane)
    # While a host keeps failing, one attempt finds out as much as several would.
    if goal.spec.race.size == 1 or todo.duty or goal.shared or is_under_way or goal.hosts.failures:
        return 1
    books = racing_books(goal, todo.id)
    if any(book.reached for book in books) or not _checks_can_choose(goal, goal.root_of(todo.id), lane):
        return 1
    turns_left = (book.budget.turns - book.spent.less_waived().turns for book in books if book.budget.turns)
    return min([goal.spec.race.size, *turns_left])


def _checks_can_choose(goal: Goal, todo: Todo, lane: str) -> bool:
    """Where nothing fails, a race would only reward the agent that is quickest to say that it is done."""
    drafted = goal.drafts.get(todo.id)
    failing = set(todo.checks) - goal.passing_in(lane if lane in goal.lanes else TRUNK)
    return bool(failing or (drafted and drafted.is_open))
