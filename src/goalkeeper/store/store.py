"""The one write path, the log and the blobs."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from hashlib import sha256
from itertools import chain, compress, count, islice, repeat
from operator import is_not
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.base import Actor, BlobId
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.decide import decide
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.evolve import EVENT_TYPES, evolve
from goalkeeper.kernel.goal import Goal
from goalkeeper.store import codec, connection
from goalkeeper.store.goals import Goals
from goalkeeper.store.holds import Hold, Move, is_held, move_hold, require_hold
from goalkeeper.store.records import PRUNED, GoalRef, Head, Key, LogEntry, Reply

T = TypeVar("T")

CALLS_A_WORKER = "calls a worker"  # the slot of a shared goal that is not open, and has something to be done

SMALL_BYTES = 128  # content up to this size is never pruned
PRUNED_TEXT = "[pruned by `goalkeeper store prune`]\n"


class Receipt(NamedTuple):
    """What a write did."""

    goal: str
    events: list[Event]


class Store(Goals):
    is_remote = False

    def execute(
        self,
        ref: GoalRef,
        command: Command,
        actor: Actor,
        now: datetime,
        key: Key | None = None,
        hold: Hold | None = None,
    ) -> Receipt:
        """Lock, look up the key, load, decide, append, update the state, store the reply, commit."""
        with self.rows.transaction(lock=ref):
            if receipt := self.recall(ref.project, key):
                return receipt
            if hold:
                require_hold(self.rows, ref, hold)
            head, before = self._load(ref)
            events = decide(before, command, actor, now)
            entries: list[LogEntry] = []
            after = before and before.copy()
            for event in events:
                entries.append(entry_after(entries[-1].head if entries else head, ref, event, actor, now))
                after = evolve(after, event)
            if entries and after:
                state = codec.encode(replace(after, todos={}))
                self.rows.append(ref, entries, after.lifecycle, state, _changed_todos(before, after))
                self._loaded[ref] = entries[-1].head, after  # if the commit fails, the head will not match
                if after.shared and after.lifecycle != "open":
                    self.rows.save_slot(
                        ref, CALLS_A_WORKER, b"yes" if after.worker_requests or after.held_turns() else None
                    )
            if key:
                self.rows.save_reply(ref.project, key, Reply(key.request, ref.goal, head.seq, head.seq + len(entries)))
        return Receipt(ref.goal, events)

    @contextmanager
    def locked(self, ref: GoalRef) -> Iterator[None]:
        """A transaction with the goal's lock, in which every read is current, even within `recent_reads`."""
        self.look_again()
        try:
            with self.rows.transaction(lock=ref):
                yield
        except BaseException:
            self.look_again()
            raise

    def move_hold(self, ref: GoalRef, move: Move, hold: Hold, holder: str = "") -> None:
        move_hold(self.rows, ref, move, hold, holder)

    def is_tended(self, ref: GoalRef) -> bool:
        """Whether a worker is merging, checking, probing or acting for a shared goal, which leaves no lease."""
        return is_held(self.rows, ref, "trunk")

    def live_log(self, ref: GoalRef, turn: int) -> bytes:
        """The end of what a running turn of a shared goal has printed."""
        return self.rows.slot(ref, f"log {turn}") or b""

    def show_log(self, ref: GoalRef, turn: int, text: bytes | None) -> None:
        self.rows.save_slot(ref, f"log {turn}", text)

    def remember(self, ref: GoalRef, key: Key) -> None:
        """Records the key of a request that took many writes. Call it once the last has been made."""
        with self.rows.transaction(lock=ref):
            seq = self.rows.head(ref).seq
            self.rows.save_reply(ref.project, key, Reply(key.request, ref.goal, seq, seq))

    def recall(self, project: str, key: Key | None) -> Receipt | None:
        """What the write with this key did, if it has been made."""
        reply = self.rows.reply(project, key) if key else None
        if key is None or reply is None:
            return None
        if reply.request != key.request:
            raise Refused(
                "conflict", "This key or lease was already used for a different request.", "Nothing was written."
            )
        return self.receipt_of(project, reply)

    def receipt_of(self, project: str, reply: Reply) -> Receipt:
        entries = self.rows.entries(GoalRef(project, reply.goal), after=reply.after_seq)
        return Receipt(reply.goal, [self.decoded(entry) for entry in islice(entries, reply.last_seq - reply.after_seq)])

    def events(
        self, ref: GoalRef, *, after: int = 0, turn: int | None = None, only: Iterable[type[Event]] = ()
    ) -> Iterator[Event]:
        return map(self.decoded, self.rows.entries(ref, after=after, turn=turn, types=[kind.type for kind in only]))

    def decoded(self, entry: LogEntry) -> Event:
        try:
            return event_in(entry)
        except (KeyError, ValueError) as error:
            raise connection.damaged(self.rows.name, f"event {entry.seq} cannot be read ({error})") from error

    def put(self, content: bytes) -> BlobId:
        digest = sha256(content).hexdigest()
        if len(content) > SMALL_BYTES or self.rows.blob(digest) is None:  # saving it again keeps it from pruning
            self.rows.save_blob(digest, zlib.compress(content, 1))
        return digest

    def get(self, digest: BlobId) -> bytes:
        return self._inflated(digest, self.rows.blob(digest))

    def _inflated(self, digest: BlobId, deflated: bytes | None) -> bytes:
        try:
            content = zlib.decompress(deflated or b"")
        except zlib.error:
            content = None
        if content is None or sha256(content).hexdigest() != digest:
            raise connection.damaged(self.rows.name, f"blob {digest[:12]} is missing or altered")
        return content

    def put_text(self, text: str) -> BlobId:
        return self.put(text.encode(errors="surrogateescape"))

    def get_text(self, digest: BlobId) -> str:
        deflated = self.rows.blob(digest)
        return PRUNED_TEXT if deflated == PRUNED else self._inflated(digest, deflated).decode(errors="surrogateescape")

    def put_value(self, value: object) -> BlobId:
        return self.put(codec.encode(value).encode())

    def get_value(self, digest: BlobId, kind: type[T]) -> T:
        return codec.decode(self.get(digest), kind)


def _changed_todos(before: Goal | None, after: Goal) -> dict[int, str]:
    """The changed todos by position. Todos are never removed or reordered, and an unchanged one is the same object."""
    known, todos = before.todos.values() if before else (), list(after.todos.values())
    differs = map(is_not, chain(known, repeat(None)), todos)
    return {position: codec.encode(todos[position]) for position in compress(count(), differs)}


def entry_after(head: Head, ref: GoalRef, event: Event, actor: Actor, now: datetime) -> LogEntry:
    at = now.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    turn = getattr(event, "turn", None)
    entry = LogEntry(
        head.seq + 1, event.type, event.version, at, str(actor), event.privacy, turn, codec.encode(event), ""
    )
    return entry._replace(hash=entry.chained_to(head, ref))


def event_in(entry: LogEntry) -> Event:
    return codec.decode(entry.body, EVENT_TYPES[entry.type])
