"""Claiming a todo under a lease, metering its host, and recording how that ended."""

from collections.abc import Collection
from datetime import timedelta
from hashlib import sha256
from typing import ClassVar

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.base import BlobId, Role, WallLevel
from goalkeeper.kernel.budget.books import accounts_of, is_all_reserved, reservation
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.commands import gates_of, raise_gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.parts import HostWait
from goalkeeper.kernel.races.entry import race_size
from goalkeeper.kernel.races.state import side_lane
from goalkeeper.kernel.should_run import brake_on, spent_book
from goalkeeper.kernel.todos.agenda import Agenda, Asker
from goalkeeper.kernel.todos.commands import open_todo
from goalkeeper.kernel.todos.events import TodoEdited
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns import retries
from goalkeeper.kernel.turns.events import (
    AttemptFailed,
    AttemptStarted,
    HostExecuted,
    HostLimited,
    LeaseEnded,
    LeaseGranted,
    Metered,
    TurnWaived,
    WaitBegun,
)
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.sessions import FRESH, choose_session
from goalkeeper.kernel.turns.staffing import free_at, hosts_for, next_kind
from goalkeeper.kernel.turns.state import CUSTOM, LEASE_TTL_S, Attempt, Ending, Lease, Meter, Phase, Turn
from goalkeeper.kernel.workspace.checkpoint import Checkpoint

_SEE_STATUS = "See `goalkeeper quota should-run`."


