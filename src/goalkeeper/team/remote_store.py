"""The write path of a client: it sends the command, and the server decides it, by its own clock and the token."""

import os
import zlib
from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256

from goalkeeper.kernel.base import Actor, BlobId
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.evolve import EVENT_TYPES
from goalkeeper.store import codec
from goalkeeper.store.holds import Hold, Move
from goalkeeper.store.records import GoalRef, Key, StoreAudit
from goalkeeper.store.rows import Rows
from goalkeeper.store.store import Receipt, Store
from goalkeeper.team import protocol
from goalkeeper.team.protocol import PART_BYTES
from goalkeeper.team.remote_rows import RemoteRows

AUDIT_S = 3600


class RemoteStore(Store):
    is_remote = True
    rows: RemoteRows

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows)
        self._link = self.rows.link
        self._unsent: dict[BlobId, bytes] = {}  # they travel with the next write

    def execute(
        self,
        ref: GoalRef,
        command: Command,
        actor: Actor,
        now: datetime,
        key: Key | None = None,
        hold: Hold | None = None,
    ) -> Receipt:
        """A write always gets a key, so that it can be sent again if its reply is lost."""
        key, body = key or Key(f"once:{os.urandom(16).hex()}", ""), codec.encode(command)
        is_large = len(codec.encode(body).encode()) > PART_BYTES
        body = self.put(body.encode()) if is_large else body
        blobs, as_agent, known = tuple(self._unsent.values()), actor.role == "agent", self.rows.known(ref)
        name = type(command).__name__
        write = protocol.WriteRequest(ref.goal, known.head, name, body, key, as_agent, hold, blobs, is_large)
        written = self._link.call(protocol.WRITE, write, ref.project)
        self.rows.keep_up(ref, known, written.state)
        self._unsent.clear()
        return Receipt(written.goal, [codec.decode(body, EVENT_TYPES[kind]) for kind, body in written.events])

    def remember(self, ref: GoalRef, key: Key) -> None:
        self._link.call(protocol.REMEMBER, protocol.Remember(ref.goal, key), ref.project)

    def move_hold(self, ref: GoalRef, move: Move, hold: Hold, holder: str = "") -> None:
        self._link.call(protocol.HOLD, protocol.MoveHold(ref.goal, move, hold), ref.project)
        if move == "take":
            self.rows.look(ref)  # for all that the last holder wrote

    def is_tended(self, ref: GoalRef) -> bool:
        return self._link.call(protocol.TENDED, protocol.OfGoal(ref.goal), ref.project)

    def live_log(self, ref: GoalRef, turn: int) -> bytes:
        return self._link.call(protocol.LOG, protocol.LiveLog(ref.goal, turn), ref.project)

    def show_log(self, ref: GoalRef, turn: int, text: bytes | None) -> None:
        self._link.call(protocol.SHOW_LOG, protocol.ShowLog(ref.goal, turn, text), ref.project)

    def audit(self) -> StoreAudit:
        return self._link.call(protocol.AUDIT, None, takes_s=AUDIT_S)

    def put(self, content: bytes) -> BlobId:
        digest = sha256(content).hexdigest()
        if len(content) > PART_BYTES:
            self._upload(protocol.Upload(join=tuple(self._upload_parts(content))))
        else:
            if sum(map(len, self._unsent.values())) + len(content) > PART_BYTES or len(self._unsent) >= 500:
                self._upload(protocol.Upload(tuple(self._unsent.values())))
                self._unsent.clear()
            self._unsent[digest] = content
        self.rows.keep(digest, zlib.compress(content, 1))
        return digest

    def _upload_parts(self, content: bytes) -> Iterator[BlobId]:
        for start in range(0, len(content), PART_BYTES):
            part = content[start : start + PART_BYTES]
            self._upload(protocol.Upload((part,)))
            yield sha256(part).hexdigest()

    def _upload(self, upload: protocol.Upload) -> None:
        self._link.call(protocol.UPLOAD, upload)
