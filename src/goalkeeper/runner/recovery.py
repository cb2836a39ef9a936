"""Taking up whatever a runner was doing when it was killed. The old processes have been ended by now."""

from collections.abc import Container

from goalkeeper.errors import Refused, StoreError
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.runner.job import Job
from goalkeeper.runner.landing import move_files
from goalkeeper.runner.rewind import finish_rollback
from goalkeeper.runner.site import Sites


def require_checkpoints(sites: Sites, goal: Goal) -> None:
    sites.receive(goal, "")
    checkpoints = sites.checkout(goal.spec).checkpoints
    if checkpoints.objects.missing([goal.work.start.tree, goal.work.checkpoint.tree]):
        raise StoreError(
            "checkpoints_missing",
            f"The checkpoints of goal {goal.id!r} are missing from {sites.folder}.",
            "Bring them back with `goalkeeper store restore FILE`, or cancel the goal and start it again.",
        )


def recover(trunk: Job, running_here: Container[str] = ()) -> None:
    """Of a shared goal, other workers' turns are left to them for as long as their leases last."""
    goal = trunk.goal
    trunk.align()
    move_files(trunk)
    for lane in [lane for lane, work in goal.lanes.items() if work.rolling_back]:
        job = trunk.in_lane(lane)
        job.align()
        finish_rollback(job)
    for turn in left_turns(trunk, running_here):
        _take_up(trunk.in_lane(turn.lane), turn.number)


def left_turns(trunk: Job, running_here: Container[str]) -> list[Turn]:
    turns = trunk.goal.turns_to_take_up(trunk.journal.machine, trunk.journal.clock.now())
    return [turn for turn in turns if turn.lane not in running_here]


def _take_up(job: Job, number: int) -> None:
    from goalkeeper.runner.cut_off import end_cut_off_attempt  # most calls find nothing to take up
    from goalkeeper.runner.settlement import settle
    from goalkeeper.runner.upkeep import bring_up_to_date

    try:
        job.journal.adopt(number)
    except Refused as refusal:
        if refusal.code != "lease_lost":
            raise
        return  # its worker came back just in time
    turn = job.journal.turn
    is_handed_in = turn.is_custom and job.goal.shared
    job.observer.notice(f"Taking up turn {number}" + (", as handed in." if is_handed_in else " where it was stopped."))
    if turn.running:
        end_cut_off_attempt(job, turn)
    else:
        job.align()
    settle(job)
    if is_handed_in and job.lane in job.goal.lanes:
        bring_up_to_date(job)
