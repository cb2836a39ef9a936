"""Reading goals' current state. It loads none of the rules for writing, so that reading starts fast."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import msgspec

from goalkeeper.errors import BadInput
from goalkeeper.kernel.goal import Goal, from_flat_state
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.store import codec, connection
from goalkeeper.store.records import GoalRef, Head

if TYPE_CHECKING:
    from goalkeeper.store.rows import Rows

RECENT_S = 0.05


class Goals:
    def __init__(self, rows: "Rows") -> None:
        self.rows = rows
        self._loaded: dict[GoalRef, tuple[Head, Goal]] = {}
        self._looked_at: dict[GoalRef, float] | None = None  # kept only within `recent_reads`

    def close(self) -> None:
        self.rows.close()

    def goal(self, ref: GoalRef) -> Goal:
        """The current state. It is shared, so callers only read it."""
        is_recent = self._looked_at and time.monotonic() - self._looked_at.get(ref, 0) < RECENT_S
        _, goal = self._loaded[ref] if is_recent else self._load(ref)
        if goal is None:
            from goalkeeper.kernel.validate import choices_hint

            hint = choices_hint(ref.goal, self.rows.goals(ref.project), "goals")
            raise BadInput("unknown_id", f"This project has no goal {ref.goal!r}.", hint)
        return goal

    @contextmanager
    def recent_reads(self) -> Iterator[None]:
        """Lets `goal` repeat what the database said a moment ago, since settling a turn asks a hundred times.

        It is for work that waits for no other writer. A write is still decided on the true state, under its lock.
        """
        is_outermost = self._looked_at is None
        if is_outermost:
            self._looked_at = {}
        try:
            yield
        finally:
            if is_outermost:
                self._looked_at = None

    def look_again(self) -> None:
        """Makes the next read ask the database, as it must after a wait for a lock or after a write that failed."""
        if self._looked_at:
            self._looked_at.clear()

    def many(self, refs: Sequence[GoalRef]) -> Iterator[tuple[GoalRef, Head, Goal]]:
        """Loads these goals in one read, in no order, without caching them."""
        for ref, head, state, todos in self.rows.states(refs) if refs else ():
            yield ref, head, self._decode(ref, state, todos)

    def _load(self, ref: GoalRef) -> tuple[Head, Goal | None]:
        # The first look needs no transaction, which on PostgreSQL is two more round trips.
        if not (ref in self._loaded and self._loaded[ref][0] == self.rows.head(ref)):
            with self.rows.transaction():
                head = self.rows.head(ref)
                if head.seq == 0:
                    return head, None
                self._loaded[ref] = head, self._decode(ref, *self.rows.state(ref))
        if self._looked_at is not None:
            self._looked_at[ref] = time.monotonic()
        return self._loaded[ref]

    def _decode(self, ref: GoalRef, state: str, todos: str) -> Goal:
        try:
            goal = _state_in(state)
            goal.todos = {todo.id: todo for todo in codec.decode(f"[{todos}]", list[Todo])}
        except ValueError as error:
            raise connection.damaged(self.rows.name, f"goal {ref.goal!r} cannot be read ({error})") from error
        return goal


def _state_in(text: str) -> Goal:
    try:
        return codec.decode(text, Goal)
    except msgspec.ValidationError:  # it has not been written to since format 1
        return from_flat_state(codec.decode(text, dict[str, Any]))
