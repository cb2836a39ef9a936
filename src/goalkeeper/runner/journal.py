"""One goal's log, as the runner writes to it."""

import os
import secrets
from collections.abc import Callable
from datetime import timedelta

from goalkeeper.errors import Refused
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.commands.attempts import AdoptTurn, RenewLease
from goalkeeper.kernel.commands.base import Command
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.turn import LEASE_TTL_S, Turn, token_digest
from goalkeeper.runner.watching import Clock, Observer
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.store.store import Receipt, Store

RENEW_WITH_LEFT = timedelta(seconds=LEASE_TTL_S / 2)


class Journal:
    def __init__(self, store: Store, ref: GoalRef, owner: Actor, clock: Clock, observer: Observer) -> None:
        self.store = store
        self.ref = ref
        self.clock = clock
        self.observer = observer
        self._owner = owner
        self._runner = Actor("runner", f"pid-{os.getpid()}")
        self._token = ""

    @property
    def goal(self) -> Goal:
        return self.store.goal(self.ref)

    @property
    def turn(self) -> Turn:
        if (turn := self.goal.turn) is None:
            raise Refused("lease_lost", "The turn was settled elsewhere.", "See `goalkeeper status`.")
        return turn

    def write(self, command: Command, key: Key | None = None) -> Receipt:
        return self._execute(command, self._runner, key)

    def write_as_owner(self, command: Command, key: Key | None = None) -> Receipt:
        return self._execute(command, self._owner, key)

    def lease(self, command: Callable[[str], Command]) -> None:
        """Write a command that takes the turn's lease with a new token."""
        self._token = secrets.token_urlsafe()
        self.write(command(self._token))

    def write_leased(self, command: Callable[[str], Command]) -> None:
        self.keep_lease()
        self.write(command(self._token))

    def keep_lease(self) -> None:
        turn = self.goal.turn
        if turn is None or turn.lease is None or turn.lease.digest != token_digest(self._token):
            return
        left = turn.lease.expires_at - self.clock.now()
        if left <= timedelta(seconds=1):
            self.lease(AdoptTurn)  # the machine slept through the lease, and nobody else took the turn
        elif left < RENEW_WITH_LEFT:
            self.write(RenewLease(self._token))

    def _execute(self, command: Command, actor: Actor, key: Key | None) -> Receipt:
        receipt = self.store.execute(self.ref, command, actor, self.clock.now(), key)
        for event in receipt.events:
            self.observer.recorded(event, self.goal)
        return receipt
