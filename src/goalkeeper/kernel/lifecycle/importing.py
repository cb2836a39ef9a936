"""Starting a goal that has a past in another tool."""

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.command import PendingWrite
from goalkeeper.kernel.lifecycle.commands import StartGoal
from goalkeeper.kernel.lifecycle.events import GoalPaused
from goalkeeper.kernel.todos.commands import known_todo, open_todo
from goalkeeper.kernel.todos.events import TodoClosed, TodoEdited


class Past(Value, frozen=True):
    finished: tuple[str, ...] = ()
    notes: dict[str, str] = {}  # by todo
    paused: bool = False


class ImportGoal(StartGoal, frozen=True):
    """No check of ours saw the finished work, so it is `reported`, whatever the other tool called it."""

    past: Past = Past()

    def decide(self, write: PendingWrite) -> None:
        super().decide(write)
        for name, note in self.past.notes.items():
            todo = known_todo(write.goal, name)
            write.emit(TodoEdited(todo.id, todo.priority, todo.after, todo.needs, todo.host, note))
        for name in self.past.finished:
            write.emit(TodoClosed(open_todo(write.goal, name).id, "reported"))
        if self.past.paused:
            write.emit(GoalPaused())
