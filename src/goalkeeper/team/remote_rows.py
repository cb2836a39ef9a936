"""The rows that a server lets its clients read."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from goalkeeper.kernel.base import Actor
from goalkeeper.store.home import Home, on_the_server
from goalkeeper.store.records import GoalRef, Head, Key, LogEntry, Reply, Standing
from goalkeeper.team import protocol
from goalkeeper.team.link import ServerLink
from goalkeeper.team.servers import Servers

KEPT_BYTES = 32_000_000
FRESH_S = 0.5  # a running turn looks at its goal a hundred times a second, and the server decides every write anyway


class _Copy(NamedTuple):
    head: Head = Head()
    state: tuple[str, str] = ("", "")
    asked_at: float = float("-inf")
    got_at: float = float("-inf")


class _Mirror:
    """The goals' latest states. A process's threads share them, so each sees at once what another has written."""

    def __init__(self) -> None:
        self.goals: dict[GoalRef, _Copy] = {}
        self.skew: timedelta | None = None
        self.caller: Actor | None = None
        self.lock = threading.Lock()


@cache
def _mirror_of(servers: Servers) -> _Mirror:
    return _Mirror()


class RemoteRows:
    def __init__(self, home: Home, servers: Servers) -> None:
        self.name = ", ".join(servers.urls)
        self.link = ServerLink(servers)
        self._recent: dict[GoalRef, _Copy] = {}  # as this thread last saw each goal, the latest last
        self._home = home
        self._blobs: dict[str, bytes] = {}  # oldest first
        self._blob_bytes = 0
        self._mirror = _mirror_of(servers)
        self._changes, self._changes_at = -1, float("-inf")

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """The rest of `Rows` is for those who can open the database."""

        def refuse(*_: object, **__: object) -> NoReturn:
            raise on_the_server()

        return refuse

    def close(self) -> None:
        self.link.close()

    def transaction(self, *, write: bool = False, lock: GoalRef | None = None) -> AbstractContextManager[None]:
        """Each write is a transaction of the server's."""
        return nullcontext()

    def caller(self) -> Actor:
        return self._mirror.caller or self._welcome().caller

    def now(self) -> datetime:
        if self._mirror.skew is None:
            self._welcome()
        return datetime.now(UTC) + (self._mirror.skew or timedelta())

    def changes(self) -> int:
        if time.monotonic() - self._changes_at > FRESH_S:
            self.wait_for_change(self._changes, 0)
        return self._changes

    def wait_for_change(self, seen: int, timeout_s: float) -> bool:
        wait = protocol.WaitRequest(seen, min(max(timeout_s, 0), protocol.LONGEST_WAIT_S))
        self._changes = self.link.call(protocol.CHANGES, wait, takes_s=wait.timeout_s)
        self._changes_at = time.monotonic()
        if self._changes != seen:  # or whoever is woken might read a copy from before the change, and sleep again
            with self._mirror.lock:
                stale = {ref: copy._replace(asked_at=float("-inf")) for ref, copy in self._mirror.goals.items()}
                self._mirror.goals = stale
        return self._changes != seen

    def projects(self) -> dict[str, Path]:
        """The projects, each with the folder of this machine's clone if it has one."""
        clones = self._home.clones()
        return {project: clones.get(project, Path(root)) for project, root in self._welcome().projects.items()}

    def save_project(self, project: str, root: Path) -> None:
        shown = os.fsencode(root).decode(errors="replace")
        self.link.call(protocol.CONNECT, protocol.Connect(shown), project)

    def goals(self, project: str, *, with_field: str = "") -> dict[str, str]:
        return self.link.call(protocol.GOALS, None, project)

    def open_goals(self) -> list[GoalRef]:
        """The open goals, and the paused or finished ones that have something for a worker to do."""
        return self.link.call(protocol.OPEN_GOALS, None)

    def standings(self) -> list[Standing]:
        return self.link.call(protocol.STANDINGS, None)

    def head(self, ref: GoalRef) -> Head:
        copy = self._mirror.goals.get(ref, _Copy())
        if time.monotonic() - copy.asked_at > FRESH_S:
            copy = self.look(ref)
        self._recent.pop(ref, None)
        self._recent[ref] = copy
        return copy.head

    def state(self, ref: GoalRef) -> tuple[str, str]:
        """The state as it was at the head that this thread read last."""
        return self._recent[ref].state

    def states(self, refs: Sequence[GoalRef]) -> list[tuple[GoalRef, Head, str, str]]:
        return [(ref, head, *self.state(ref)) for ref in refs if (head := self.head(ref)).seq]

    def look(self, ref: GoalRef) -> _Copy:
        known = self.known(ref)
        found = self.link.call(protocol.LOOK, protocol.LookRequest(ref.goal, known.head), ref.project)
        return self.keep_up(ref, known, found)

    def known(self, ref: GoalRef) -> _Copy:
        """The mirror's copy, for a request that is sent now. The server leaves out a state that is known."""
        return self._mirror.goals.get(ref, _Copy())._replace(asked_at=time.monotonic())

    def keep_up(self, ref: GoalRef, known: _Copy, found: protocol.GoalCopy) -> _Copy:
        """Updates the mirror with the reply to that request."""
        self._set_clock(found.now)
        copy = _Copy(found.head, found.state or known.state, known.asked_at, time.monotonic())
        with self._mirror.lock:
            latest = self._mirror.goals.get(ref, _Copy())
            if copy.head.seq >= latest.head.seq or copy.asked_at > latest.got_at:  # a restored store goes back
                self._mirror.goals[ref] = copy
            return self._mirror.goals[ref]

    def entries(
        self, ref: GoalRef, *, after: int = 0, turn: int | None = None, types: Collection[str] = ()
    ) -> Iterator[LogEntry]:
        self._recent.setdefault(ref, _Copy())
        while True:
            read = protocol.ReadRequest(ref.goal, after, turn, tuple(types))
            yield from (page := self.link.call(protocol.READ, read, ref.project))
            if len(page) < protocol.PAGE_ENTRIES:
                return
            after = page[-1].seq

    def reply(self, project: str, key: Key) -> Reply | None:
        found = self.link.call(protocol.RECALL, protocol.Recall(key.name), project)
        return found[0] if found else None

    def blob(self, digest: str) -> bytes:
        """The server hands out a blob only for a goal that names it, so the goals that were read last are offered."""
        if (deflated := self._blobs.get(digest)) is None:
            refs = list(reversed(self._recent))
            goals = tuple(ref.goal for ref in refs if ref.project == refs[0].project)[: protocol.GOALS_NAMED]
            deflated = self.link.call(protocol.DOWNLOAD, protocol.Download(digest, goals), refs[0].project)
            self.keep(digest, deflated)
        return deflated

    def keep(self, digest: str, deflated: bytes) -> None:
        self._blob_bytes += len(deflated) - len(self._blobs.pop(digest, b""))
        self._blobs[digest] = deflated
        while self._blob_bytes > KEPT_BYTES and len(self._blobs) > 1:
            self._blob_bytes -= len(self._blobs.pop(next(iter(self._blobs))))

    def _welcome(self) -> protocol.Welcome:
        welcome = self.link.call(protocol.WELCOME, None)
        self._set_clock(welcome.now)
        self._mirror.caller = welcome.caller
        return welcome

    def _set_clock(self, now: datetime) -> None:
        self._mirror.skew = now - datetime.now(UTC)
