"""Where an attempt in a race works, and how it stands."""

from typing import Literal

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.turns.result import Outcome

Fault = Literal["regressed", "tampered"]  # the second: it edited tests that are not its to edit
_SIDE = "+"  # no id has it, and paths and refs may


def side_lane(lane: str, turn: int) -> str:
    """The lane of one attempt in a race."""
    return f"{lane}{_SIDE}{turn}"


def home_lane(lane: str) -> str:
    """The lane that a side lane was copied from. Any other is its own home."""
    return lane.partition(_SIDE)[0]


class Score(Value, frozen=True):
    """What the checks said of an attempt. It is empty if the race was over before they had run."""

    rank: tuple[float, ...] = ()  # the greatest goes on
    wins: bool = False  # it passes all that its todo asks for, with every test as it was
    checks: tuple[int, int] = (0, 0)  # passing, and all
    tests: tuple[int, int] = (0, 0)
    fault: Fault | None = None
    outcome: Outcome | None = None
    summary: str = ""
    files: tuple[str, ...] = ()  # the first of those that it changed


class Racer(Value, frozen=True):
    """One of a race's attempts, as it is set beside the others."""

    race: int  # the turn of its first attempt
    by: str
    usage: Usage
    seconds: float
    score: Score | None = None
