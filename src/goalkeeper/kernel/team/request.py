"""What someone who has no workspace of a shared goal asks a worker to do in it."""

from typing import Literal

from goalkeeper.kernel.base import Value


class WorkerRequest(Value, frozen=True):
    kind: Literal["verify", "rollback", "undo"]
    to_turn: int = 0  # to roll back to, or to undo
    todo: str = ""
