"""Driving a goal for as long as there is something to do at once. Waiting is done with the workspace let go."""

from collections.abc import Callable

from goalkeeper.errors import Refused
from goalkeeper.kernel.agenda import Asker
from goalkeeper.kernel.should_run import Decision, should_run
from goalkeeper.runner.crew import Crew
from goalkeeper.runner.job import Job
from goalkeeper.runner.notifying import notify_owner
from goalkeeper.runner.tending import tend


def drive_goal(trunk: Job, can: tuple[str, ...], may_start: Callable[[int], bool], *, thorough: bool) -> None:
    """`may_start` is told how many turns this call has started, and asked before each."""
    started = 0

    def decide() -> Decision:
        return should_run(trunk.goal, trunk.journal.clock.now(), Asker("runner", can))

    def can_start(decision: Decision) -> bool:
        return decision.decision == "run" and crew.has_room and may_start(started) and not trunk.stopped

    with Crew(trunk) as crew:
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
            elif not crew.busy:
                return
            else:
                while not crew.wait() and not (decide().decision == "monitor" or can_start(decide())):
                    pass


def _start(crew: Crew, todo: str, can: tuple[str, ...]) -> bool:
    try:
        crew.start(todo, can)
    except Refused as refusal:
        if refusal.code not in ("not_runnable", "todo_closed"):  # the owner stepped in since the decision
            raise
        return False
    return True
