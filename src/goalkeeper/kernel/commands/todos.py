"""Adding, closing and dropping todos."""

from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import count

from goalkeeper.errors import BadInput
from goalkeeper.kernel.base import Assurance
from goalkeeper.kernel.commands.base import Command, Draft
from goalkeeper.kernel.events.plan import PlanRefused, TodoDropped, TodosAdded
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.result import Outcome, PlanDelta
from goalkeeper.kernel.spec import TodoSpec
from goalkeeper.kernel.todo import Todo
from goalkeeper.kernel.validate import validate_ids, validate_todo, validate_todo_count

TITLE_CHARACTERS = 200


class AddTodo(Command, frozen=True):
    role = "owner"
    title: str
    id: str | None = None

    def decide(self, draft: Draft) -> None:
        draft.require_unfinished()
        todo = TodoSpec(unused_id("todo", draft.goal.todos) if self.id is None else self.id, self.title)
        _validate_new(draft.goal, [todo])
        draft.emit(TodosAdded((Todo(todo.id, todo.title),)))


def whole_goal_todo(goal: Goal, todo_id: str, text: str) -> Todo:
    title = text.strip().splitlines()[0][:TITLE_CHARACTERS]
    serves = tuple(requirement.id for requirement in goal.spec.all_requirements)
    return Todo(todo_id, title, "goal", serves, checks=tuple(goal.checks))


def closes_as(goal: Goal, todo: Todo, outcome: Outcome | None, passing: Container[str]) -> Assurance | None:
    """How this todo is known to be done after a turn that regressed nothing, or None if it is not done."""
    if any(check not in passing for check in todo.checks):
        return None
    if any(goal.checks[check].proof for check in todo.checks):
        return "verified" if outcome in ("complete", None) else None
    return "reported" if outcome == "complete" else None


def change_plan(draft: Draft, root: Todo, delta: PlanDelta) -> None:
    """Apply an agent's change to the steps of `root`: all of it, or none with the reason recorded."""
    try:
        _validate_delta(draft.goal, root, delta)
    except BadInput as refusal:
        draft.emit(PlanRefused(str(refusal)))
        return
    for todo in dict.fromkeys(delta.drop):
        draft.emit(TodoDropped(todo, "the agent changed its plan"))
    if delta.add:
        steps = (Todo(step.id, step.title, "agent", step.serves, parent=root.id) for step in delta.add)
        draft.emit(TodosAdded(tuple(steps)))


def drop_with_dependents(draft: Draft, todo_ids: Iterable[str], reason: str) -> None:
    dependents = defaultdict(list)
    for todo in draft.goal.open_todos():
        for earlier in (*todo.after, todo.parent):
            dependents[earlier].append(todo.id)
    doomed = list(todo_ids)
    while doomed:
        todo_id = doomed.pop()
        if draft.goal.todos[todo_id].state == "open":
            draft.emit(TodoDropped(todo_id, reason))
            doomed += dependents[todo_id]


def unused_id(stem: str, taken: Container[str], first: int = 1) -> str:
    return next(name for number in count(first) if (name := f"{stem}-{number}") not in taken)


def _validate_delta(goal: Goal, root: Todo, delta: PlanDelta) -> None:
    if delta.objective not in (None, "", goal.spec.objective):
        raise BadInput("not_yours", "Only the owner changes the objective.", "Use the outcome `ask` to suggest it.")
    for todo_id in delta.drop:
        todo = goal.todos.get(todo_id)
        if todo is None or todo.parent != root.id or todo.state != "open":
            raise BadInput("not_yours", f"{todo_id[:80]!r} is no open step that you planned.", "Drop only those.")
    _validate_new(goal, [TodoSpec(step.id, step.title, step.serves) for step in delta.add])


def _validate_new(goal: Goal, todos: list[TodoSpec]) -> None:
    validate_todo_count(len(goal.todos) + len(todos))
    validate_ids("todo", [todo.id for todo in todos])
    requirements = {requirement.id for requirement in goal.spec.all_requirements}
    for todo in todos:
        if todo.id in goal.todos:
            raise BadInput("duplicate_id", f"There is already a todo {todo.id!r}.", "Choose another id.")
        validate_todo(todo, goal.checks, requirements, goal.todos)