def token_digest(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()


def turn_held_with(goal: Goal, token: str) -> Turn | None:
    digest = token_digest(token)
    return next((turn for turn in goal.turns.values() if turn.lease and turn.lease.digest == digest), None)


class StartAttempt(Command, frozen=True):
    """Claims the todo and charges a turn, before any host starts."""

    role = None
    token: str
    todo: str
    host: str
    wall: WallLevel
    prompt: BlobId
    can: tuple[str, ...] = ()
    ttl_s: float = LEASE_TTL_S
    model: str | None = None
    through: str | None = None
    machine: str = ""
    began: Checkpoint | None = None
    asleep_s: int | None = None
    races: bool = False  # it is one of several attempts at once, and gets a side lane

    def decide(self, write: PendingWrite) -> None:
        goal = write.goal
        asker = Asker("custom" if self.host == CUSTOM else "runner", self.can, self.through)
        todo, lane, retried = open_todo(goal, self.todo), goal.lane_of(self.todo), goal.turn_on(self.todo)
        rivals = _rivals_to_join(write, todo, asker) if self.races else []
        require_claimable(write, todo, asker, rivals)
        write.require_lane(lane)
        kind, number = next_kind(goal, self.todo), retried.number if retried else goal.turns_begun + 1
        choice = (
            FRESH if self.races else choose_session(goal, self.todo, self.host, self.model, write.now, self.machine)
        )
        attempt = Attempt(
            number=retried.attempt.number + 1 if retried else 1,
            start=goal.books.ledger.turns + 1,
            host=self.host,
            wall=self.wall,
            started_at=write.now,
            prompt=self.prompt,
            before=goal.lanes[lane].checkpoint,
            resumes=choice.resumes,
            why=choice.why,
            compacted=choice.compacted,
            reserved=reservation(goal),
            accounts=accounts_of(goal, kind, self.through or self.host, write.actor.name),
            through=self.through,
            model=self.model,
            goal_version=goal.version,
            machine=self.machine,
            began=self.began,
            asleep_s=self.asleep_s,
            race=(rivals[0].attempt.race if rivals else number) if self.races else None,
        )
        lease = _lease(write, self.token, write.actor.name, self.ttl_s, self.machine)
        write.emit(
            AttemptStarted(number, self.todo, kind, attempt, lease, side_lane(lane, number) if self.races else lane)
        )


def _rivals_to_join(write: PendingWrite, todo: Todo, asker: Asker) -> list[Turn]:
    """The attempts that have started in the todo's race. None can join once one of them has ended."""
    goal = write.goal
    rivals = [turn for turn in goal.racers(goal.lane_of(todo.id)) if turn.todo == todo.id and turn.running]
    has_room = len(rivals) < goal.spec.race.size and all(turn.beaten_by is None for turn in rivals)
    if (
        write.actor.role != "runner"
        or asker.kind != "runner"
        or not (has_room if rivals else race_size(goal, todo) > 1)
    ):
        raise Refused("not_runnable", f"There is no room in a race for todo {todo.id!r}.", _SEE_STATUS)
    return rivals


def require_claimable(write: PendingWrite, todo: Todo, asker: Asker, rivals: Collection[Turn] = ()) -> None:
    others = {number: turn for number, turn in write.goal.turns.items() if turn not in rivals}
    as_if_alone = replace(write.goal, turns=others)
    agenda = Agenda(as_if_alone)
    if brake := brake_on(as_if_alone, write.now, asker):
        raise Refused("not_runnable", f"Todo {todo.id!r} cannot be claimed now. {brake.reason}", _SEE_STATUS)
    if not agenda.is_free(todo) or not agenda.suits(todo, asker):
        raise Refused("not_runnable", f"Todo {todo.id!r} cannot be claimed: it {agenda.obstacle(todo)}.", _SEE_STATUS)
    if book := spent_book(write.goal, todo, write.now, asker, write.actor.name):
        raise Refused("not_runnable", book.complaint, f"The owner can raise it: goalkeeper goal budget {book.flag} …")
    if is_all_reserved(write.goal):
        raise Refused("not_runnable", "What is left of the budget is set aside by running lanes.", _SEE_STATUS)


class AdoptTurn(Command, frozen=True):
    """The runner that holds the workspace takes a turn over. The old token is good for nothing after this."""

    role = "runner"
    token: str
    turn: int
    ttl_s: float = LEASE_TTL_S
    machine: str = ""

    def decide(self, write: PendingWrite) -> None:
        turn = write.goal.turns.get(self.turn)
        if turn is None or turn.lease is None:
            raise Refused("lease_lost", f"Turn {self.turn} is not under way.", _SEE_STATUS)
        if not turn.lease.yields_to(self.machine, write.now):
            raise Refused("lease_lost", f"Turn {self.turn} is held by {turn.lease.holder}.", _SEE_STATUS)
        write.emit(LeaseGranted(turn.number, _lease(write, self.token, write.actor.name, self.ttl_s, self.machine)))


class TakeUpLapsedTurn(Command, frozen=True):
    """The runner that holds the workspace ends an attempt whose lease has lapsed. It is not charged as a new one."""

    role = "runner"
    token: str
    turn: int
    unpaid: Meter  # what was used beyond what the end of the lease charged
    ending: Ending

    def decide(self, write: PendingWrite) -> None:
        if (turn := write.goal.turns.get(self.turn)) and turn.released and turn.awaits_retry:
            write.emit(LeaseGranted(self.turn, _lease(write, self.token, write.actor.name, LEASE_TTL_S)))
            write.emit(HostExecuted(self.turn, self.unpaid, self.ending))


class LeasedCommand(Command, frozen=True):
    """A write to a turn, which only the holder of its lease may make."""

    role: ClassVar[Role | None] = None
    token: str

    def decide(self, write: PendingWrite) -> None:
        turn = turn_held_with(write.goal, self.token)
        if turn is None or turn.lease is None or turn.lease.expires_at <= write.now:
            problem = "This lease has expired, ended or gone to another, so nothing was written."
            raise Refused("lease_lost", problem, "Claim a todo again.")
        self.use(write, turn, turn.lease)

    def use(self, write: PendingWrite, turn: Turn, lease: Lease) -> None:
        raise NotImplementedError


class RenewLease(LeasedCommand, frozen=True):
    ttl_s: float | None = None

    def use(self, write: PendingWrite, turn: Turn, lease: Lease) -> None:
        renewed = _lease(write, self.token, lease.holder, self.ttl_s or lease.ttl_s, lease.machine)
        write.emit(LeaseGranted(turn.number, renewed))


class PhaseCommand(LeasedCommand, frozen=True):
    """A write that belongs at one place in the order of phases, and so is made once."""

    role: ClassVar[Role | None] = "runner"
    follows: ClassVar[Phase | None] = None
    in_a_race: ClassVar[bool] = False  # after its host has ended, an attempt in a race can only be scored

    def use(self, write: PendingWrite, turn: Turn, lease: Lease) -> None:
        if turn.phase != self.follows or (turn.phase and turn.is_racing != self.in_a_race):
            raise Refused("wrong_phase", f"Turn {turn.number} is at {turn.phase or 'its start'}.", _SEE_STATUS)
        self.advance(write, turn)

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        raise NotImplementedError


class ReleaseLease(PhaseCommand, frozen=True):
    """Gives the todo back unfinished: to whoever claims it next, or to one of Goalkeeper's hosts."""

    role = None
    note: str = ""
    host: str | None = None

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        _leave_note(write, turn, self.note, self.host)
        write.emit(LeaseEnded(turn.number, Failure("interrupted", "its lease was released")))


class HandOver(PhaseCommand, frozen=True):
    """Passes the same attempt to another agent, under a new token."""

    role = None
    new_token: str
    holder: str
    note: str = ""

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        _leave_note(write, turn, self.note, None)
        ttl_s = turn.lease.ttl_s if turn.lease else LEASE_TTL_S
        write.emit(LeaseGranted(turn.number, _lease(write, self.new_token, self.holder, ttl_s)))


class ReportMeter(PhaseCommand, frozen=True):
    meter: Meter

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        write.emit(Metered(turn.number, self.meter))


class AbandonAttempt(PhaseCommand, frozen=True):
    """Its workspace is gone, so there is nothing to judge."""

    cause: Failure

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        write.emit(LeaseEnded(turn.number, self.cause))


class EndAttempt(PhaseCommand, frozen=True):
    meter: Meter
    ending: Ending

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        ending = self.ending
        worked = ending.after != turn.attempt.before or ending.result is not None
        had_its_try = turn.reads_only and ending.failure and ending.failure.kind in retries.SPENT_TRIES
        if ending.failure is None or worked or had_its_try:
            write.emit(HostExecuted(turn.number, self.meter, ending))
        else:
            write.emit(AttemptFailed(turn.number, self.meter, ending))
            respond_to_failure(write, turn, ending.failure)
        if not turn.is_custom and retries.costs_no_turn(ending.failure, worked=worked):
            write.emit(TurnWaived(turn.number))


def respond_to_failure(write: PendingWrite, turn: Turn, failure: Failure) -> None:
    """Back off, move to another host, wait for a reset, or ask the owner."""
    goal, host = write.goal, turn.attempt.host
    if not retries.is_hosts_fault(failure) or goal.finished or any(g.unanswered for g in gates_of(write, "host")):
        return
    if not retries.may_retry(goal.spec.host, failure, goal.hosts.failures):
        where = f"On the worker {turn.lease.holder}: " if turn.lease and turn.lease.machine else ""
        raise_gate(write, "host", where + _host_question(host, failure, goal.hosts.failures))
    elif until := retries.retry_at(goal.spec.host, failure, goal.hosts.failures, write.now):
        hosts = hosts_for(goal, turn.todo)
        has_others = goal.spec.host.fallback or any(each.name != host for each in hosts)
        if has_others and retries.is_worth_leaving(failure, goal.hosts.failures):
            until = max(until, write.now + retries.OUTAGE_REST) if failure.kind == "overloaded" else until
            write.emit(HostLimited(host, until, is_down=failure.kind == "overloaded"))
            if not turn.reads_only:
                until = min(free_at(goal, each, write.now) for each in hosts)
        if until > write.now:
            write.emit(WaitBegun(HostWait(until, failure)))


def _host_question(host: str, failure: Failure, failures_in_a_row: int) -> str:
    detail = f": {failure.detail.rstrip('.')}" if failure.detail else ""
    if failure.kind == "auth":
        return f"The {host} host is not signed in, or its key was refused{detail}. Sign in, then run again."
    times = f" {failures_in_a_row} times running" if failures_in_a_row > 1 else ""
    return f"The {host} host failed{times} ({failure.kind}){detail}. Put that right, then run again."


def _leave_note(write: PendingWrite, turn: Turn, note: str, host: str | None) -> None:
    todo = write.goal.root_of(turn.todo)
    if note or host:
        write.emit(TodoEdited(todo.id, todo.priority, todo.after, todo.needs, host or todo.host, note or todo.note))


def _lease(write: PendingWrite, token: str, holder: str, ttl_s: float, machine: str = "") -> Lease:
    return Lease(holder, token_digest(token), write.now + timedelta(seconds=ttl_s), ttl_s, machine)
