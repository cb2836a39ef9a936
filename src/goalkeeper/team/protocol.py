"""What a client and a server say to each other. The table of routes at the end is all that there is to the protocol."""

from datetime import datetime
from types import NoneType
from typing import TYPE_CHECKING, Annotated, Generic, NamedTuple, TypeVar

from msgspec import Meta

from goalkeeper.kernel.base import Actor, Value
from goalkeeper.store.holds import Hold, Move
from goalkeeper.store.records import Entry, GoalRef, Head, Reply, Standing, StoreAudit

if TYPE_CHECKING:
    from goalkeeper.team.access import AccessRole

Asked = TypeVar("Asked")
Answer = TypeVar("Answer")
PAGE_ENTRIES = 500
PART_BYTES = 1_500_000  # a request takes two of these in base64, or one beside a command, within its 5 MB
LONGEST_WAIT_S = 25
GOALS_NAMED = 16

Name = Annotated[str, Meta(max_length=1000, pattern=r"^[^\x00\ud800-\udfff]*$")]  # text that a database can hold
Number = Annotated[int, Meta(ge=0, lt=2**31)]


class Route(NamedTuple, Generic[Asked, Answer]):
    """The request is posted as JSON to /wire/ and the path. Every request is safe to send twice."""

    path: str
    role: "AccessRole"  # the least that a token needs
    request: type[Asked]
    reply: type[Answer]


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


WELCOME = Route("welcome", "viewer", NoneType, Welcome)
CHANGES = Route("changes", "viewer", Wait, int)
OPEN_GOALS = Route("open-goals", "viewer", NoneType, list[GoalRef])
STANDINGS = Route("standings", "viewer", NoneType, list[Standing])
AUDIT = Route("audit", "owner", NoneType, StoreAudit)
UPLOAD = Route("upload", "worker", Upload, NoneType)
CONNECT = Route("{project}/connect", "owner", Connect, NoneType)
GOALS = Route("{project}/goals", "viewer", NoneType, dict[str, str])
LOOK = Route("{project}/look", "viewer", Look, State)
READ = Route("{project}/read", "viewer", Read, list[Entry])
WRITE = Route("{project}/write", "agent", Write, Written)
RECALL = Route("{project}/recall", "viewer", Recall, list[Reply])
REMEMBER = Route("{project}/remember", "owner", Remember, NoneType)
DOWNLOAD = Route("{project}/download", "viewer", Download, bytes)
HOLD = Route("{project}/hold", "worker", MoveHold, NoneType)
TENDED = Route("{project}/tended", "viewer", OfGoal, bool)
LOG = Route("{project}/log", "viewer", LiveLog, bytes)
SHOW_LOG = Route("{project}/show-log", "worker", ShowLog, NoneType)
