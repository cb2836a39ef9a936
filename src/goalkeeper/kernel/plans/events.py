"""The items of the owner's plan."""

from msgspec.structs import replace

from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.plans.state import Placement
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.state import TRUNK


class ItemsPlaced(Event, frozen=True):
    type = "items_placed"
    placements: tuple[Placement, ...]

    def apply(self, goal: Goal) -> None:
        places = {item: replace(each, items=(item,)) for each in self.placements for item in each.items}
        items = goal.spec.plan.items if goal.spec.plan else ()
        goal.placements.update((item.wording, places[item.id]) for item in items if item.id in places)


class PlanTicked(Event, frozen=True):
    """Only Goalkeeper's own ticks tell this tree from the one that was verified, so what held for that holds for it."""

    type = "plan_ticked"
    checkpoint: Checkpoint
    count: int

    def apply(self, goal: Goal) -> None:
        old, new = goal.closing.tree, self.checkpoint.tree
        verdicts = {name: replace(v, tree=new) if v.tree == old else v for name, v in goal.work.verdicts.items()}
        goal.evidence.judgements = {
            name: replace(j, tree=new) if j.tree == old else j for name, j in goal.evidence.judgements.items()
        }
        goal.lanes[TRUNK] = replace(goal.work, checkpoint=self.checkpoint, verdicts=verdicts)
        goal.closing.tree, goal.closing.plan_ticked = new, True
