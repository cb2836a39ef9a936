"""What a database must do to hold the store. It keeps rows, and knows nothing of the rules."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from goalkeeper.store.records import GoalRef, Head, Key, LogEntry, Reply, Standing


class Rows(Protocol):
    """Serves one thread. Every failure is a StoreError. A call outside a transaction is one of its own."""

    name: str  # for messages, so it holds no secret

    def close(self) -> None: ...

    def transaction(self, *, write: bool = False, lock: GoalRef | None = None) -> AbstractContextManager[None]:
        """One consistent view or, with `write`, changes that are made together and are durable once it ends.

        `lock` implies `write`, and keeps other writers from that goal and from all that share its budget.
        A transaction inside another is part of it.
        """

    def now(self) -> datetime | None:
        """The time by the store's clock, which decides leases. None if that is this machine's."""

    def changes(self) -> int:
        """A number that is different once another connection has written. It is cheap to ask."""

    def wait_for_change(self, seen: int, timeout_s: float) -> bool:
        """Waits until `changes()` is no longer `seen`. Returns False if the time ran out first."""

    def projects(self) -> dict[str, Path]: ...

    def save_project(self, project: str, root: Path) -> None: ...

    def goals(self, project: str, *, with_field: str = "") -> dict[str, str]:
        """Each goal's lifecycle, oldest goal first. Those whose stored state lacks `with_field` may be left out."""

    def open_goals(self) -> list[GoalRef]: ...

    def standings(self) -> list[Standing]:
        """Where every goal of every project stands, oldest goal first."""

    def head(self, ref: GoalRef) -> Head: ...

    def state(self, ref: GoalRef) -> tuple[str, str]:
        """The JSON of the goal, and that of its todos with commas between. The database joins them, which is faster."""

    def states(self, refs: Sequence[GoalRef]) -> list[tuple[GoalRef, Head, str, str]]:
        """`head` and `state` of many goals at once, in no order."""

    def append(
        self, ref: GoalRef, entries: Sequence[LogEntry], lifecycle: str, state: str, todos: dict[int, str]
    ) -> None:
        """Add to the log, and store the state that it leads to. `todos` has the changed ones, by position."""

    def entries(
        self, ref: GoalRef, *, after: int = 0, turn: int | None = None, types: Collection[str] = ()
    ) -> Iterator[LogEntry]:
        """Read in pages, so that a long log takes little memory and a slow reader holds no lock."""

    def reply(self, project: str, key: Key) -> Reply | None: ...

    def save_reply(self, project: str, key: Key, reply: Reply) -> None: ...

    def blob(self, digest: str) -> bytes | None: ...

    def save_blob(self, digest: str, deflated: bytes) -> None:
        """Saving a blob that is there already keeps it from being pruned for a day."""

    def blob_ids(self) -> list[str]: ...

    def slot(self, ref: GoalRef, name: str) -> bytes | None:
        """A value that is live and no part of the log. A move to another store leaves it behind."""

    def save_slot(self, ref: GoalRef, name: str, value: bytes | None) -> None:
        """A value of None deletes the slot."""

    def goals_with_slot(self, name: str) -> list[GoalRef]: ...

    def token(self, digest: str) -> str | None:
        """What is known of the access token with this hash, as JSON."""

    def tokens(self) -> dict[str, str]:
        """All tokens by their hashes, oldest first."""

    def save_token(self, digest: str, body: str) -> None:
        """Adds the token, or replaces what is known of it."""

    def delete_token(self, digest: str) -> bool:
        """Returns True only to the one caller that removed it."""

    def faults(self) -> list[str]:
        """What the database itself finds wrong."""


class Database(Rows, Protocol):
    """What backups, moves and pruning need, beyond `Rows`."""

    def replies(self) -> Iterator[tuple[str, Key, Reply]]:
        """Every stored reply, with its project and its key."""

    def idle_blobs(self) -> dict[str, int]:
        """The bytes of each blob that is not pruned, and that nobody has saved again within a day."""

    def prune_blob(self, digest: str) -> bool:
        """Leave PRUNED in its place, if it is still idle."""

    def reclaim(self) -> None:
        """Give the free space back to the file system."""


def now_of(rows: Rows) -> datetime:
    """The time by the clock that decides leases: the store's, or else this machine's."""
    return rows.now() or datetime.now(UTC)
