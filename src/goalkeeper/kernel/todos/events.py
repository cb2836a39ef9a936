"""Todos, and the actions among them."""

from datetime import datetime
from typing import Any

from msgspec.structs import replace

from goalkeeper.kernel.base import Assurance
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import HostAndModel
from goalkeeper.kernel.todos.state import Act, Todo


class TodosAdded(Event, frozen=True):
    type = "todos_added"
    todos: tuple[Todo, ...]

    def apply(self, goal: Goal) -> None:
        goal.todos.update((todo.id, todo) for todo in self.todos)


class TodoEvent(Event, frozen=True):
    todo: str

    def change(self, goal: Goal, **fields: Any) -> None:
        goal.todos[self.todo] = replace(goal.todos[self.todo], **fields)

    def forget_retry(self, goal: Goal) -> None:
        if (turn := goal.turn_on(self.todo)) and turn.awaits_retry:
            del goal.turns[turn.number]


class TodoEdited(TodoEvent, frozen=True):
    type = "todo_edited"
    priority: int
    after: tuple[str, ...]
    needs: tuple[str, ...]
    host: str | None
    note: str

    def apply(self, goal: Goal) -> None:
        self.change(goal, priority=self.priority, after=self.after, needs=self.needs, host=self.host, note=self.note)


class TodoClosed(TodoEvent, frozen=True):
    type = "todo_closed"
    assurance: Assurance
    evidence: tuple[str, ...] = ()

    def apply(self, goal: Goal) -> None:
        todo = goal.todos[self.todo]
        work = goal.lanes.get(todo.root, goal.work) if todo.origin == "agent" else goal.work
        evidence = (*self.evidence, *(each for each in todo.evidence if not each.startswith("tree:")))
        closed_in = todo.closed_in if todo.state == "stale" else work.at_turn
        known = {"assurance": self.assurance, "closed_in": closed_in, "evidence": evidence}
        self.change(goal, state="done", blocker="", doubt=None, progress=(), rounds=0, escalations=0, **known)
        self.forget_retry(goal)


class TodoReopened(TodoEvent, frozen=True):
    type = "todo_reopened"
    reason: str

    def apply(self, goal: Goal) -> None:
        self.change(
            goal, state="open", assurance=None, closed_in=None, evidence=(), doubt=None, orphaned=False, proved=()
        )


class TodoDropped(TodoEvent, frozen=True):
    type = "todo_dropped"
    reason: str
    orphaned: bool = False

    def apply(self, goal: Goal) -> None:
        self.change(goal, state="dropped", assurance=None, closed_in=None, doubt=None, orphaned=self.orphaned)
        self.forget_retry(goal)


class TodoBlocked(TodoEvent, frozen=True):
    type = "todo_blocked"
    blocker: str

    def apply(self, goal: Goal) -> None:
        self.change(goal, blocker=self.blocker)


class TodoEscalated(TodoEvent, frozen=True):
    type = "todo_escalated"

    to: HostAndModel

    def apply(self, goal: Goal) -> None:
        self.change(goal, escalations=goal.todos[self.todo].escalations + 1, session=None)


class ActionIntended(TodoEvent, frozen=True):
    type = "action_intended"
    tree: str
    at: datetime
    seen_before: bool = False

    def apply(self, goal: Goal) -> None:
        act = Act(self.tree, begun_at=self.at, read_at=self.at, seen_before=self.seen_before)
        self.change(goal, act=act, may_have_acted=False)


class ActionRan(TodoEvent, frozen=True):
    type = "action_ran"
    exit_code: int
    tail: str = ""  # of its output

    def apply(self, goal: Goal) -> None:
        act = goal.todos[self.todo].act
        self.change(goal, act=act and replace(act, exit_code=self.exit_code))


class ActionReadBack(TodoEvent, frozen=True):
    type = "action_read_back"
    seen: bool
    act: Act

    def apply(self, goal: Goal) -> None:
        self.change(goal, act=self.act)
