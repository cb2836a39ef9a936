"""Telling an agent's changes from the owner's, where a turn in the checkout itself never came to its end."""

from pathlib import Path

from msgspec.structs import replace

from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.workspace import disk


def as_of(lane: HeldLane, before: Checkpoint, now: Checkpoint, moment: float) -> Checkpoint:
    """The checkout as it was at that moment. Later changes count as the owner's, the mistake that loses nothing."""

    def is_later(path: Path) -> bool:
        status = disk.status_of(str(path))
        return status.st_ctime > moment if status else is_later(path.parent)  # a deletion marks its folder

    changes = lane.checkpoints.objects.changes(before.tree, now.tree)
    owners = {path: change.old for path, change in changes.items() if is_later(lane.workspace.root / path)}
    owner_used_git = any(is_later(lane.workspace.place.git_dir / name) for name in ("HEAD", "logs/HEAD"))
    return replace(before if owner_used_git else now, tree=lane.checkpoints.edit(now.tree, owners))
