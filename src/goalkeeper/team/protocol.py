"""What a client and a server say to each other. Each request is posted as JSON to the route of its name."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from goalkeeper.kernel.base import Actor, Value
from goalkeeper.store.holds import Hold, Move
from goalkeeper.store.records import Head

PAGE_ENTRIES = 500
PART_BYTES = 1_500_000  # a request takes two of these in base64, or one beside a command, within its 5 MB
LONGEST_WAIT_S = 25
GOALS_NAMED = 16

Name = Annotated[str, Meta(max_length=1000, pattern=r"^[^\x00\ud800-\udfff]*$")]  # what a database can look up
Number = Annotated[int, Meta(ge=0, lt=2**31)]


class Welcome(Value, frozen=True):
    caller: Actor
    now: datetime
    projects: dict[str, str]  # each with the folder in which it was first connected


class Wait(Value, frozen=True):
    seen: int
    timeout_s: Annotated[float, Meta(ge=0, le=LONGEST_WAIT_S)]


class Connect(Value, frozen=True):
    root: Name


class OfGoal(Value, frozen=True):
    goal: Name


class Look(OfGoal, frozen=True):
    known: Head


class State(Value, frozen=True):
    now: datetime
    head: Head
    state: tuple[str, str] | None = None  # left out if the client has it


class Read(OfGoal, frozen=True):
    after: Number = 0
    turn: Number | None = None
    types: tuple[Name, ...] = ()


class Write(Look, frozen=True):
    command: str  # the name of its class
    body: str
    key: tuple[Name, Name]
    as_agent: bool = False  # a token may act below its role, and never above it
    hold: Hold | None = None
    blobs: tuple[bytes, ...] = ()  # stored first
    body_is_blob: bool = False  # it was too large, and `body` names it


class Written(Value, frozen=True):
    goal: str
    events: list[tuple[str, str]]  # type and body
    state: State


class Remember(OfGoal, frozen=True):
    key: tuple[Name, Name]


class Recall(Value, frozen=True):
    key: Name


class Upload(Value, frozen=True):
    blobs: tuple[bytes, ...] = ()
    join: Annotated[tuple[Name, ...], Meta(max_length=200)] = ()  # parts that are there, to store as one blob


class Download(Value, frozen=True):
    blob: Name
    goals: Annotated[tuple[Name, ...], Meta(max_length=GOALS_NAMED)]  # one of which names it


class MoveHold(OfGoal, frozen=True):
    move: Move
    hold: Hold


class LiveLog(OfGoal, frozen=True):
    turn: Number


class ShowLog(LiveLog, frozen=True):
    text: bytes | None  # none: the attempt has ended
