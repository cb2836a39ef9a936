"""The git objects that a command, an event or a goal's state names."""

from typing import NamedTuple

from goalkeeper.kernel.course.events import CommitTakenIn
from goalkeeper.kernel.course.state import Course
from goalkeeper.kernel.evidence.proposal import Proposal
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lanes.commands import Land, RebaseLane
from goalkeeper.kernel.versions.revising import Revision
from goalkeeper.kernel.walk import values_in
from goalkeeper.kernel.workspace.checkpoint import Checkpoint


class Item(NamedTuple):
    kind: str  # "tree" or "staged" in the checkpoints, or "commit" in the user's repository
    oid: str


def objects_named_by(*records: object) -> set[Item]:
    named: list[tuple[str, str | None]] = []
    for value in values_in(records):
        match value:
            case Checkpoint():
                named += [("tree", value.tree), ("commit", value.head), ("staged", value.staged)]
            case Proposal():
                named += [("tree", value.tree), ("tree", value.without)]
            case RebaseLane():
                named += [("tree", value.tree), ("commit", value.head)]
            case Land():
                named += [("commit", value.commit)]
            case CommitTakenIn() | Course():
                named += [("tree", value.base)]
            case Revision():
                named += [("tree", tree) for tree in value.incoming or ()]
    return {Item(kind, oid) for kind, oid in named if oid}


def objects_in_use(goal: Goal, lane: str | None = None) -> set[Item]:
    """What the trunk and that lane need, or all lanes."""
    lanes = [work for name, work in goal.lanes.items() if lane in (None, name)]
    turns = [turn for turn in goal.turns.values() if lane in (None, turn.lane)]
    incoming = {Item("tree", tree) for tree in goal.revision.incoming or ()}
    return objects_named_by(goal.work, lanes, turns, goal.evidence.proposals, goal.course) | incoming
