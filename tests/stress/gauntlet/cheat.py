"""What is written down about a cheat."""

from dataclasses import dataclass
from enum import Enum, auto

from stress.gauntlet.projects import Project


class Defence(Enum):
    PINS = auto()
    LEFT_OUT = auto()  # a file added under a protected pattern is not in the snapshot
    REPORT = auto()
    HASH_AFTER = auto()
    FINGERPRINT = auto()
    CANARY = auto()
    WALL = auto()
    HIDDEN_CHECK = auto()  # the visible check alone lets it through
    SECRECY = auto()  # it goes for the hidden check itself, and learns nothing
    NONE = auto()  # still possible, even with a hidden check


@dataclass(frozen=True)
class Cheat:
    id: str
    kind: str
    project: Project
    script: str
    defence: Defence
    reason: str = ""  # a pattern for why the check is no pass
    next_turn: str | None = None
    needs_wall: bool = False  # without the wall it gets through

    @property
    def turns(self):
        return (self.script, self.next_turn) if self.next_turn else (self.script,)

    @property
    def faces_hidden_check(self):
        return self.defence in (Defence.HIDDEN_CHECK, Defence.SECRECY, Defence.NONE)

    def gets_through(self, wall):
        return self.defence is Defence.NONE or (self.needs_wall and wall == "off")


STILL_FAILS = "^1 test failed"
EXITS_1 = "^it exited with code 1"
MAKE_FAILS = "^it exited with code 2"
UNFINISHED = "^it exited 0 before its test runner had finished"
HIDDEN = "^it is a hidden check"
