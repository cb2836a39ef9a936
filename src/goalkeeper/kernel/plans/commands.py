"""A planner turns the objective into todos. It can add nothing else, and change nothing."""

from collections import Counter

from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.commands import raise_gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.plans import plan_items
from goalkeeper.kernel.plans.events import ItemsPlaced, PlanTicked
from goalkeeper.kernel.plans.state import Placement
from goalkeeper.kernel.roles.events import AnswerMissed
from goalkeeper.kernel.spec import RoleSpec
from goalkeeper.kernel.todos.commands import unused_id, validate_new
from goalkeeper.kernel.todos.events import TodoClosed, TodosAdded
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns.events import ClaimRefused
from goalkeeper.kernel.turns.result import PlanDelta
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.kernel.validate import TITLE_BYTES, resolve, validate_graph, validate_text
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint

MOST_TODOS = 200


class RecordTicks(Command, frozen=True):
    role = "runner"
    verified: str  # the tree that was ticked
    checkpoint: Checkpoint

    def decide(self, write: PendingWrite) -> None:
        if plan_items.ticks_are_due(write.goal) and write.goal.closing.tree == self.verified:
            write.emit(PlanTicked(self.checkpoint, len(plan_items.done(write.goal))))


def needs_a_plan(goal: Goal) -> bool:
    """A specification in prose is planned unasked, but not by the shell host, whose program may not know how."""
    spec = goal.spec
    if spec.planner:
        return bool(unserved(goal) or plan_items.unplaced(goal))
    is_whole = all(todo.origin == "goal" for todo in goal.todos.values()) and not goal.turns_begun
    return spec.plan is not None and spec.plan.in_prose and is_whole and spec.host.name not in (None, "shell")


def unserved(goal: Goal, added: tuple[Todo, ...] = ()) -> list[str]:
    todos = (todo for todo in (*goal.todos.values(), *added) if todo.state != "dropped")
    served = {name for todo in todos for name in todo.serves}
    return [each.id for each in goal.spec.all_requirements if each.id not in served]


def ask_for_a_plan(write: PendingWrite) -> None:
    name = "plan" if "plan" not in write.goal.todos else unused_id("plan", write.goal.todos)
    write.emit(TodosAdded((Todo(name, "Turn the objective into todos", origin="role", duty="plan"),)))


def take_plan(write: PendingWrite, turn: Turn, delta: PlanDelta | None) -> None:
    placements = turn.result.placements if turn.result and plan_items.unplaced(write.goal) else ()
    try:
        todos = _todos_in(write.goal, delta or PlanDelta())
        _validate_placements(write.goal, placements, todos)
    except BadInput as refusal:
        write.emit(ClaimRefused(turn.number, f"Its plan was refused. {refusal}"))
        write.emit(AnswerMissed(turn.todo))
        misses = write.goal.todos[turn.todo].misses
        if misses % (write.goal.spec.planner or RoleSpec()).rounds == 0:
            question = f"The planner has given no usable plan in {misses} turns. {refusal.message} Try again?"
            raise_gate(write, "stall", question, blocks=(turn.todo,))
        return
    if todos:
        write.emit(TodosAdded(todos))
    if placements:
        write.emit(ItemsPlaced(placements))
    write.emit(TodoClosed(turn.todo, "reported"))


def _todos_in(goal: Goal, delta: PlanDelta) -> tuple[Todo, ...]:
    same = None if delta.objective in ("", goal.spec.objective) else delta.objective
    if replace(delta, add=(), objective=same) != PlanDelta():
        raise BadInput("not_yours", "A planner may only add todos.", "Use the outcome `ask` to suggest more.")
    may_add_none = plan_items.unplaced(goal) and not unserved(goal)  # the new items of a revision may all be left
    if len(delta.add) > MOST_TODOS or not (delta.add or may_add_none):
        raise BadInput("bad_plan", f"A plan has 1 to {MOST_TODOS} todos.", "List them in `plan_delta.add`.")
    implied = () if goal.spec.requirements else ("objective",)
    todos = tuple(Todo(t.id, t.title, implied or t.serves, t.checks, t.after, origin="planner") for t in delta.add)
    validate_new(goal, list(todos))
    validate_graph([*goal.todos.values(), *todos])
    if left := unserved(goal, todos):
        raise BadInput("bad_plan", f"No todo serves {listed(left, 10)}.", "Name each requirement in some `serves`.")
    return todos


def _validate_placements(goal: Goal, placements: tuple[Placement, ...], added: tuple[Todo, ...]) -> None:
    """Every item of the owner's plan ends in one place, so that none is lost without a word."""
    due = [item.id for item in plan_items.unplaced(goal)]
    known = {*due, *(item.id for item, _ in plan_items.placed(goal) if item.optional)}
    todos = {todo.id for todo in (*goal.open_todos(), *added) if todo.is_binding}
    for each in placements:
        resolve("A placement", "item", each.items, known)
        if sum(map(bool, (each.todo, each.requirement, each.left))) != 1:
            problem = f"The placement of {listed(each.items)} names no place, or several."
            raise BadInput("bad_plan", problem, "Give one of `todo`, `requirement` and `left`, which is a reason.")
        resolve("A placement", "todo", filter(None, [each.todo]), todos)
        resolve(
            "A placement", "requirement", filter(None, [each.requirement]), [r.id for r in goal.spec.all_requirements]
        )
        if each.left:
            validate_text("The reason in `left`", each.left, TITLE_BYTES)
    counts = Counter(item for each in placements for item in each.items)
    if missed := [name for name in due if name not in counts]:
        raise BadInput("bad_plan", f"These items have no place: {listed(missed, 30)}.", "Name each in `placements`.")
    if twice := [name for name, count in counts.items() if count > 1]:
        raise BadInput("bad_plan", f"These items have several places: {listed(twice, 30)}.", "Name each once.")
