"""A side idea or a lesson. Neither has any effect until the owner admits it."""

from datetime import datetime
from typing import Literal

from goalkeeper.kernel.base import Value

IdeaKind = Literal["idea", "lesson"]
TEXT_BYTES = 500


class Idea(Value, frozen=True):
    id: str
    kind: IdeaKind
    text: str
    by: str
    turn: int | None = None  # none: the owner wrote it
    admitted_at: datetime | None = None  # only a lesson stays once admitted, since an idea becomes a todo
