"""Calling a judge, and recording its rulings. Whatever it did not rule on properly is unknown."""

from collections.abc import Collection

from goalkeeper.kernel.acceptance.standing import JUDGES
from goalkeeper.kernel.base import Duty
from goalkeeper.kernel.command import PendingWrite
from goalkeeper.kernel.roles.events import Judged
from goalkeeper.kernel.roles.opinion import Judgement, Ruling
from goalkeeper.kernel.todos.commands import unused_id
from goalkeeper.kernel.todos.events import TodoDropped, TodoReopened, TodosAdded
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns.state import Turn

_TITLES: dict[Duty, str] = {
    "judge": "Judge the work",
    "inspect": "Inspect the work",
    "drift": "Read the work for drift",
}


def call_judges(write: PendingWrite, due: Collection[Duty]) -> None:
    """Each judge has one todo, which is open while its turn is due."""
    goal = write.goal
    known = {todo.duty: todo for todo in goal.todos.values() if todo.duty in JUDGES}
    for duty in JUDGES:
        todo = known.get(duty)
        if todo is None and duty in due:
            name = duty if duty not in goal.todos else unused_id(duty, goal.todos)
            write.emit(TodosAdded((Todo(name, _TITLES[duty], origin="role", duty=duty),)))
        elif todo and (todo.state == "open") != (duty in due):
            write.emit(TodoReopened(todo.id, "") if duty in due else TodoDropped(todo.id, ""))


def take_rulings(write: PendingWrite, turn: Turn, rulings: tuple[Ruling, ...]) -> None:
    goal, attempt = write.goal, turn.attempt
    given = {ruling.requirement: ruling for ruling in rulings}
    silence = turn.complaint or (f"The judge failed ({turn.failure.kind})." if turn.failure else "It gave no ruling.")
    judgements = []
    for requirement in goal.spec.judged_in(turn.kind):
        ruling = given.get(requirement.id) or Ruling(requirement.id, "unknown", silence)
        if ruling.verdict == "met" and not ruling.evidence:
            ruling = Ruling(requirement.id, "unknown", "It said `met`, and gave no evidence.")
        last = goal.evidence.judgements.get(requirement.id)
        again = last is not None and (last.tree, last.goal_version) == (attempt.before.tree, attempt.goal_version)
        tries = last.tries + 1 if last and again else 1
        judgements.append(
            Judgement(ruling, attempt.by, attempt.before.tree, attempt.goal_version, goal.work.at_turn, tries)
        )
    write.emit(Judged(tuple(judgements)))
    write.emit(TodoDropped(turn.todo, ""))
