"""A custom runner's control cycle, as operations. `CustomRunner` does the work."""

from typing import Annotated

from msgspec import Meta, Struct

from goalkeeper.api.custom_runner import DEFAULT_TTL_S, Claim, CustomRunner
from goalkeeper.api.operation import Arg, CountOrZero, Name, Names, OnGoal, Seconds, operation
from goalkeeper.api.quota import Advice, advice_on
from goalkeeper.errors import Refused
from goalkeeper.goalfile.units import LARGEST
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.turns.attempts import turn_held_with
from goalkeeper.kernel.turns.result import Result
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef
from goalkeeper.views.delivery import Delivery

Capabilities = Annotated[Names, Arg("a capability that todos may need", "NAME")]
LeaseToken = Annotated[Name, Arg("from `todo claim`", "TOKEN")]
HandoverNote = Annotated[str, Arg("for whoever goes on with the todo", "TEXT")]


class Used(Struct, frozen=True, forbid_unknown_fields=True):
    """What a turn used. The five counts of tokens do not overlap."""

    input: CountOrZero = 0
    cache_read: CountOrZero = 0
    cache_write: CountOrZero = 0
    output: CountOrZero = 0
    reasoning: CountOrZero = 0
    usd: Annotated[float, Meta(ge=0, le=LARGEST)] = 0

    def as_usage(self) -> Usage:
        counts = (self.input, self.cache_read, self.cache_write, self.output, self.reasoning)
        return Usage(*counts, usd=self.usd, unpriced=any(counts) and not self.usd)


_NOTHING_USED = Used()


class Leases(OnGoal):
    def __init__(self, session: Session, ref: GoalRef, agent_id: str | None = None) -> None:
        """With no `agent_id`, as on a server, the runner goes by its token's name and can use only its own leases."""
        super().__init__(session, ref)
        self._agent_id = agent_id

    @operation("GET /should-run", "viewer")
    def should_run(self, *, can: Capabilities = ()) -> Advice:
        """Say whether to run now, and if not, when to look again."""
        return advice_on(self._session, self._ref, can)

    @operation("POST /claim", "agent", slow=True)
    def claim(
        self,
        todo: Annotated[Name | None, Arg("the todo (default: the next one)")] = None,
        *,
        ttl_s: Annotated[Seconds, Arg("how long the lease lasts (default: 45m)")] = DEFAULT_TTL_S,
        can: Capabilities = (),
        key: str | None = None,
    ) -> Claim:
        """For a custom runner: take a todo under a lease.

        A claim counts as a turn. Over HTTP, the work is done in the server's checkout.
        """
        self._session.require_checkout()  # or it would pay for a turn that it cannot hand in
        return self._runner(can).claim(todo, ttl_s=ttl_s, key=key)

    @operation("POST /renew", "agent")
    def renew(
        self,
        *,
        lease: LeaseToken,
        ttl_s: Annotated[Seconds | None, Arg("how long it lasts from now (default: as it was claimed)")] = None,
        key: str | None = None,
    ) -> Claim:
        """Make a lease last longer."""
        return self.holder_of(lease).renew(lease, ttl_s=ttl_s, key=key)

    @operation("POST /progress", "agent", reply_key="noted")
    def note_progress(
        self, *, lease: LeaseToken, text: Annotated[str, Arg("what is done or learnt")], key: str | None = None
    ) -> bool:
        """Leave a progress note for whoever goes on with the todo."""
        self.holder_of(lease).note(lease, text, key=key)
        return True

    @operation("POST /release", "agent", reply_key="released")
    def release(
        self,
        *,
        lease: LeaseToken,
        note: HandoverNote = "",
        host: Annotated[Name | None, Arg("keep the todo for this host of Goalkeeper's", has_flag=False)] = None,
        key: str | None = None,
    ) -> bool:
        """Give a todo back unfinished."""
        self.holder_of(lease).release(lease, note=note, host=host, key=key)
        return True

    @operation("POST /handover", "agent")
    def hand_over(
        self,
        *,
        lease: LeaseToken,
        to: Annotated[Name, Arg("the name of the token that gets the new lease")],
        note: HandoverNote = "",
        key: str | None = None,
    ) -> Claim:
        """Pass a claim on to another runner, under a new lease."""
        return self.holder_of(lease).hand_over(lease, to, note=note, key=key)

    @operation("POST /update", "agent", slow=True)
    def update(self, *, lease: LeaseToken, result: Result, usage: Used = _NOTHING_USED) -> Delivery:
        """Hand the work in. Goalkeeper runs the checks, grades the turn and spends its slot.

        Sent again, it gives the same answer and counts once.
        """
        return self.holder_of(lease).update(lease, result, usage=usage.as_usage())

    @operation("POST /spend-slot", "agent")
    def spend_slot(self, *, lease: LeaseToken) -> Delivery:
        """Confirm the one slot that an accepted update spent."""
        return self._runner().spend_slot(lease)

    @operation("POST /tend", "agent", slow=True)
    def tend(self, *, can: Capabilities = ()) -> Advice:
        """Run the probes and actions that are due, with no model. The decision `monitor` asks for this."""
        return self._runner(can).tend()

    def holder_of(self, lease: str) -> CustomRunner:
        turn = None if self._agent_id else turn_held_with(self._session.store.goal(self._ref), lease)
        if turn and turn.lease and turn.lease.holder != self._session.caller.name:
            raise Refused("no_authority", f"This lease is held by {turn.lease.holder!r}.", "Use that runner's token.")
        return self._runner()

    def _runner(self, can: tuple[str, ...] = ()) -> CustomRunner:
        name = self._session.caller.name if self._agent_id is None else self._agent_id
        return CustomRunner(self._session, self._ref, name, can)
