"""A large file that turns keep changing would fill the disk, so old checkpoints let go of it."""

from goalkeeper.kernel.turns.events import Validated
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.events import OwnerEdited
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.store.records import GoalRef
from goalkeeper.workspace import compaction, disk

KEPT = 2  # of the latest turns


def thin_out(lane: HeldLane, before: str, after: str) -> None:
    """Lets go of old versions of large files. The owner's stay, and so do the best and the current ones."""
    changed = lane.checkpoints.changes(before, after)
    sizes = {path: disk.status_of(f"{lane.workspace.root}/{path}") for path in changed if "\n" not in path}
    paths = [path for path, status in sizes.items() if status and status.st_size >= compaction.LARGE_BYTES]
    if not paths or lane.goal.shared:  # a team's checkpoints are sent whole
        return
    from goalkeeper.store.pruning import checkpoint_roots

    store, ref, objects = lane.store, lane.journal.ref, lane.checkpoints.objects
    events = list(store.events(ref, only=(Validated, OwnerEdited)))
    turns = {e.turn: e.validation.kept.tree for e in events if isinstance(e, Validated) and e.lane == lane.name}
    trees = list(dict.fromkeys(reversed(turns.values())))
    goals = [GoalRef(ref.project, goal) for goal in store.rows.goals(ref.project)]
    needed = {*trees[:KEPT], turns.get(lane.work.best_turn, after), *checkpoint_roots(store, goals, goals).objects}
    needed.update(turns[turn] for turn in lane.work.shortened_turns)  # any of them may be the best
    needed.update(e.after.tree for e in events if isinstance(e, OwnerEdited) and not e.by_goalkeeper)
    if spare := compaction.versions(objects, trees, paths) - compaction.versions(objects, needed, paths):
        compaction.let_go(objects.git.git_dir, spare)
        lane.observer.notice(
            f"Only the latest versions of {listed(paths)} are kept, since it is large and keeps changing."
            " If it is generated, add it to .gitignore."
        )
