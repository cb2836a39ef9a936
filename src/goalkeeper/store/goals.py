"""Reading goals' current state. It loads none of the rules for writing, so that reading starts fast."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from goalkeeper.errors import BadInput
from goalkeeper.kernel.goal import Goal, from_flat_state
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.store import codec, connection
from goalkeeper.store.records import GoalRef, Head
from goalkeeper.store.rows import Rows


class Goals:
    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._loaded: dict[GoalRef, tuple[Head, Goal]] = {}

    def close(self) -> None:
        self.rows.close()

    def goal(self, ref: GoalRef) -> Goal:
        """The current state. It is shared, so callers only read it."""
        _, goal = self._load(ref)
        if goal is None:
            from goalkeeper.kernel.validate import choices_hint

            hint = choices_hint(ref.goal, self.rows.goals(ref.project), "goals")
            raise BadInput("unknown_id", f"This project has no goal {ref.goal!r}.", hint)
        return goal

    def many(self, refs: Sequence[GoalRef]) -> Iterator[tuple[GoalRef, Head, Goal]]:
        """Loads these goals in one read, in no order, without caching them."""
        for ref, head, state, todos in self.rows.states(refs) if refs else ():
            yield ref, head, self._decode(ref, state, todos)

    def _load(self, ref: GoalRef) -> tuple[Head, Goal | None]:
        if ref in self._loaded and self._loaded[ref][0] == self.rows.head(ref):
            return self._loaded[ref]  # with no transaction, which on PostgreSQL is two more round trips
        with self.rows.transaction():
            head = self.rows.head(ref)
            if head.seq == 0:
                return head, None
            self._loaded[ref] = head, self._decode(ref, *self.rows.state(ref))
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
