"""Plans that turn to the owner."""

from itertools import count
from typing import Any

from goalkeeper.capabilities.base import Situation, Step, Task
from goalkeeper.kernel.course.state import Question


def question(key: str, text: str, context: str = "") -> Step:
    return Step(key, text, question=Question(text, context))


def insisting(situation: Situation[Any, Any], task: Task, problem: str) -> tuple[tuple[Task, ...], tuple[Step, ...]]:
    """The task, for as long as its cause lasts. If the agent has finished it in vain, the owner is asked first."""
    for attempt in count(1):
        name = task.id if attempt == 1 else f"{task.id}.{attempt}"
        if situation.todos.get(name) == "open":
            break
        if name not in situation.todos:
            if attempt == 1 or situation.state_of(f"retry-{name}") == "done":
                return (Task(name, task.title, task.detail, task.scope),), ()
            return (), (question(f"retry-{name}", f"{problem} Let the agent try again?"),)
    return (), ()
