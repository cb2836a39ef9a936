"""Adding, editing, closing and dropping todos."""

from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import count

from msgspec.structs import asdict, replace

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.base import Assurance, weakest
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lanes.events import LaneOffered
from goalkeeper.kernel.spec import TodoSpec
from goalkeeper.kernel.todos.events import TodoClosed, TodoDropped, TodoEdited, TodosAdded
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns.result import Outcome
from goalkeeper.kernel.validate import choices_hint, validate_graph, validate_ids, validate_todo, validate_todo_count

TITLE_CHARACTERS = 200


class AddTodo(Command, frozen=True):
    role = "owner"
    todo: TodoSpec  # with an empty id it is given one

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        goal = write.goal
        todo = replace(self.todo, id=self.todo.id or unused_id("todo", goal.todos))
        validate_new(goal, [todo])
        if todo.parent:  # without one, nothing waits for a new todo, so it can close no circle
            _require_idle(goal, open_todo(goal, todo.parent))
            validate_graph([*goal.todos.values(), todo])
        write.emit(TodosAdded((Todo(**asdict(todo)),)))


class EditTodo(Command, frozen=True):
    """None leaves a field as it is. An empty host gives the todo back to the goal's."""

    role = "owner"
    todo: str
    priority: int | None = None
    after: tuple[str, ...] | None = None
    needs: tuple[str, ...] | None = None
    host: str | None = None

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        goal = write.goal
        changes = {name: value for name, value in asdict(self).items() if name != "todo" and value is not None}
        todo = replace(open_todo(goal, self.todo), **changes)
        if self.after and todo.origin == "role":  # all other work waits for a plan
            raise BadInput("bad_plan", f"{todo.id!r} is a role's own turn, which waits for no todo.", "Edit a todo.")
        if self.after:
            validate_todo(todo, goal.checks, todo.serves, goal.todos)
            validate_graph((goal.todos | {todo.id: todo}).values())
        write.emit(TodoEdited(todo.id, todo.priority, todo.after, todo.needs, todo.host or None, todo.note))


class DropTodo(Command, frozen=True):
    role = "owner"
    todo: str

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        _require_idle(write.goal, open_todo(write.goal, self.todo))
        drop_with_dependents(write, [self.todo], "the owner dropped it")


def known_todo(goal: Goal, todo_id: str) -> Todo:
    if todo_id not in goal.todos:
        raise BadInput(
            "unknown_id", f"Goal {goal.id!r} has no todo {todo_id!r}.", choices_hint(todo_id, goal.todos, "todos")
        )
    return goal.todos[todo_id]


def open_todo(goal: Goal, todo_id: str) -> Todo:
    todo = known_todo(goal, todo_id)
    if todo.state != "open":
        raise Refused("todo_closed", f"Todo {todo_id!r} is {todo.state}.", "See `goalkeeper todo list`.")
    return todo


def whole_goal_todo(goal: Goal, todo_id: str, text: str) -> Todo:
    title = text.strip().splitlines()[0][:TITLE_CHARACTERS]
    serves = tuple(requirement.id for requirement in goal.spec.all_requirements)
    return Todo(todo_id, title, serves, checks=tuple(goal.checks), origin="goal")


def closes_as(goal: Goal, todo: Todo, outcome: Outcome | None, passing: Container[str]) -> Assurance | None:
    """How this todo is known to be done after a turn that regressed nothing, or None if it is not done."""
    drafted = goal.drafts.get(todo.id)
    if unmet_checks(goal, todo, passing) or (drafted and drafted.is_unfinished):
        return None
    if drafted and drafted.requirements:
        proven, unapproved = drafted.proves, bool(drafted.unapproved)
    else:
        has_proof = any(goal.checks[check].proof for check in todo.checks)
        proven, unapproved = has_proof and not goal.misfits.intersection(todo.serves), False
    # Where a part of a shared check has to stand for the whole, the agent has to say that this was its part.
    needs_its_word = not proven or any(check not in passing for check in todo.checks)
    if outcome != "complete" and (outcome is not None or needs_its_word):
        return None
    if proven:
        verdicts = goal.lanes.get(goal.lane_of(todo.id), goal.work).verdicts.values()
        return "self-checked" if unapproved or any(verdict.amended for verdict in verdicts) else "verified"
    own = [check.verdict for check in goal.evidence.self_checks.values() if check.todo == todo.root]
    return "self-checked" if own and all(verdict.passed for verdict in own) else "reported"


