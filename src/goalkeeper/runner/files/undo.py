"""Taking out the work of one turn, or of one todo's turns, and keeping what came after it."""

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.team.request import WorkerRequest
from goalkeeper.kernel.versions.reconciling import DoubtFinishedWork
from goalkeeper.kernel.words import listed
from goalkeeper.runner import refresh
from goalkeeper.runner.files.history import TodoChange, changes_by_todos
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.store.records import Key
from goalkeeper.workspace.git.merge import replay


def undo(trunk: HeldLane, request: WorkerRequest, key: Key | None = None) -> list[str]:
    """Reverts the changes in the files, all or nothing. History is not rewritten."""
    refresh.require_owner_edits_in(trunk)
    steps = _of_todo(trunk, request.todo) if request.todo else _of_turn(trunk, request.to_turn)
    tree, reversals = trunk.work.checkpoint.tree, [(step.after.tree, step.before.tree) for step in reversed(steps)]
    undone, conflicts = replay(trunk.checkpoints.objects, tree, reversals)
    if conflicts:
        hint = f"Nothing was changed. Undo it by hand; see `goalkeeper turn {steps[-1].turn} --diff`."
        raise Refused("conflict", f"Later work has changed the same lines in {listed(sorted(conflicts))}.", hint)
    if files := sorted(trunk.checkpoints.changes(tree, undone)):
        what = f"todo {request.todo}" if request.todo else f"turn {request.to_turn}"
        refresh.change_files(trunk, undone, message=f"Undo {what}")
        trunk.journal.write_as_owner(DoubtFinishedWork(request.to_turn or None), key)
        refresh.bring_up_to_date(trunk)
    return files


def _of_todo(trunk: HeldLane, todo: str) -> list[TodoChange]:
    goal = trunk.goal
    dropped = (each for each in goal.todos.values() if each.state == "dropped" or each.origin == "agent")
    family = {each.id for each in dropped if any(above.id == todo for above in goal.lineage(each))}
    return [step for step in changes_by_todos(trunk.store, trunk.journal.ref) if step.todo in family]


def _of_turn(trunk: HeldLane, turn: int) -> list[TodoChange]:
    changes = [step for step in changes_by_todos(trunk.store, trunk.journal.ref) if step.before.tree != step.after.tree]
    if not (own := [step for step in changes if step.turn == turn]):
        turns = listed([str(step.turn) for step in changes], 20)
        hint = f"These turns changed files: {turns}." if turns else "No turn has changed a file yet."
        problem = f"Turn {turn} changed none of the goal's files."
        raise BadInput("unknown_id", problem if turn <= trunk.goal.turns_begun else f"There is no turn {turn}.", hint)
    return own
