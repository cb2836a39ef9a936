"""What a goal needs next: a pure function of its state and the time. It is a hint, and grants nothing."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

from msgspec.structs import replace

from goalkeeper.kernel.base import Assurance, Value
from goalkeeper.kernel.budget.books import Book, accounts_of, is_all_reserved, lesser_books, own_book
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.todos.agenda import Agenda, Asker
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns.staffing import next_host, next_kind
from goalkeeper.kernel.words import for_todo
from goalkeeper.kernel.workspace.state import TRUNK, RollbackCause

GoalState = Literal["active", "waiting", "needs_owner", "paused", "out_of_budget", "complete", "cancelled"]

ANYONE = Asker()
_HOW_KNOWN: dict[Assurance | None, str] = {
    "verified": "The owner's checks pass on the final tree.",
    "approved": "The owner signed it off.",
    "judged": "A model judged it done. No check proves all of it.",
    "self-checked": "It passes the drafted tests, which the owner chose not to be asked about.",
    "reported": "The agent says that it is done, and the owner chose to take its word.",
}


class Decision(Value, frozen=True):
    """`monitor` means that Goalkeeper has something of its own to do, with no model."""

    decision: Literal["run", "ask", "wait", "monitor", "skip"]
    state: GoalState
    reason: str
    todo: str | None = None
    next_check_at: datetime | None = None
    unattended: bool = False  # time alone can move the goal on


class Timer(Value, frozen=True, order=True):
    at: datetime
    reason: str
    unattended: bool = True
    endless: bool = False  # it comes again for ever, so it is no reason to keep quiet about what else holds the goal


def should_run(goal: Goal, now: datetime, asker: Asker = ANYONE) -> Decision:
    goal = _without_expired_claims(goal, now)
    if goal.worker_requests:
        state = "active" if goal.lifecycle == "open" else goal.lifecycle
        return Decision("monitor", state, f"A worker has been asked for: {goal.worker_requests[0].kind}.")
    if closed := _closed_for_now(goal, now, asker):
        return closed
    agenda = Agenda(goal)
    timers = sorted(_timers(goal, agenda, now))
    if timers and timers[0].at <= now:
        return Decision("monitor", "active", timers[0].reason)
    suited = (todo for todo in agenda.free_todos() if agenda.suits(todo, asker))
    todo = next((todo for todo in suited if not spent_book(goal, todo, now, asker)), None)
    if todo is None or (goal.exhausted and goal.held_turns()) or is_all_reserved(goal):
        return _nothing_to_hand_out(goal, agenda, timers, now, asker)
    if (brake := brake_on(goal, now, asker)) is None:
        return Decision("run", "active", f"Todo {todo.id!r} is ready.", todo.id)
    if brake.next_check_at and timers:
        return replace(brake, next_check_at=min(brake.next_check_at, timers[0].at))
    return brake


def brake_on(goal: Goal, now: datetime, asker: Asker) -> Decision | None:
    """What keeps even a ready todo from being started."""
    if closed := _closed_for_now(goal, now, asker):
        return closed
    if goal.exhausted:
        return Decision("skip", "out_of_budget", own_book(goal).complaint)
    if goal.books.held_by:
        return Decision(
            "skip", "out_of_budget", f"The budget of goal {goal.books.held_by!r}, above this one, is used up."
        )
    leases = [turn.lease for turn in goal.held_turns() if turn.lease and turn.lease.machine]
    if len(leases) >= max(goal.spec.agents, 1) and asker.kind != "custom":  # on one machine, its runner counts them
        soonest = min(lease.expires_at for lease in leases)
        return Decision("wait", "active", "All its agents are at work.", None, soonest, unattended=True)
    delay = max((timer for timer in _delays(goal) if timer.at > now), default=None)
    return _waiting(delay) if delay else None


def spent_book(goal: Goal, todo: Todo, now: datetime, asker: Asker = ANYONE, holder: str | None = None) -> Book | None:
    """The limit of its own, or of its agent's, that keeps a todo from being started."""
    host = asker.host if asker.kind == "custom" else next_host(goal, todo.id, now).name
    books = lesser_books(goal, todo.id, accounts_of(goal, next_kind(goal, todo.id), host, holder))
    return next((book for book in books if book.reached), None)


