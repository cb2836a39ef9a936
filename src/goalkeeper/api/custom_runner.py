"""Someone else's runner: should-run, claim, work, update, spend-slot. Its turns settle through the same code."""

from contextlib import suppress
from datetime import datetime
from hashlib import sha256

from msgspec.structs import replace

from goalkeeper.api.quota import Advice, advice_on
from goalkeeper.errors import NeedsOwner, NothingToDo, OutOfBudget, Refused
from goalkeeper.kernel.base import Actor, WallLevel
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.consequences import KeepTime
from goalkeeper.kernel.decide import decide
from goalkeeper.kernel.evidence.records import NoteProgress
from goalkeeper.kernel.should_run import should_run
from goalkeeper.kernel.team.commands import OpenLaneToClaim
from goalkeeper.kernel.todos.agenda import Asker
from goalkeeper.kernel.todos.commands import open_todo
from goalkeeper.kernel.turns.attempts import (
    HandOver,
    LeasedCommand,
    ReleaseLease,
    RenewLease,
    StartAttempt,
    token_digest,
    turn_held_with,
)
from goalkeeper.kernel.turns.events import AttemptStarted, HostExecuted, LeaseGranted
from goalkeeper.kernel.turns.result import Result
from goalkeeper.kernel.turns.state import CUSTOM
from goalkeeper.kernel.validate import OBJECTIVE_BYTES, validate_ids, validate_text
from goalkeeper.runner.journal import new_token
from goalkeeper.runner.prompts import prompt
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.store.store import Receipt
from goalkeeper.views.base import View
from goalkeeper.views.delivery import Delivery, delivery_of

DEFAULT_TTL_S = 45 * 60
PATIENCE_S = 600  # for the workspace, while another runner's work is being checked
LOST_RACES = 20


class Claim(View, frozen=True):
    todo: str
    lease: str
    expires_at: datetime
    goal: str
    turn: int
    brief: str  # for the agent: the goal, the todo, what fails, and the owner's notes


def goal_of_lease(lease: str) -> str:
    return lease.rpartition(".")[0]


