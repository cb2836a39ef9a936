"""What the owner's plan holds that the goal will not do."""

from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.plans import plan_items
from goalkeeper.views.base import View


class LeftItem(View, frozen=True):
    text: str
    reason: str


def left_to_owner(goal: Goal) -> list[tuple[str, str]]:
    """The first line of each item that is left to the owner, optional or dropped, with the reason."""
    return [(item.text.partition("\n")[0], reason) for item, reason in plan_items.left(goal)]