def ready_to_land(goal: Goal, now: datetime) -> list[str]:
    """The lanes to merge, in order.

    While a lane is resolving a conflict the others wait, or it would have to resolve the next one too.
    """
    merges = {lane: work.merge for lane, work in goal.lanes.items() if work.merge}
    offers = sorted((merge.offered, lane) for lane, merge in merges.items() if merge.offered)
    resolving = [lane for lane, merge in merges.items() if merge.resolving and offers and _gets_on(goal, lane, now)]
    return [lane for _, lane in offers if not goal.held_turns(lane) and (lane in resolving or not resolving)]


def _gets_on(goal: Goal, lane: str, now: datetime) -> bool:
    if goal.held_turns(lane) or ((merge := goal.lanes[lane].merge) and merge.offered):
        return True
    free = (todo for todo in Agenda(goal).free_todos() if todo.root == lane)
    return not (goal.exhausted or goal.books.held_by) and any(not spent_book(goal, todo, now) for todo in free)


def period_is_over(goal: Goal) -> bool:
    """Whether a recurring goal is between periods. A period with budget left goes on until its work is done."""
    if goal.period is None or not goal.period.running:
        return goal.period is not None
    free = [] if goal.held_turns() else list(Agenda(goal).free_todos())
    unfinished = bool(free) and (bool(goal.exhausted) or all(spent_book(goal, t, goal.period.next_at) for t in free))
    return unfinished and not goal.open_gates and not rollback_due(goal)


def next_look(goal: Goal, now: datetime) -> datetime | None:
    """When the goal's capability is to be asked again. After trouble that is once the owner has answered."""
    if goal.spec.capability is None or goal.finding or any(gate.kind == "host" for gate in goal.open_gates):
        return None
    return goal.course.look_at or now


def rollback_due(goal: Goal, lane: str = TRUNK) -> RollbackCause | None:
    """Why the workspace has to go back to its best checkpoint now, if it has to."""
    regression = goal.lanes[lane].regression
    if regression is None or goal.lifecycle != "open" or not goal.spec.stall.rollback:
        return None
    if regression.mend_turns >= goal.spec.stall.mend_turns:
        return "regression"
    last = next((recap.todo for recap in reversed(goal.reports.recent) if goal.lane_of(recap.todo) == lane), None)
    lesser = lesser_books(goal, last, ["executor"]) if last else ()
    if goal.exhausted or goal.books.held_by or any(book.reached for book in lesser):
        return "budget"
    return "stall" if any(gate.kind == "stall" for gate in goal.open_gates) else None


def _without_expired_claims(goal: Goal, now: datetime) -> Goal:
    """The goal with expired claims freed, as the log will show them with the next write."""
    freed = {turn.number: replace(turn, lease=None, released=turn.expiry) for turn in goal.expired_claims(now)}
    return replace(goal, turns=goal.turns | freed) if freed else goal


def _closed_for_now(goal: Goal, now: datetime, asker: Asker) -> Decision | None:
    if goal.lifecycle != "open":
        return _at_rest(goal)
    if goal.period and period_is_over(goal):
        if goal.period.next_at <= now:
            return Decision("monitor", "active", "The next period is due.")
        spent = "This period's budget is used up. " * goal.period.running
        return _waiting(Timer(goal.period.next_at, f"{spent}The next period has yet to begin."))
    if goal.branch and not goal.shared and asker.kind == "custom":
        return Decision("skip", "active", "This goal works in worktrees, where only Goalkeeper's runner takes turns.")
    return _holder_of_the_workspace(goal, now, asker)


def _at_rest(goal: Goal) -> Decision:
    if goal.lifecycle == "paused":
        return Decision("skip", "paused", "The owner paused the goal.")
    if goal.lifecycle == "cancelled":
        return Decision("skip", "cancelled", "The owner cancelled the goal.")
    return Decision("skip", "complete", _HOW_KNOWN[goal.closing.assurance])