class CustomRunner:
    """It has an agent's rights: it can claim and report, and Goalkeeper runs the checks."""

    _wall: WallLevel = "off"
    _host: str | None = None

    def __init__(self, session: Session, ref: GoalRef, agent_id: str, can: tuple[str, ...] = ()) -> None:
        validate_ids("agent", [agent_id])
        self._session = session
        self._ref = ref
        self._journal = session.journal(ref)
        self._agent = Actor("agent", agent_id)
        self._can = can

    def should_run(self) -> Advice:
        return advice_on(self._session, self._ref, self._can, custom_only=True, host=self._host)

    def tend(self) -> Advice:
        """What to call on the decision `monitor`: Goalkeeper runs the probes and actions that are due."""
        self._tend(act=True)
        return self.should_run()

    def _tend(self, *, act: bool) -> None:
        from goalkeeper.runner import loop  # most claims need neither, and they are slow to import
        from goalkeeper.team import watching

        if self._journal.goal.shared:
            watching.wait_for_tending(self._session, self._ref, PATIENCE_S)
        else:
            loop.tend(self._session, self._ref, PATIENCE_S, act=act)

    def claim(self, todo: str | None = None, *, ttl_s: float = DEFAULT_TTL_S, key: str | None = None) -> Claim:
        """The next todo, without one named. A claim counts as a turn."""
        request = Key.of(key, "claim", self._ref.goal, todo, self._agent)
        token = self._token(request)
        if receipt := self._session.store.recall(self._ref.project, request):
            return self._claim_in(receipt, token)
        self._journal.write_as(self._agent, KeepTime())
        goal = self._journal.goal
        if self.should_run().decision == "monitor" and not goal.held_turns():
            self._tend(act=False)  # a claim must not release anything
        if goal.shared:
            return self._take_from_the_team(todo, token, ttl_s, request)
        with self._session.store.recent_reads():
            return self._take_here(todo, token, ttl_s, request)

    def renew(self, lease: str, *, ttl_s: float | None = None, key: str | None = None) -> Claim:
        with self._session.store.locked(self._ref):  # one transaction, where reading around the write would take three
            return self._claim_in(self._as_holder(lease, RenewLease(lease, ttl_s), key), lease)

    def note(self, lease: str, text: str, *, key: str | None = None) -> None:
        """A progress note. Whoever goes on with the todo gets it, also if this runner dies."""
        self._as_holder(lease, NoteProgress(lease, (text.strip(),)), key)

    def release(self, lease: str, *, note: str = "", host: str | None = None, key: str | None = None) -> None:
        """Give the todo back. With a host, it is then for Goalkeeper's own runner, on that host."""
        if host:
            from goalkeeper.hosts import registry

            registry.load(host)
        self._as_holder(lease, ReleaseLease(lease, _note(note), host), key)

    def hand_over(self, lease: str, agent_id: str, *, note: str = "", key: str | None = None) -> Claim:
        """The claim goes on under a new token, for another agent. It is not charged again."""
        validate_ids("agent", [agent_id])
        token = self._token(Key.of(key, "hand over", lease))
        return self._claim_in(self._as_holder(lease, HandOver(lease, token, agent_id, _note(note)), key), token)

    def update(self, lease: str, result: Result, *, todo: str | None = None, usage: Usage | None = None) -> Delivery:
        """Validate, write back and spend. Sent again, it gives the same answer and counts once."""
        from goalkeeper.api import handing_in

        turn = turn_held_with(self._journal.goal, lease)
        if turn and todo not in (None, turn.todo):
            raise Refused("lease_lost", f"This lease is for {turn.todo!r}, not {todo!r}.", "Nothing was written.")
        handing_in.hand_in(
            self._session, self._ref, lease, result, usage or Usage(), _delivery_key(lease, result.outcome)
        )
        return self._delivery(lease)

    def spend_slot(self, lease: str) -> Delivery:
        """Confirms the one slot that this lease's accepted writeback spent. It never spends another."""
        delivery = self._delivery(lease)
        if not delivery.slots:
            raise Refused("no_spend", f"Turn {delivery.turn} was not accepted, so it spent no slot.", delivery.reason)
        return delivery

    def _delivery(self, lease: str) -> Delivery:
        store = self._session.store
        reply = store.rows.reply(self._ref.project, _delivery_key(lease, ""))
        receipt = store.receipt_of(self._ref.project, reply) if reply and reply.goal == self._ref.goal else None
        for event in receipt.events if receipt else ():
            if isinstance(event, HostExecuted):
                return delivery_of(self._journal.goal, store.events(self._ref, turn=event.turn))
        raise Refused("no_spend", "No work has been written back under this lease.", "Use `goalkeeper todo update`.")

    def _refuse_early(self, todo: str | None, token: str) -> None:
        """Without waiting for the workspace, which is the slow part."""
        command = StartAttempt(token, todo or self._next_todo(), CUSTOM, "off", "", self._can)
        decide(self._journal.goal, command, self._agent, self._session.clock.now())

    def _take(self, todo: str | None, token: str, ttl_s: float, key: Key | None) -> Claim:
        for _ in range(LOST_RACES if todo is None else 0):
            with suppress(Refused):  # another runner was quicker, and there may be more todos
                return self._take(self._next_todo(), token, ttl_s, key)
        todo = todo or self._next_todo()
        if self._journal.goal.shared:
            self._journal.write_as(self._agent, OpenLaneToClaim(todo, self._can))
        store = self._session.store
        with store.locked(self._ref):
            goal = self._journal.goal
            wanted = open_todo(goal, todo)
            brief = store.put_text(prompt.build(goal, wanted, None, store, self._ref.project))
            wall = "off" if goal.shared else self._wall  # a team has only its workers' word on a wall
            command = StartAttempt(token, wanted.id, CUSTOM, wall, brief, self._can, ttl_s, through=self._host)
            command = replace(command, asleep_s=round(self._session.clock.asleep_s()))
            return self._claim_in(self._journal.write_as(self._agent, command, key), token)

    def _take_here(self, todo: str | None, token: str, ttl_s: float, key: Key | None) -> Claim:
        self._refuse_early(todo, token)
        if self._journal.goal.held_turns():
            return self._take(todo, token, ttl_s, key)
        from goalkeeper.runner.recovery import take_workspace
        from goalkeeper.runner.refresh import bring_up_to_date

        with take_workspace(self._session, self._ref, "a claim on", patience_s=PATIENCE_S) as trunk:
            bring_up_to_date(trunk)  # so that what the owner changed is not taken for this agent's work
            return self._take(todo, token, ttl_s, key)

    def _take_from_the_team(self, todo: str | None, token: str, ttl_s: float, key: Key | None) -> Claim:
        from goalkeeper.team import claims

        claim = self._take(todo, token, ttl_s, key)
        if self._session.has_checkout:
            claims.bring_in(self._session, self._ref, claim.todo)
        return claim

    def _next_todo(self) -> str:
        found = should_run(self._journal.goal, self._session.clock.now(), Asker("custom", self._can, self._host))
        if found.decision == "run" and found.todo:
            return found.todo
        errors = {"needs_owner": NeedsOwner, "paused": NeedsOwner, "out_of_budget": OutOfBudget}
        error = errors.get(found.state, NothingToDo)
        raise error("nothing_to_claim", f"There is nothing to claim. {found.reason}", "See `goalkeeper status`.")

    def _as_holder(self, lease: str, command: LeasedCommand, key: str | None) -> Receipt:
        turn = turn_held_with(self._journal.goal, lease)
        holder = Actor("agent", turn.lease.holder) if turn and turn.lease else self._agent
        return self._journal.write_as(holder, command, Key.of(key, type(command).__name__, token_digest(lease)))

    def _token(self, key: Key | None) -> str:
        """Tokens are not stored, so a keyed request, which must give the same reply again, derives its own."""
        secret = sha256(f"{self._ref}{key}".encode()).hexdigest()[:48] if key else new_token()
        return f"{self._ref.goal}.{secret}"

    def _claim_in(self, receipt: Receipt, token: str) -> Claim:
        store = self._session.store
        [granted] = [event for event in receipt.events if isinstance(event, AttemptStarted | LeaseGranted)]
        goal = self._journal.goal
        if isinstance(granted, LeaseGranted) and granted.turn in goal.turns:
            todo = goal.turns[granted.turn].todo
            brief = prompt.build(goal, goal.todos[todo], None, store, self._ref.project)
        else:
            *_, started = (e for e in store.events(self._ref, turn=granted.turn) if isinstance(e, AttemptStarted))
            todo, brief = started.todo, store.get_text(started.attempt.prompt)
        return Claim(todo, token, granted.lease.expires_at, goal.id, granted.turn, brief)


def _delivery_key(lease: str, outcome: str) -> Key:
    return Key(f"lease:{token_digest(lease)}", outcome)


def _note(text: str) -> str:
    if text.strip():
        validate_text("The note", text, OBJECTIVE_BYTES)
    return text.strip()
