"""The state of one goal: its live work, and no history."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

import msgspec

from goalkeeper.kernel.base import Assurance, Value, WallLevel
from goalkeeper.kernel.evidence import Check
from goalkeeper.kernel.failure import Failure
from goalkeeper.kernel.gate import Answer, Gate, GateKind
from goalkeeper.kernel.ledger import Ledger, Limit, limits_reached
from goalkeeper.kernel.result import Outcome
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.todo import Todo
from goalkeeper.kernel.turn import Recap, Turn
from goalkeeper.kernel.work import Work

Lifecycle = Literal["open", "paused", "complete", "cancelled"]


class Wait(Value, frozen=True):
    until: datetime
    cause: Failure


class Goal(msgspec.Struct, omit_defaults=True):
    """Only `evolve` changes a goal, and it does so in place, so that replaying a long log stays linear."""

    id: str
    spec: GoalSpec
    work: Work
    wall: WallLevel  # the level of the latest turn, or of the first checks
    version: int = 1
    lifecycle: Lifecycle = "open"
    assurance: Assurance | None = None
    final_tree: str | None = None  # the one that `assurance` is about
    remarks: tuple[str, ...] = ()
    checks: dict[str, Check] = {}
    todos: dict[str, Todo] = {}
    gates: dict[str, Gate] = {}
    gates_raised: int = 0
    answers: tuple[Answer, ...] = ()
    turn: Turn | None = None  # the one that is not settled yet
    turns_begun: int = 0
    recent: tuple[Recap, ...] = ()
    claim: Outcome | None = None  # the agent's last word on the work as it stands
    ledger: Ledger = Ledger()
    session: str | None = None
    host_failures: int = 0  # in a row
    wait: Wait | None = None

    def copy(self) -> "Goal":
        return msgspec.structs.replace(self, checks=dict(self.checks), todos=dict(self.todos), gates=dict(self.gates))

    @property
    def finished(self) -> bool:
        return self.lifecycle in ("complete", "cancelled")

    @property
    def settled_turns(self) -> int:
        return self.recent[-1].number if self.recent else 0

    @property
    def spent(self) -> Ledger:
        """The ledger, with what a running host has used so far."""
        if self.turn and self.turn.running:
            return self.ledger.plus(usage=self.turn.meter.usage, seconds=self.turn.meter.seconds)
        return self.ledger

    @property
    def exhausted(self) -> list[Limit]:
        return limits_reached(self.spec.budget, self.spent)

    @property
    def has_proof(self) -> bool:
        return any(check.proof for check in self.checks.values())

    @property
    def open_gates(self) -> list[Gate]:
        return [gate for gate in self.gates.values() if gate.state == "open"]

    def gate_of(self, kind: GateKind) -> Gate | None:
        return next((gate for gate in self.gates.values() if gate.kind == kind), None)

    def is_current(self, check_id: str) -> bool:
        check = self.checks[check_id]
        judged = check.verdict.tree, check.verdict.check_version, check.verdict.goal_version
        return judged == (self.work.checkpoint.tree, check.version, self.version)

    def passes(self, check_id: str) -> bool:
        return self.is_current(check_id) and self.checks[check_id].verdict.passed

    def open_todos(self) -> Iterator[Todo]:
        return (todo for todo in self.todos.values() if todo.state == "open")

    def is_due(self, todo: Todo) -> bool:
        """Whether nothing but a gate could hold this todo back."""
        return todo.state == "open" and all(self.todos[earlier].state != "open" for earlier in todo.after)

    def is_gated(self, todo: Todo) -> bool:
        names = {todo.id, todo.parent}
        return any(gate.unanswered and (not gate.blocks or names & set(gate.blocks)) for gate in self.gates.values())

    def next_todo(self) -> Todo | None:
        """The first that can run. The steps that an agent planned go before the todo that they belong to."""
        if self.turn:
            retried = self.todos[self.turn.todo]
            return None if self.is_gated(retried) else retried
        first = next((todo for todo in self.open_todos() if self.is_due(todo) and not self.is_gated(todo)), None)
        return first and next((todo for todo in self.open_todos() if todo.parent == first.id), first)

    def root_of(self, todo_id: str) -> Todo:
        """Stalls are counted on this todo, so that an agent cannot shed them by planning new steps."""
        return self.todos[self.todos[todo_id].parent or todo_id]
