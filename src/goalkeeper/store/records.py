"""The rows of the store, whichever database holds them."""

from datetime import UTC, datetime
from hashlib import sha256
from typing import NamedTuple

from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.events.base import Event
from goalkeeper.kernel.evolve import EVENT_TYPES
from goalkeeper.store import codec


class GoalRef(NamedTuple):
    project: str
    goal: str


class Head(NamedTuple):
    """The end of a goal's log."""

    seq: int = 0
    hash: str = ""


class Key(NamedTuple):
    """An idempotency key, with a digest of the request that it stands for."""

    name: str
    request: str

    @classmethod
    def of(cls, name: str | None, *request: object) -> "Key | None":
        return None if name is None else cls(codec.encode(name), sha256(codec.encode(request).encode()).hexdigest())


class Reply(NamedTuple):
    request: str
    goal: str
    after_seq: int
    last_seq: int


class Entry(NamedTuple):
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

    @classmethod
    def following(cls, head: Head, ref: GoalRef, event: Event, actor: Actor, now: datetime) -> "Entry":
        at = now.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        turn = getattr(event, "turn", None)
        entry = cls(
            head.seq + 1, event.type, event.version, at, str(actor), event.privacy, turn, codec.encode(event), ""
        )
        return entry._replace(hash=entry.chained_to(head, ref))

    def chained_to(self, head: Head, ref: GoalRef) -> str:
        return sha256(codec.encode([head.hash, *ref, *self[:-1]]).encode()).hexdigest()

    @property
    def head(self) -> Head:
        return Head(self.seq, self.hash)

    @property
    def event(self) -> Event:
        return codec.decode(self.body, EVENT_TYPES[self.type])
