"""The work that one todo's turns did, and taking it out again."""

from typing import NamedTuple

from goalkeeper.errors import Refused
from goalkeeper.kernel.lanes.events import LaneLanded, MovedToWorktrees
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.turns.events import AttemptStarted, Validated
from goalkeeper.kernel.upkeep.commands import require_unsealed
from goalkeeper.kernel.versions.reconciling import DoubtFinishedWork
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.events import OwnerEdited, RolledBack
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.runner import upkeep
from goalkeeper.runner.job import Job
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.store.store import Store
from goalkeeper.workspace.merge import replay


class Step(NamedTuple):
    todo: str
    turn: int
    before: Checkpoint
    after: Checkpoint


def steps_on_the_trunk(store: Store, ref: GoalRef) -> list[Step]:
    """Each change that an agent's work made to the goal's own workspace."""
    goal = store.goal(ref)
    require_unsealed(goal)
    latest, todos, steps = goal.work.start, {}, []
    for event in store.events(
        ref, only=(AttemptStarted, Validated, LaneLanded, OwnerEdited, RolledBack, MovedToWorktrees)
    ):
        match event:
            case AttemptStarted():
                todos[event.turn] = event.todo
            case Validated() if event.lane == TRUNK:
                steps.append(Step(todos[event.turn], event.turn, latest, latest := event.validation.kept))
            case LaneLanded():
                steps.append(Step(event.lane, event.after_turn, latest, latest := event.checkpoint))
            case OwnerEdited() if event.lane == TRUNK:
                latest = event.after
            case MovedToWorktrees():
                latest = event.checkpoint
            case RolledBack() if event.lane == TRUNK:
                latest = event.rollback.target
    return steps


def undo(trunk: Job, todo: str, key: Key | None = None) -> list[str]:
    upkeep.require_owner_edits_in(trunk)
    files = _take_out(trunk, todo)
    upkeep.require_owner_edits_in(trunk)
    if files:
        trunk.journal.write_as_owner(DoubtFinishedWork(), key)
        upkeep.bring_up_to_date(trunk)
    return files


def _take_out(job: Job, todo: str) -> list[str]:
    """Undo it in the files, all or nothing. History is not rewritten."""
    goal, tree = job.goal, job.work.checkpoint.tree
    agenda = Agenda(goal)
    dropped = (each for each in goal.todos.values() if each.state == "dropped" or each.origin == "agent")
    family = {each.id for each in dropped if any(above.id == todo for above in agenda.lineage(each))}
    steps = [step for step in steps_on_the_trunk(job.store, job.journal.ref) if step.todo in family]
    undone, conflicts = replay(job.checkpoints.objects, tree, [(s.after.tree, s.before.tree) for s in reversed(steps)])
    if conflicts:
        hint = f"Nothing was changed. Undo it by hand; see `goalkeeper turn {steps[-1].turn} --diff`."
        raise Refused("conflict", f"Later work has changed the same lines in {listed(sorted(conflicts))}.", hint)
    job.checkpoints.apply(tree, undone)
    return sorted(job.checkpoints.changes(tree, undone))
