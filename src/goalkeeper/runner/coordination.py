"""The lock that decides who tends a goal. A team's workers pass theirs around, as `team/coordinator_lease` does."""

from typing import Self

from goalkeeper.kernel.turns.state import LEASE_TTL_S
from goalkeeper.store.holds import Hold


class TendingLock:
    """On one machine the workspace's file lock has settled who tends the goal, so this one is always held."""

    machine = ""  # that holds it, where there are several
    lease_s: float = LEASE_TTL_S  # of the turns that are claimed under it
    hold: Hold | None = None  # which the store checks at each write

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    @property
    def is_held(self) -> bool:
        return True

    def try_again(self) -> bool:
        return True

    def release(self) -> None:
        return
