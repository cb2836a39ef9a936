"""What every kind of plan comes down to."""

from hashlib import sha256
from typing import NamedTuple


class Box(NamedTuple):
    """An item, and the place in the file's text that says whether it is done."""

    id: str
    text: str
    start: int
    end: int
    tick: str  # what stands there once it is done
    ticked: bool
    optional: bool = False


class Task(NamedTuple):
    """The boxes that make one todo."""

    id: str
    title: str
    boxes: list[Box]
    after: tuple[str, ...] | None = None  # none: after the one before it
    priority: int = 0


class Outline(NamedTuple):
    title: str
    text: str  # as an agent is to read it
    tasks: list[Task]

    @property
    def boxes(self) -> list[Box]:
        return [box for task in self.tasks for box in task.boxes]


def digest_of(text: str) -> str:
    """An editor's line ends and spacing make no difference to it."""
    return sha256(" ".join(text.removeprefix("\ufeff").split()).encode(errors="replace")).hexdigest()


def marked(text: str, marks: dict[Box, str]) -> str:
    """The text with these marks in those boxes, and nothing else changed."""
    pieces, at = [], 0
    for box in sorted(marks, key=lambda box: box.start):
        pieces += [text[at : box.start], marks[box]]
        at = box.end
    return "".join([*pieces, text[at:]])
