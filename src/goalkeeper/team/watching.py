"""Waiting for a team's workers: asking one to do something, and following what they record."""

import time
from collections.abc import Iterator
from datetime import datetime

from goalkeeper.errors import Interrupted, NothingToDo, Refused
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.should_run import Decision, should_run
from goalkeeper.kernel.team.commands import AskWorker
from goalkeeper.kernel.team.events import WorkerAnswered, WorkerAsked
from goalkeeper.kernel.team.request import WorkerRequest
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef, Key

QUIET_S = 15  # of no sign of a worker, before the owner is told


NO_WORKER = (
    "No worker has taken this up yet. Those that run may be busy, or lack its host or a capability. "
    "One is started in a clone, with a worker's token: goalkeeper daemon"
)


def ask(session: Session, ref: GoalRef, request: WorkerRequest, key: Key | None = None) -> WorkerAnswered:
    """Asks a worker to do something, and waits. The request stands if the wait is given up."""
    store, seq = session.store, session.rows.head(ref).seq
    session.journal(ref).write_as_owner(AskWorker(request), key)
    if key and (reply := session.rows.reply(ref.project, key)):
        seq = reply.after_seq
    asked, began = False, time.monotonic()
    for events in watch(session, ref, seq):
        for event in events:
            if asked and isinstance(event, WorkerAnswered) and event.request == request:
                if event.refusal:
                    raise Refused(*event.refusal)
                return event
            asked |= isinstance(event, WorkerAsked) and event.request == request
        if time.monotonic() - began > session.longest_wait_s and request in store.goal(ref).worker_requests:
            raise NothingToDo("not_yet", "A worker has been asked, and has not finished yet.", "Look again later.")
    raise Interrupted


def watch(session: Session, ref: GoalRef, after: int) -> Iterator[list[Event]]:
    """What others have recorded, a few times a second, until the owner stops it. The observer is told all of it."""
    store, observer, clock = session.store, session.observer, session.clock
    told, last_sign = False, clock.now()
    while not observer.stop.is_set():
        entries = list(store.rows.entries(ref, after=after)) if store.rows.head(ref).seq > after else []
        events, goal = list(map(store.decoded, entries)), store.goal(ref)
        after = entries[-1].seq if entries else after
        for entry, event in zip(entries, events, strict=True):
            if entry.actor != str(session.caller):  # it is told of its own as they are written
                observer.recorded(event, goal)
        yield events
        decision = should_run(goal, clock.now())
        if events or not _awaits_a_worker(goal, decision, clock.now()):
            last_sign = clock.now()
        elif not told and (clock.now() - last_sign).total_seconds() > QUIET_S:
            last_sign, told = clock.now(), not store.is_tended(ref)
            if told:
                observer.notice(NO_WORKER)
        observer.working(goal, decision.reason)
        clock.sleep(clock.nap_s)


def _awaits_a_worker(goal: Goal, decision: Decision, now: datetime) -> bool:
    """Whether there is something for a worker to do, while none is seen to be at work."""
    leases = [turn.lease for turn in goal.held_turns() if turn.lease]
    if any(lease.machine and lease.expires_at > now for lease in leases):
        return False
    return bool(goal.turns_to_take_up("", now)) or decision.decision in ("run", "monitor")


def wait_for_tending(session: Session, ref: GoalRef, patience_s: float) -> None:
    """Waits until the workers have done all that needs no model."""
    began = session.clock.now()
    for _ in watch(session, ref, session.rows.head(ref).seq):
        now = session.clock.now()
        if should_run(session.store.goal(ref), now).decision != "monitor" or (now - began).total_seconds() > patience_s:
            return
