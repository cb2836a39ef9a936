"""Taking out the work that one todo's turns did."""

from goalkeeper.errors import Refused
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.versions.reconciling import DoubtFinishedWork
from goalkeeper.kernel.words import listed
from goalkeeper.runner import refresh
from goalkeeper.runner.files.history import changes_by_todos
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.store.records import Key
from goalkeeper.workspace.git.merge import replay


def undo(trunk: HeldLane, todo: str, key: Key | None = None) -> list[str]:
    refresh.require_owner_edits_in(trunk)
    files = _take_out(trunk, todo)
    refresh.require_owner_edits_in(trunk)
    if files:
        trunk.journal.write_as_owner(DoubtFinishedWork(), key)
        refresh.bring_up_to_date(trunk)
    return files


def _take_out(lane: HeldLane, todo: str) -> list[str]:
    """Undoes a todo's work in the files, all or nothing. History is not rewritten."""
    goal, tree = lane.goal, lane.work.checkpoint.tree
    agenda = Agenda(goal)
    dropped = (each for each in goal.todos.values() if each.state == "dropped" or each.origin == "agent")
    family = {each.id for each in dropped if any(above.id == todo for above in agenda.lineage(each))}
    steps = [step for step in changes_by_todos(lane.store, lane.journal.ref) if step.todo in family]
    undone, conflicts = replay(lane.checkpoints.objects, tree, [(s.after.tree, s.before.tree) for s in reversed(steps)])
    if conflicts:
        hint = f"Nothing was changed. Undo it by hand; see `goalkeeper turn {steps[-1].turn} --diff`."
        raise Refused("conflict", f"Later work has changed the same lines in {listed(sorted(conflicts))}.", hint)
    lane.checkpoints.apply(tree, undone)
    return sorted(lane.checkpoints.changes(tree, undone))
