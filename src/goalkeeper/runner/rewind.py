"""Rolling the workspace back to how it was after a turn, with the owner's own changes kept."""

from goalkeeper.errors import BadInput
from goalkeeper.kernel.checkpoint import Checkpoint
from goalkeeper.kernel.commands.workspace import BeginRollback, FinishRollback
from goalkeeper.kernel.events.turns import Validated
from goalkeeper.kernel.events.workspace import OwnerEdited, RolledBack
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.work import Rollback, RollbackCause
from goalkeeper.runner.job import Job
from goalkeeper.store.records import Key
from goalkeeper.workspace import rollback
from goalkeeper.workspace.rollback import Step

NAMES_LISTED = 200


def require_turn(goal: Goal, number: int) -> None:
    last = goal.turns_begun - bool(goal.turn and goal.turn.awaits_retry)
    if not 0 <= number <= last:
        raise BadInput(
            "unknown_id", f"There is no turn {number} to go back to.", f"Choose from 0, the start, to {last}."
        )


def roll_back(job: Job, to_turn: int, cause: RollbackCause, key: Key | None = None) -> Rollback:
    goal = job.goal
    require_turn(goal, to_turn)
    plan = rollback.plan(job.checkpoints, goal.work.checkpoint, *_since(job, to_turn))
    record = Rollback(
        to_turn=to_turn,
        from_turn=goal.work.at_turn,
        after_turn=goal.settled_turns,
        cause=cause,
        current=plan.current,
        target=plan.target,
        files=len(plan.paths),
        paths=plan.paths[:NAMES_LISTED],
        conflicts=plan.conflicts[:NAMES_LISTED],
        dropped=plan.dropped[:NAMES_LISTED],
        reverted=plan.reverted[:NAMES_LISTED],
    )
    job.journal.write(BeginRollback(record), key)
    finish_rollback(job)
    return record


def finish_rollback(job: Job) -> None:
    if begun := job.goal.work.rolling_back:
        rollback.carry_out(job.checkpoints, begun.current, begun.target)
        job.journal.write(FinishRollback())


def _since(job: Job, turn: int) -> tuple[Checkpoint, list[Step]]:
    """The workspace after that turn, and each step from there to now."""
    base = latest = job.goal.work.start
    steps: list[Step] = []
    for event in job.store.events(job.journal.ref, only=(Validated, OwnerEdited, RolledBack)):
        if isinstance(event, OwnerEdited):
            steps.append(Step(latest, event.after, "owner"))
        elif isinstance(event, RolledBack):
            steps.append(Step(latest, event.rollback.target, "agent"))
        elif isinstance(event, Validated):
            steps.append(Step(latest, event.validation.kept, "agent"))
        latest = steps[-1].after
        if isinstance(event, Validated) and event.turn <= turn:
            base, steps = latest, []
    return base, steps
