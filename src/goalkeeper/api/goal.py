"""One goal, as its owner reads and steers it.

Calls that take the workspace import the runner when they are made, so that reading a status stays quick.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from goalkeeper.api import reading
from goalkeeper.api.session import Session
from goalkeeper.api.settings import Settings
from goalkeeper.kernel.commands.base import Command
from goalkeeper.kernel.commands.gates import AnswerGate
from goalkeeper.kernel.commands.lifecycle import Cancel, ChangeBudget, Pause, Resume
from goalkeeper.kernel.commands.todos import AddTodo
from goalkeeper.kernel.events.plan import TodosAdded
from goalkeeper.kernel.spec import Budget
from goalkeeper.kernel.work import Rollback
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.store.store import Receipt
from goalkeeper.views.checks import Verification
from goalkeeper.views.history import HistoryEntry, history_of
from goalkeeper.views.status import Status
from goalkeeper.views.todos import GateView, TodoView, gate_view, todo_view, todo_views

if TYPE_CHECKING:
    from goalkeeper.views.turn import TurnView


class GoalHandle:
    """Every write takes a `key`: the same key and request again does nothing more, and another request is refused."""

    def __init__(self, session: Session, ref: GoalRef) -> None:
        self.id = ref.goal
        self._session = session
        self._ref = ref

    def status(self) -> Status:
        return reading.status(self._session, self._ref)

    def history(self) -> Iterator[HistoryEntry]:
        return history_of(self._session.store, self._ref)

    def todos(self) -> list[TodoView]:
        return todo_views(self._session.store.goal(self._ref))

    def gates(self) -> list[GateView]:
        """Those that have not been answered."""
        return [gate_view(gate) for gate in self._session.store.goal(self._ref).gates.values() if gate.unanswered]

    def pins(self) -> dict[str, list[str]]:
        """The pinned files of each check."""
        return reading.pins(self._session, self._ref)

    def turn(self, number: int | None = None) -> "TurnView":
        """The latest, without a number."""
        return reading.turn(self._session, self._ref, number)

    def refresh_state(self) -> Path:
        """Write ACTIVE_GOAL_STATE.md in the goal's workspace."""
        return reading.write_projection(self._session, self._ref)

    def run(self, settings: Settings | None = None, *, once: bool = False, key: str | None = None) -> Status:
        """Drive the goal until it is complete or something stops it. The status says which."""
        from goalkeeper.api import driving

        driving.run(self._session, self._ref, settings or Settings(), Key.of(key, "run", self.id, once), once=once)
        reading.refresh_projection(self._session, self._ref)
        return self.status()

    def verify(self, *, key: str | None = None) -> Verification:
        from goalkeeper.api import driving

        return driving.verify(self._session, self._ref, Key.of(key, "verify", self.id))

    def rollback(self, to_turn: int, *, key: str | None = None) -> Rollback:
        """Put the workspace as it was after that turn; 0 is the start. The owner's own changes stay."""
        from goalkeeper.api import driving

        return driving.rollback(self._session, self._ref, to_turn, Key.of(key, "rollback", self.id, to_turn))

    def repin(self, *, key: str | None = None) -> None:
        """Pin the protected files that the owner has changed."""
        from goalkeeper.api import driving

        driving.repin(self._session, self._ref, Key.of(key, "repin", self.id))

    def pause(self, *, key: str | None = None) -> None:
        self._write(Pause(), key)

    def resume(self, *, key: str | None = None) -> None:
        self._write(Resume(), key)

    def cancel(self, *, key: str | None = None) -> None:
        self._write(Cancel(), key)

    def set_budget(self, limits: Budget, *, key: str | None = None) -> None:
        """Limits are totals. Those that are None stay as they are."""
        from goalkeeper.runner.readiness import require_meterable

        require_meterable(Settings(budget=limits).applied_to(self._session.store.goal(self._ref).spec))
        self._write(ChangeBudget(limits), key)

    def add_todo(self, title: str, *, todo_id: str | None = None, key: str | None = None) -> TodoView:
        events = self._write(AddTodo(title, todo_id), key).events
        [added] = [todo for event in events if isinstance(event, TodosAdded) for todo in event.todos]
        return todo_view(self._session.store.goal(self._ref), added)

    def answer(self, gate: str, *, approve: bool, note: str = "", key: str | None = None) -> None:
        """A sign-off or new pins take effect at once, unless a runner holds the workspace and will see to it."""
        self._write(AnswerGate(gate, approve, note), key)
        answered = self._session.store.goal(self._ref).gates.get(gate)
        if answered and answered.kind in ("signoff", "repin") and not reading.runner_of(self._session, self._ref):
            from goalkeeper.api import driving

            driving.catch_up(self._session, self._ref)

    def _write(self, command: Command, key: str | None) -> Receipt:
        request = Key.of(key, type(command).__name__, self.id, command)
        return self._session.journal(self._ref).write_as_owner(command, request)
