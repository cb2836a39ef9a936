"""`goalkeeper todo`."""

import argparse

from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.status_screen import ASSURANCE_STYLES
from goalkeeper.cli.verb import Verb
from goalkeeper.views.todos import TodoView
from goalkeeper.views.words import assured, line


class AddTodo(Verb):
    writes = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("title")
        parser.add_argument("--id", help="default: todo-1, todo-2, …")

    def execute(self) -> int:
        todo = self.goal.add_todo(self.args.title, todo_id=self.args.id, key=self.args.key)
        self.show(todo, [_row(todo)])
        return 0


class ListTodos(Verb):
    def execute(self) -> int:
        todos = self.goal.todos()
        self.show(todos, map(_row, todos))
        return 0


def _row(todo: TodoView) -> Line:
    state, style = (assured(todo.assurance), ASSURANCE_STYLES[todo.assurance]) if todo.assurance else (todo.state, "")
    held = f" (held by {todo.holder})" if todo.holder else ""
    return [Styled(f"{state:<15}", style), Styled(todo.id, "bold"), f"  {line(todo.title)}{held}"]
