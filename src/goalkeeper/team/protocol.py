"""What a client and a server say to each other. The table of routes at the end is all that there is to the protocol."""

from datetime import datetime
from types import NoneType
from typing import TYPE_CHECKING, Annotated, Generic, NamedTuple, TypeVar

from msgspec import Meta

from goalkeeper.kernel.base import Actor, Value
from goalkeeper.store.holds import Hold, Move
from goalkeeper.store.records import GoalRef, Head, LogEntry, Reply, Standing, StoreAudit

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


class WireRoute(NamedTuple, Generic[Asked, Answer]):
    """The request is posted as JSON to /wire/ and the path. Every request is safe to send twice."""

    path: str
    role: "AccessRole"  # the least that a token needs
    request: type[Asked]
    reply: type[Answer]


class ErrorDetail(Value, frozen=True):
    code: str
    message: str
    hint: str


class ErrorReply(Value, frozen=True):
    error: ErrorDetail


class Welcome(Value, frozen=True):
    caller: Actor
    now: datetime
    projects: dict[str, str]  # each with the folder in which it was first connected


class WaitRequest(Value, frozen=True):
    seen: int
    timeout_s: Annotated[float, Meta(ge=0, le=LONGEST_WAIT_S)]


class Connect(Value, frozen=True):
    root: Name


class OfGoal(Value, frozen=True):
    goal: Name


class LookRequest(OfGoal, frozen=True):
    known: Head


class GoalCopy(Value, frozen=True):
    now: datetime
    head: Head
    state: tuple[str, str] | None = None  # left out if the client has it


class ReadRequest(OfGoal, frozen=True):
    after: Number = 0
    turn: Number | None = None
    types: tuple[Name, ...] = ()


class WriteRequest(LookRequest, frozen=True):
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
    state: GoalCopy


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


WELCOME = WireRoute("welcome", "viewer", NoneType, Welcome)
CHANGES = WireRoute("changes", "viewer", WaitRequest, int)
OPEN_GOALS = WireRoute("open-goals", "viewer", NoneType, list[GoalRef])
STANDINGS = WireRoute("standings", "viewer", NoneType, list[Standing])
AUDIT = WireRoute("audit", "owner", NoneType, StoreAudit)
UPLOAD = WireRoute("upload", "worker", Upload, NoneType)
CONNECT = WireRoute("{project}/connect", "owner", Connect, NoneType)
GOALS = WireRoute("{project}/goals", "viewer", NoneType, dict[str, str])
LOOK = WireRoute("{project}/look", "viewer", LookRequest, GoalCopy)
READ = WireRoute("{project}/read", "viewer", ReadRequest, list[LogEntry])
WRITE = WireRoute("{project}/write", "agent", WriteRequest, Written)
RECALL = WireRoute("{project}/recall", "viewer", Recall, list[Reply])
REMEMBER = WireRoute("{project}/remember", "owner", Remember, NoneType)
DOWNLOAD = WireRoute("{project}/download", "viewer", Download, bytes)
HOLD = WireRoute("{project}/hold", "worker", MoveHold, NoneType)
TENDED = WireRoute("{project}/tended", "viewer", OfGoal, bool)
LOG = WireRoute("{project}/log", "viewer", LiveLog, bytes)
SHOW_LOG = WireRoute("{project}/show-log", "worker", ShowLog, NoneType)
