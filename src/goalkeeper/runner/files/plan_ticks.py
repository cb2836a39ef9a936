"""The boxes of the owner's plan: Goalkeeper ticks them when the goal is complete, and an agent's ticks are undone."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.goalfile.document import LIMIT_BYTES
from goalkeeper.goalfile.plans.plan_file import PlanFile
from goalkeeper.kernel.plans import plan_items
from goalkeeper.kernel.plans.commands import RecordTicks
from goalkeeper.kernel.plans.state import PlanSpec
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.results.parsing import read_plain
from goalkeeper.whole_files import write_whole
from goalkeeper.workspace.checkpoints import File


def less_agents_ticks(lane: HeldLane, plan: PlanSpec, before: str, after: str) -> str:
    """The tree without the agent's ticks in the plan, which would pass for progress and cause conflicts."""
    old = lane.checkpoints.files(before).get(plan.files[0])
    if old is None or old == lane.checkpoints.files(after).get(plan.files[0]):
        return after
    content = lane.checkpoints.read([old.oid])[old.oid]
    return _edited(lane, plan, after, lambda file: file.with_ticks_of(PlanFile(content, plan.files[0], plan.tag)))


def tick(trunk: HeldLane, plan: PlanSpec) -> None:
    """Ticks the finished items, in the files and then in the log. If it is cut off, it can safely run again."""
    goal, done = trunk.goal, plan_items.done(trunk.goal)
    trunk.align()
    was = now = goal.work.checkpoint
    if in_the_tree := plan.files[0] in trunk.checkpoints.files(was.tree):
        now = replace(was, tree=_edited(trunk, plan, was.tree, lambda file: file.with_ticks(done)))
        trunk.checkpoints.apply(was.tree, now.tree)
    if (tree := trunk.workspace.tree) and was.head and now != was:
        committed = Checkpoint(now.tree, tree.commit(was.head, was.tree, now.tree, "Tick what is done in the plan"))
        tree.move(committed)
        now = committed
    elif not (goal.shared or (goal.branch and in_the_tree)):
        _tick_on_disk(trunk, plan, trunk.workspaces.checkout_root / plan.files[0], done)
    trunk.journal.write(RecordTicks(was.tree, now))


def _tick_on_disk(trunk: HeldLane, plan: PlanSpec, path: Path, done: set[str]) -> None:
    """Ticks a plan that no checkpoint has: one that is ignored, outside the project, or just edited."""
    if os.path.realpath(path) != str(path):  # an agent may have left a link on the way
        return
    content = read_plain(path, LIMIT_BYTES + 1)
    try:
        ticked = PlanFile(content, plan.files[0], plan.tag).with_ticks(done)
        if ticked != content and len(content) <= LIMIT_BYTES:
            write_whole(path, ticked, permissions=path.stat().st_mode & 0o777)
    except (BadInput, OSError):
        trunk.observer.notice(f"The boxes in {path} were not ticked: it is gone, read-only, or no longer a plan.")


def _edited(lane: HeldLane, plan: PlanSpec, tree: str, edit: Callable[[PlanFile], bytes]) -> str:
    """The tree with its plan edited, or as it is if the plan has gone or can no longer be read."""
    path = plan.files[0]
    if (entry := lane.checkpoints.files(tree).get(path)) is None:
        return tree
    content = lane.checkpoints.read([entry.oid])[entry.oid]
    try:
        edited = edit(PlanFile(content, path, plan.tag)) if len(content) <= LIMIT_BYTES else content
    except BadInput:
        return tree
    return tree if edited == content else lane.checkpoints.edit(tree, {path: File(entry.mode, edited)})
