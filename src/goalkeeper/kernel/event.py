"""What all events have in common."""

from typing import ClassVar, Literal

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.goal import Goal


class Event(Value, frozen=True):
    type: ClassVar[str]
    version: ClassVar[int] = 1
    # A public event holds no text or path that came from the owner, the agent or the workspace.
    privacy: ClassVar[Literal["public", "private"]] = "private"

    def apply(self, goal: Goal) -> None:
        raise NotImplementedError
