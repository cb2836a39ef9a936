"""A custom runner's control cycle. The runner is known by its token's name, and can use only its own leases."""

from typing import Annotated

from msgspec import Meta

from goalkeeper.api import quota
from goalkeeper.api.custom_runner import DEFAULT_TTL_S, Claim, CustomRunner
from goalkeeper.api.quota import Advice
from goalkeeper.errors import Refused
from goalkeeper.goalfile.units import LARGEST
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.turns.attempts import turn_held_with
from goalkeeper.kernel.turns.result import Result
from goalkeeper.views.delivery import Delivery
from goalkeeper.web.call import Call
from goalkeeper.web.json_api.fields import Given, Key, Name, Names, Seconds, Tally
from goalkeeper.web.json_api.operation import GOAL, PROJECT, Operations

api = Operations()


class Abilities(Given, frozen=True):
    can: Names = ()


class NewClaim(Abilities, frozen=True):
    todo: Name | None = None
    ttl_s: Seconds = DEFAULT_TTL_S


class WithLease(Given, frozen=True):
    lease: Name


class Renewal(WithLease, frozen=True):
    ttl_s: Seconds | None = None


class ProgressNote(WithLease, frozen=True):
    text: str


class Release(WithLease, frozen=True):
    note: str = ""
    host: Name | None = None


class Handover(WithLease, frozen=True):
    to: Name
    note: str = ""


class Used(Given, frozen=True):
    input: Tally = 0
    cache_read: Tally = 0
    cache_write: Tally = 0
    output: Tally = 0
    reasoning: Tally = 0
    usd: Annotated[float, Meta(ge=0, le=LARGEST)] = 0


class Update(WithLease, frozen=True):
    result: Result
    usage: Used = Used()


@api.get(f"{PROJECT}/should-run", "viewer")
def should_any_run(call: Call, given: Abilities) -> Advice:
    """Whether to run now, for the goal whose turn it is by their fair shares."""
    return quota.advise(call.session(), None, given.can)


@api.get(f"{GOAL}/should-run", "viewer")
def should_run(call: Call, given: Abilities) -> Advice:
    """Whether to run now, and if not, when to look again."""
    return quota.advice_on(call.session(), call.ref, given.can)


@api.post(f"{GOAL}/claim", "agent", slow=True)
def claim(call: Call, given: NewClaim, key: Key) -> Claim:
    """Take a todo under a lease. A claim counts as a turn.

    The work is done in the server's checkout.
    """
    call.session().require_checkout()  # or it would pay for a turn that it cannot hand in
    return _runner(call, given.can).claim(given.todo, ttl_s=given.ttl_s, key=key)


@api.post(f"{GOAL}/renew", "agent")
def renew(call: Call, given: Renewal, key: Key) -> Claim:
    """Make a lease last longer."""
    return _holder(call, given).renew(given.lease, ttl_s=given.ttl_s, key=key)


@api.post(f"{GOAL}/progress", "agent")
def note_progress(call: Call, given: ProgressNote, key: Key) -> dict[str, bool]:
    """Leave a progress note for whoever goes on with the todo."""
    _holder(call, given).note(given.lease, given.text, key=key)
    return {"noted": True}


@api.post(f"{GOAL}/release", "agent")
def release(call: Call, given: Release, key: Key) -> dict[str, bool]:
    """Give a todo back unfinished, to anyone or to one of Goalkeeper's hosts."""
    _holder(call, given).release(given.lease, note=given.note, host=given.host, key=key)
    return {"released": True}


@api.post(f"{GOAL}/handover", "agent")
def hand_over(call: Call, given: Handover, key: Key) -> Claim:
    """Pass a claim on under a new lease, which only the token named `to` can use."""
    return _holder(call, given).hand_over(given.lease, given.to, note=given.note, key=key)


@api.post(f"{GOAL}/update", "agent", slow=True)
def update(call: Call, given: Update) -> Delivery:
    """Hand the work in. Goalkeeper runs the checks, grades the turn and spends its slot.

    Sent again, it gives the same answer and counts once.
    """
    used = given.usage
    counts = (used.input, used.cache_read, used.cache_write, used.output, used.reasoning)
    usage = Usage(*counts, usd=used.usd, unpriced=any(counts) and not used.usd)
    return _holder(call, given).update(given.lease, given.result, usage=usage)


@api.post(f"{GOAL}/spend-slot", "agent")
def spend_slot(call: Call, given: WithLease) -> Delivery:
    """Confirm the one slot that an accepted update spent."""
    return _runner(call).spend_slot(given.lease)


@api.post(f"{GOAL}/tend", "agent", slow=True)
def tend(call: Call, given: Abilities) -> Advice:
    """Run the probes and actions that are due, as the decision `monitor` asks."""
    return _runner(call, given.can).tend()


def _runner(call: Call, can: tuple[str, ...] = ()) -> CustomRunner:
    return call.goal().custom_runner(call.caller.name, can=can)


def _holder(call: Call, given: WithLease) -> CustomRunner:
    turn = turn_held_with(call.store.goal(call.ref), given.lease)
    if turn and turn.lease and turn.lease.holder != call.caller.name:
        raise Refused("no_authority", f"This lease is held by {turn.lease.holder!r}.", "Use that runner's token.")
    return _runner(call)
