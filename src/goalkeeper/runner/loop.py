"""Driving a goal for as long as there is something to do at once. Waiting is done with the workspace let go."""

from collections.abc import Callable
from typing import NamedTuple

from goalkeeper.errors import Refused
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.should_run import Decision, should_run
from goalkeeper.kernel.todos.agenda import Asker
from goalkeeper.runner.crew import Crew
from goalkeeper.runner.job import Job
from goalkeeper.runner.notifying import notify_owner
from goalkeeper.runner.recovery import left_turns, recover
from goalkeeper.runner.tending import tend


class Share(NamedTuple):
    """A worker's part in a shared goal."""

    agents: int
    lacks: Callable[[Goal], tuple[str, ...]]


def drive_goal(
    trunk: Job, can: tuple[str, ...], may_start: Callable[[int], bool], *, thorough: bool, share: Share | None = None
) -> None:
    """`may_start` is told how many turns this call has started, and asked before each."""
    started = 0

    def decide() -> Decision:
        lacks = share.lacks(trunk.goal) if share else ()
        return should_run(trunk.goal, trunk.journal.clock.now(), Asker("runner", can, lacks=lacks))

    def can_start(decision: Decision) -> bool:
        return decision.decision == "run" and crew.has_room and may_start(started) and not trunk.stopped

    def is_needed() -> bool:
        decision = decide()
        return decision.decision == "monitor" or can_start(decision)

    with Crew(trunk, share.agents if share else None) as crew:
        while not trunk.stopped:
            before = trunk.goal
            trunk.follow_revision()
            tend(trunk, thorough=thorough)
            if trunk.goal.open_gates:  # other lanes may go on for hours
                notify_owner(trunk.journal, trunk.sites.home)
            decision = decide()
            if can_start(decision) and decision.todo:
                started += _start(crew, decision.todo, can)
                thorough = True
            elif decision.decision == "monitor" and trunk.goal is not before:
                continue
            elif not (crew.busy and _stand_by(trunk, crew, is_needed)):
                return


def _stand_by(trunk: Job, crew: Crew, is_needed: Callable[[], bool]) -> bool:
    """While the lanes work, other workers may tend a shared goal. False if the lanes are done and one of them does."""
    if (coordinator_lease := trunk.journal.coordinator_lease) is None:
        while not crew.wait() and not is_needed():
            pass
        return True
    coordinator_lease.release()
    while crew.busy:
        is_due = crew.wait() or is_needed() or left_turns(trunk, crew.lanes)
        if is_due and not (trunk.stopped or crew.is_winding_up) and coordinator_lease.try_again():
            recover(trunk, crew.lanes)
            return True
    return False


def _start(crew: Crew, todo: str, can: tuple[str, ...]) -> bool:
    try:
        crew.start(todo, can)
    except Refused as refusal:
        if refusal.code not in ("not_runnable", "todo_closed"):  # the owner stepped in since the decision
            raise
        return False
    return True
