"""The rows of the store, whichever database holds them."""

from typing import NamedTuple

from goalkeeper.kernel.base import Value
from goalkeeper.store import codec

PRUNED = b"pruned"  # in place of a blob's content; nothing deflates to this


class GoalRef(NamedTuple):
    project: str
    goal: str


class Head(NamedTuple):
    """The end of a goal's log."""

    seq: int = 0
    hash: str = ""


class Standing(NamedTuple):
    """Where a goal stands, without its state."""

    ref: GoalRef
    head: Head
    lifecycle: str
    at: str  # of its last event


class Key(NamedTuple):
    """An idempotency key, with a digest of the request that it stands for."""

    name: str
    request: str

    @classmethod
    def of(cls, name: str | None, *request: object) -> "Key | None":
        return None if name is None else cls(codec.encode(name), codec.digest(codec.encode(request).encode()))


class Reply(NamedTuple):
    request: str
    goal: str
    after_seq: int
    last_seq: int


class LogEntry(NamedTuple):
    """An event in the log."""

    seq: int
    type: str
    version: int
    at: str
    actor: str
    privacy: str
    turn: int | None
    body: str
    hash: str

    def chained_to(self, head: Head, ref: GoalRef) -> str:
        return codec.digest(codec.encode([head.hash, *ref, *self[:-1]]).encode())

    @property
    def head(self) -> Head:
        return Head(self.seq, self.hash)


class StoreAudit(Value, frozen=True, omit_defaults=False):
    """What a store was found to hold when it passed its check."""

    goals: int
    events: int
    blobs: int
    pruned: int = 0  # blobs
    ok: bool = True
