"""Waiting for one goal: for a time, for a change in its log, or for its owner's answer. It costs no model call."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.should_run import Decision, should_run
from goalkeeper.kernel.todos.agenda import Asker
from goalkeeper.runner.artifact_copies import with_copies
from goalkeeper.runner.notifying import notify_owner
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef
from goalkeeper.views.todos import gate_view

BUSY_S = 2  # between tries at a workspace that is in use
RETRY_S = 30  # between tries at a notification


def until_there_is_work(session: Session, ref: GoalRef, can: tuple[str, ...], *, for_the_owner: bool) -> bool:
    """Sleeps until there is work, or returns False if there will be none.

    What only the owner can bring about is waited for only with `for_the_owner`.
    """
    journal, asked = session.journal(ref), set[str]()
    while not session.observer.stop.is_set() and not journal.goal.finished:
        delivered = notify_owner(journal, session.home)
        if ask_at_a_gate(session, ref, asked):
            continue
        decision = should_run(journal.goal, session.clock.now(), Asker("runner", can))
        if decision.decision in ("run", "monitor"):
            return True
        if not (decision.unattended or for_the_owner):
            return False
        _sleep(session, ref, decision, longest_s=None if delivered else RETRY_S)
    return False


@contextmanager
def resting_if_in_vain(session: Session, ref: GoalRef) -> Iterator[None]:
    """Wraps a try at the work. If the workspace was busy or nothing came of it, it rests before the next."""
    before, reason = session.store.goal(ref), "There is nothing to do just now."
    try:
        yield
    except Refused as refusal:
        if refusal.code != "workspace_busy":
            raise
        reason = refusal.message
    if session.store.goal(ref) is before:
        _sleep(session, ref, Decision("wait", "waiting", reason), longest_s=BUSY_S)


def ask_at_a_gate(session: Session, ref: GoalRef, asked: set[str]) -> bool:
    """Put the first gate that is not yet in `asked` to the owner. True if they were there and answered."""
    gate = next((g for g in session.store.goal(ref).open_gates if g.id not in asked and g.kind != "host"), None)
    if gate is None or not session.observer.asks_at_gates:
        return False
    asked.add(gate.id)
    shown = with_copies(session, ref, gate_view(gate, session.store.get_text))
    if (answer := session.observer.answers(shown)) is None:
        return False
    try:
        session.journal(ref).write_as_owner(answer)
    except (BadInput, Refused) as refusal:  # it may have been answered elsewhere meanwhile
        session.observer.notice(str(refusal))
    return True


def _sleep(session: Session, ref: GoalRef, decision: Decision, longest_s: float | None) -> None:
    """Sleeps in naps against the clock, since one long sleep would not count a machine's suspension."""
    clock, goal = session.clock, session.store.goal(ref)
    ends = [decision.next_check_at, longest_s and clock.now() + timedelta(seconds=longest_s)]
    until = min((end for end in ends if isinstance(end, datetime) and end > clock.now()), default=None)
    if until is None and decision.next_check_at:
        return
    doing = decision.reason + (f" Next look: {until.astimezone():%a %H:%M:%S}" if until else "")
    while not session.observer.stop.is_set() and session.store.goal(ref) is goal:
        left_s = (until - clock.now()).total_seconds() if until else clock.nap_s
        if left_s <= 0:
            return
        session.observer.working(goal, doing)
        clock.sleep(min(left_s, clock.nap_s))
