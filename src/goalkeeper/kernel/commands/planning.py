"""A planner turns the objective into todos. It can add nothing else, and change nothing."""

from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.kernel.commands.base import Draft
from goalkeeper.kernel.commands.gates import raise_gate
from goalkeeper.kernel.commands.todos import unused_id, validate_new
from goalkeeper.kernel.events.roles import AnswerMissed
from goalkeeper.kernel.events.todos import TodoClosed, TodosAdded
from goalkeeper.kernel.events.turns import ClaimRefused
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.result import PlanDelta
from goalkeeper.kernel.roster import listed
from goalkeeper.kernel.spec import RoleSpec
from goalkeeper.kernel.todo import Todo
from goalkeeper.kernel.turn import Turn
from goalkeeper.kernel.validate import validate_graph

MOST_TODOS = 200


def unserved(goal: Goal, added: tuple[Todo, ...] = ()) -> list[str]:
    todos = (todo for todo in (*goal.todos.values(), *added) if todo.state != "dropped")
    served = {name for todo in todos for name in todo.serves}
    return [each.id for each in goal.spec.all_requirements if each.id not in served]


def ask_for_a_plan(draft: Draft) -> None:
    name = "plan" if "plan" not in draft.goal.todos else unused_id("plan", draft.goal.todos)
    draft.emit(TodosAdded((Todo(name, "Turn the objective into todos", origin="role", duty="plan"),)))


def take_plan(draft: Draft, turn: Turn, delta: PlanDelta | None) -> None:
    try:
        todos = _todos_in(draft.goal, delta or PlanDelta())
    except BadInput as refusal:
        draft.emit(ClaimRefused(turn.number, f"Its plan was refused. {refusal}"))
        draft.emit(AnswerMissed(turn.todo))
        misses = draft.goal.todos[turn.todo].misses
        if misses % (draft.goal.spec.planner or RoleSpec()).rounds == 0:
            question = f"The planner has given no usable plan in {misses} turns. {refusal.message} Try again?"
            raise_gate(draft, "stall", question, blocks=(turn.todo,))
        return
    draft.emit(TodosAdded(todos))
    draft.emit(TodoClosed(turn.todo, "reported"))


def _todos_in(goal: Goal, delta: PlanDelta) -> tuple[Todo, ...]:
    same = None if delta.objective in ("", goal.spec.objective) else delta.objective
    if replace(delta, add=(), objective=same) != PlanDelta():
        raise BadInput("not_yours", "A planner may only add todos.", "Use the outcome `ask` to suggest more.")
    if not 0 < len(delta.add) <= MOST_TODOS:
        raise BadInput("bad_plan", f"A plan has 1 to {MOST_TODOS} todos.", "List them in `plan_delta.add`.")
    implied = () if goal.spec.requirements else ("objective",)
    todos = tuple(Todo(t.id, t.title, implied or t.serves, t.checks, t.after, origin="planner") for t in delta.add)
    validate_new(goal, list(todos))
    validate_graph([*goal.todos.values(), *todos])
    if left := unserved(goal, todos):
        raise BadInput("bad_plan", f"No todo serves {listed(left, 10)}.", "Name each requirement in some `serves`.")
    return todos
