"""Taking a goal's workspace, and finishing whatever a runner was doing there when it was killed.

Every claim comes this way, so what only some calls need is imported where it is used.
"""

from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress

from goalkeeper.errors import Refused, StoreError
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.plans import plan_items
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.runner.attached.abandoned import settle_abandoned
from goalkeeper.runner.files.rewind import finish_rollback
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.merge_queue import move_files
from goalkeeper.runner.session import Session
from goalkeeper.runner.workspaces import Workspaces, locked
from goalkeeper.sandbox.level import level_for_checks
from goalkeeper.store.records import GoalRef


@contextmanager
def take_workspace(
    session: Session, ref: GoalRef, purpose: str, level: WallLevel | None = None, patience_s: float = 0
) -> Iterator[HeldLane]:
    """Gives the goal's trunk, with nothing left unfinished in it. `purpose` is told to whoever finds it busy."""
    goal, workspaces, journal = session.store.goal(ref), session.workspaces(ref), session.journal(ref)
    session.join(journal, workspaces)
    with locked(workspaces.lock_path(goal), session.home, f"{purpose} goal {goal.id}", patience_s), journal.lock:
        session.store.look_again()
        if session.store.goal(ref).branch != goal.branch:
            raise Refused("workspace_busy", "The goal has just moved to worktrees.", "Try again.")
        try:
            require_checkpoints(workspaces, goal)
            if level is None and goal.spec.wall != "auto":
                level = level_for_checks(goal.spec.wall)
            trunk = HeldLane(journal, workspaces, level)
            recover(trunk)
            settle_abandoned(trunk)
            _tick_the_plan(trunk)  # a runner may have been killed as it completed the goal
            yield trunk
            if journal.lock.is_held:
                _tick_the_plan(trunk)
                move_files(trunk)
                workspaces.clear_away(trunk.goal)
        finally:
            place = workspaces.place
            if place.workspace.is_dir() and place.read_marker() is None:  # an agent with no wall cleaned it away
                session.register(ref.project)


def clear_away(session: Session, ref: GoalRef) -> None:
    """Remove a finished goal's private trees. A runner that holds them does so itself."""
    if not session.has_checkout:
        return
    goal, workspaces = session.store.goal(ref), session.workspaces(ref)
    with suppress(Refused), locked(workspaces.lock_path(goal), session.home, f"the end of goal {goal.id}"):
        workspaces.clear_away(goal)


def require_checkpoints(workspaces: Workspaces, goal: Goal) -> None:
    workspaces.receive(goal, "")
    checkpoints = workspaces.checkout(goal.spec).checkpoints
    if checkpoints.objects.missing([goal.work.start.tree, goal.work.checkpoint.tree]):
        raise StoreError(
            "checkpoints_missing",
            f"The checkpoints of goal {goal.id!r} are missing from {workspaces.folder}.",
            "Bring them back with `goalkeeper store restore FILE`, or cancel the goal and start it again.",
        )


def recover(trunk: HeldLane, running_here: Container[str] = ()) -> None:
    """Finishes the rollbacks and turns that were cut off. Other workers keep theirs while their leases last."""
    goal = trunk.goal
    trunk.align()
    move_files(trunk)
    for name in [name for name, work in goal.lanes.items() if work.rolling_back]:
        lane = trunk.in_lane(name)
        lane.align()
        finish_rollback(lane)
    seen = set[tuple[int, str]]()  # a turn that is chosen in a race comes up again, in its todo's lane
    while turn := next((t for t in left_turns(trunk, running_here) if (t.number, t.lane) not in seen), None):
        seen.add((turn.number, turn.lane))
        _take_up(trunk.in_lane(turn.lane), turn.number)


def left_turns(trunk: HeldLane, running_here: Container[str]) -> list[Turn]:
    turns = trunk.goal.turns_to_take_up(trunk.journal.lock.machine, trunk.journal.clock.now())
    return [turn for turn in turns if turn.lane not in running_here]


def _take_up(lane: HeldLane, number: int) -> None:
    from goalkeeper.runner import racing
    from goalkeeper.runner.executing import left_by_a_killed_runner
    from goalkeeper.runner.refresh import bring_up_to_date  # most calls find nothing to take up
    from goalkeeper.runner.settle import settle, submit

    try:
        lane.journal.adopt(number)
    except Refused as refusal:
        if refusal.code != "lease_lost":
            raise
        return  # its worker came back just in time
    turn = lane.journal.turn
    is_handed_in = turn.is_custom and lane.goal.shared
    if turn.score is None:
        how = ", as handed in" if is_handed_in else " where it was stopped"
        lane.observer.notice(f"Taking up turn {number}{how}.")
    if turn.running:
        submit(lane, left_by_a_killed_runner(lane, turn))
    else:
        lane.align()
    (racing.score if turn.is_racing else settle)(lane)
    if is_handed_in and lane.name in lane.goal.lanes:
        bring_up_to_date(lane)


def _tick_the_plan(trunk: HeldLane) -> None:
    if trunk.goal.spec.plan and plan_items.ticks_are_due(trunk.goal):
        from goalkeeper.runner.files import plan_ticks

        plan_ticks.tick(trunk, trunk.goal.spec.plan)
