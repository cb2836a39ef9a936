"""One goal's log, as the runner writes to it. It holds at most one turn's lease, and serves one thread."""

import os
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

from goalkeeper.errors import Refused
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.gates.refusals import ReportRefusals
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.turns.attempts import AdoptTurn, LeasedCommand, RenewLease, turn_held_with
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.runner import family
from goalkeeper.runner.coordination import TendingLock
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.store.holds import Hold
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.store.store import Receipt, Store

if TYPE_CHECKING:
    from goalkeeper.workspace.git_sync import GitSync


def new_token() -> str:
    return os.urandom(24).hex()


class Journal:
    def __init__(self, store: Store, ref: GoalRef, owner: Actor, clock: Clock, observer: Observer) -> None:
        self.store = store
        self.ref = ref
        self.clock = clock
        self.observer = observer
        self._owner = owner
        self._runner = Actor("runner", f"pid-{os.getpid()}")
        self.token = ""
        self.lock = TendingLock()
        self.lock_for_notices: Callable[[Store], TendingLock] = lambda _: TendingLock()
        self.git_sync: GitSync | None = None  # carries a shared goal's files to the other machines

    def on(self, store: Store) -> "Journal":
        journal = Journal(store, self.ref, self._owner, self.clock, self.observer)
        journal.lock, journal.lock_for_notices, journal.git_sync = self.lock, self.lock_for_notices, self.git_sync
        return journal

    @property
    def is_a_workers(self) -> bool:
        return self._owner.role == "runner"

    @property
    def goal(self) -> Goal:
        return self.store.goal(self.ref)

    @property
    def held(self) -> Turn | None:
        return turn_held_with(self.goal, self.token)

    @property
    def turn(self) -> Turn:
        if (turn := self.held) is None:
            raise Refused("lease_lost", "The turn was settled elsewhere.", "See `goalkeeper status`.")
        return turn

    @property
    def beaten_by(self) -> int | None:
        """The turn that has been chosen over the held one, in a race."""
        return turn.beaten_by if (turn := self.held) else None

    def write(self, command: Command, key: Key | None = None) -> Receipt:
        return self.write_as(self._runner, command, key)

    def write_as_owner(self, command: Command, key: Key | None = None) -> Receipt:
        return self.write_as(self._owner, command, key)

    def write_as(self, actor: Actor, command: Command, key: Key | None = None) -> Receipt:
        if self.git_sync:
            self.git_sync.send(command)
        under_a_lease = isinstance(command, LeasedCommand | AdoptTurn)  # which is its own fence
        hold = None if under_a_lease else self.lock.hold
        with self.store.recent_reads():  # the state that the write leaves need not be read back
            receipt = self.commit(actor, command, key, hold)
            for event in receipt.events:
                self.observer.recorded(event, self.goal)
        return receipt

    def commit(self, actor: Actor, command: Command, key: Key | None, hold: Hold | None) -> Receipt:
        """Makes one write, and keeps the books of the goal's family in the same transaction."""
        with self.store.locked(self.ref):
            self.clock.set_by(self.store.rows.now())
            now = self.clock.now()
            receipt = self.store.execute(self.ref, command, actor, now, key, hold)
            if receipt.events and not self.store.is_remote:
                family.keep_books(self.store, self.ref, now)
        return receipt

    def lease(self, command: Callable[[str], Command]) -> None:
        """Write a command that takes a turn's lease with a new token."""
        token = new_token()
        self.write(command(token))
        self.token = token

    def adopt(self, turn: int) -> None:
        self.lease(partial(AdoptTurn, turn=turn, ttl_s=self.lock.lease_s, machine=self.lock.machine))

    def write_leased(self, command: Callable[[str], Command]) -> None:
        self.keep_lease()
        self.write(command(self.token))

    def keep_lease(self) -> None:
        if (turn := self.held) is None or turn.lease is None:
            return
        left = turn.lease.expires_at - self.clock.now()
        if left <= timedelta(seconds=1):
            self.adopt(turn.number)  # the machine slept through the lease, and nobody else took the turn
        elif left < timedelta(seconds=turn.lease.ttl_s / 2):
            self.write(RenewLease(self.token))

    def report_refusals(self, addresses: Iterable[str]) -> None:
        """Record what the wall has refused to a turn or a check, unless the owner has been asked about it."""
        asked = {gate.subject for gate in self.goal.gates.values() if gate.kind == "wall"}
        if new := tuple(address for address in addresses if address not in asked):
            self.write(ReportRefusals(new))
