"""What agents are told of the items in the owner's plan."""

from collections.abc import Iterator

from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.plans import plan_items
from goalkeeper.runner.prompts.tags import tagged
from goalkeeper.sandbox.capture import clip

ITEM_BYTES = 1000  # of each, for the planner, which is shown them all
PLACING = """\
The objective is the owner's plan. Each of its items below must end in exactly one place. Say where, beside
`plan_delta` in your answer:

    "placements": [{"items": ["item id", "item id"], "todo": "a"},
                   {"items": ["item id"], "requirement": "requirement id"},
                   {"items": ["item id"], "left": "why"}]

`todo` is for work. `requirement` is for what is no piece of work, but must hold when all of it is done. `left` is for
what no agent can do here, such as a check by hand or a release, and for what the plan puts off or calls optional.
The owner reads each reason. Never leave an item because it is hard. Keep the plan's order, with `after`."""


def of_the_goal(goal: Goal) -> Iterator[str]:
    if goal.spec.plan and goal.spec.plan.items:
        yield "The objective is the owner's plan. What is ticked there is done already. Goalkeeper ticks the rest."
    if required := plan_items.required(goal):
        yield "These items of the plan must hold when the work is done:"
        yield from (tagged("item", item.text) for item in required)
    if left := plan_items.left(goal):
        yield "These items are left to the owner, and are no part of the work:"
        yield from (tagged("item", item.text.partition("\n")[0]) for item, _ in left)


def of_the_todo(goal: Goal, todo_id: str) -> Iterator[str]:
    if items := plan_items.of_todo(goal, todo_id):
        yield "It is done when all of these items of the plan are:"
        yield from (tagged("item", item.text) for item in items)


def for_the_planner(goal: Goal) -> Iterator[str]:
    if items := plan_items.unplaced(goal):
        yield PLACING
        yield from (tagged("item", clip(item.text, ITEM_BYTES), item.id) for item in items)