def unmet_checks(goal: Goal, todo: Todo, passing: Container[str]) -> list[str]:
    """The todo's checks that still fail. One that it shares with other todos needs only a newly passing proof."""
    drafted = goal.drafts.get(todo.id)
    its_suite = [drafted.check] if drafted and drafted.check in goal.checks and drafted.requirements else []
    failing = [check for check in dict.fromkeys([*todo.checks, *its_suite]) if check and check not in passing]
    shared = checks_of_others(goal, todo) if set(failing).intersection(todo.proved) else set()
    return [check for check in failing if not (check in shared and check in todo.proved)]


def checks_of_others(goal: Goal, todo: Todo) -> set[str]:
    """The checks that other open todos have to pass too."""
    above = {each.id for each in goal.lineage(todo)}
    others = (each for each in goal.open_todos() if each.is_binding and each.action is None and each.id not in above)
    return {check for each in others for check in each.checks}


def close_todo(write: PendingWrite, todo: Todo, assurance: Assurance, evidence: tuple[str, ...]) -> None:
    """A parent closes with the last of its owner's children, unless a check of its own still fails."""
    goal = write.goal
    if any(each.parent == todo.id and each.is_binding and not each.is_settled for each in goal.todos.values()):
        return  # it was added while this one waited to be reviewed or merged
    if goal.work.is_shortened and todo.action is None:
        return
    write.emit(TodoClosed(todo.id, assurance, evidence))
    drop_with_dependents(write, [step.id for step in goal.open_todos() if step.parent == todo.id], "its todo is done")
    if todo.origin == "agent" or todo.parent is None:
        return
    parent = goal.todos[todo.parent]
    children = [child for child in goal.todos.values() if child.parent == parent.id]
    if (
        parent.state == "open"
        and parent.action is None
        and not (parent.id in goal.drafts and goal.drafts[parent.id].is_unfinished)
        and all(c.is_settled for c in children)
        and all(map(goal.passes, parent.checks))
    ):
        known = weakest(child.assurance for child in children if child.assurance)
        close_todo(write, parent, "verified" if closes_as(goal, parent, None, parent.checks) else known, evidence[:1])


def deliver(write: PendingWrite, todo: Todo, assurance: Assurance) -> None:
    """Close it, or where it has a lane, offer it to the merge queue, which closes it once it has landed."""
    lane = write.goal.lane_of(todo.id)
    work = write.goal.lanes[lane]
    if work.merge and todo.id == lane:
        write.emit(LaneOffered(lane, replace(work.merge, offered=work.at_turn, closes_as=assurance)))
    else:
        close_todo(write, todo, assurance, (f"tree:{work.checkpoint.tree}",))


def whole_goal_work(write: PendingWrite, title: str) -> Todo:
    """The latest todo that stands for the whole goal, so that its session and counts carry on, or else a new one."""
    goal = write.goal
    if found := [todo for todo in goal.todos.values() if todo.origin == "goal" and todo.state != "dropped"]:
        return found[-1]
    todo = whole_goal_todo(goal, unused_id("repair", goal.todos), title)
    write.emit(TodosAdded((todo,)))
    return todo


def drop_with_dependents(write: PendingWrite, todo_ids: Iterable[str], reason: str) -> None:
    doomed = list(todo_ids)
    dependents = defaultdict(list)
    for todo in write.goal.open_todos() if doomed else ():
        for earlier in (*todo.after, todo.parent):
            dependents[earlier].append(todo.id)
    while doomed:
        todo_id = doomed.pop()
        if write.goal.todos[todo_id].state == "open":
            write.emit(TodoDropped(todo_id, reason))
            doomed += dependents[todo_id]


def unused_id(stem: str, taken: Container[str], first: int = 1) -> str:
    return next(name for number in count(first) if (name := f"{stem}-{number}") not in taken)


def _require_idle(goal: Goal, todo: Todo) -> None:
    for turn in goal.held_turns():
        if goal.todos[turn.todo].root == todo.root:
            hint = "Let the turn end, or end it with `goalkeeper goal pause`."
            raise Refused("todo_claimed", f"Turn {turn.number} is working on {todo.id!r}.", hint)


def validate_new(goal: Goal, todos: list[TodoSpec]) -> None:
    validate_todo_count(len(goal.todos) + len(todos))
    validate_ids("todo", [todo.id for todo in todos])
    requirements = {requirement.id for requirement in goal.spec.all_requirements}
    known = goal.todos.keys() | {todo.id for todo in todos} if len(todos) > 1 else goal.todos
    for todo in todos:
        if todo.id in goal.todos:
            raise BadInput("duplicate_id", f"There is already a todo {todo.id!r}.", "Choose another id.")
        validate_todo(todo, goal.checks, requirements, known)
