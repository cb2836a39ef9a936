"""Between events and the rows that hold them."""

from datetime import UTC, datetime

from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.evolve import EVENT_TYPES
from goalkeeper.store import codec
from goalkeeper.store.records import Entry, GoalRef, Head


def entry_after(head: Head, ref: GoalRef, event: Event, actor: Actor, now: datetime) -> Entry:
    at = now.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    turn = getattr(event, "turn", None)
    entry = Entry(head.seq + 1, event.type, event.version, at, str(actor), event.privacy, turn, codec.encode(event), "")
    return entry._replace(hash=entry.chained_to(head, ref))


def event_in(entry: Entry) -> Event:
    return codec.decode(entry.body, EVENT_TYPES[entry.type])