def _holder_of_the_workspace(goal: Goal, now: datetime, asker: Asker) -> Decision | None:
    """Waits for a turn that has the goal's workspace. Only custom runners may share it with each other."""
    for turn in goal.held_turns(TRUNK):
        if turn.lease and turn.lease.expires_at > now and (asker.kind == "runner" or not turn.is_custom):
            reason = f"Turn {turn.number} is under way."
            return Decision("wait", "active", reason, turn.todo, turn.lease.expires_at, unattended=True)
    return None


def _timers(goal: Goal, agenda: Agenda, now: datetime) -> Iterator[Timer]:
    """When Goalkeeper itself next has something to do."""
    for turn in goal.turns.values():
        if turn.lease and not turn.awaits_rivals:
            yield Timer(turn.lease.expires_at, f"Turn {turn.number} is held by {turn.lease.holder}.")
    for monitor in goal.monitors.values():
        if monitor.state == "watching" and monitor.probe_at:
            yield Timer(monitor.probe_at, f"Monitor {monitor.id!r} is watching.", endless=monitor.standing)
    for gate in goal.gates.values():
        if gate.state in ("open", "deferred") and gate.wakes_at:
            what = "waits for the outside approval" if gate.probe else "is deferred"
            yield Timer(gate.wakes_at, f"Gate {gate.id!r} {what}.")
        if gate.state in ("open", "deferred") and gate.expires_at:
            yield Timer(gate.expires_at, f"Gate {gate.id!r} has a deadline.", unattended=False)
    if not goal.is_unjudged(TRUNK):
        if look_at := next_look(goal, now):
            reason = goal.course.status or "It has yet to look outside."
            yield Timer(look_at, reason, unattended=not goal.open_gates, endless=True)
        for todo in agenda.ready_actions():
            yield Timer(todo.act.read_at if todo.act else now, f"The action of {todo.id!r} is to be done or read back.")
    for lane in ready_to_land(goal, now):
        yield Timer(now, f"The work{for_todo(lane)} waits to be merged into the goal's branch.")


def _delays(goal: Goal) -> Iterator[Timer]:
    if goal.hosts.wait:
        if goal.hosts.wait.cause.kind == "usage_limit":
            yield Timer(goal.hosts.wait.until, "The host's usage limit has to reset.")
        else:
            yield Timer(
                goal.hosts.wait.until, f"The host failed ({goal.hosts.wait.cause.kind}) and will be tried again."
            )
    quota = goal.spec.quota
    if quota.turns and len(goal.books.starts) >= quota.turns:
        yield Timer(
            goal.books.starts[-quota.turns] + timedelta(seconds=quota.per_s), "The quota for this window is used."
        )


def _nothing_to_hand_out(goal: Goal, agenda: Agenda, timers: list[Timer], now: datetime, asker: Asker) -> Decision:
    soonest = timers[0].at if timers else None
    moving = next((timer for timer in timers if timer.unattended), None)
    if held := goal.held_turns():
        return Decision("wait", "active", f"Turn {held[0].number} is under way.", None, soonest, unattended=True)
    if goal.open_gates:
        return Decision("ask", "needs_owner", goal.open_gates[0].question, None, soonest, moving is not None)
    free = [] if any(timer.unattended and not timer.endless for timer in timers) else list(agenda.free_todos())
    for todo in free:
        if book := spent_book(goal, todo, now, asker):
            return Decision("skip", "out_of_budget", book.complaint, todo.id)
    if free:
        reason = f"Todo {free[0].id!r} {agenda.obstacle(free[0])}."
        return Decision("wait", "waiting", reason, free[0].id, soonest if moving else None, moving is not None)
    if moving:
        return _waiting(Timer(timers[0].at, moving.reason))
    return Decision("monitor", "active", "The goal has yet to be judged.")


def _waiting(timer: Timer) -> Decision:
    return Decision("wait", "waiting", timer.reason, None, timer.at, unattended=True)


def share_used(goal: Goal, now: datetime) -> float:
    """How much of its fair share of turns a goal has had lately. The goal with the least goes next."""
    return goal.books.load_at(now) / goal.spec.quota.share
