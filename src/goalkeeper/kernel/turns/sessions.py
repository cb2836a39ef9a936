"""Whether a turn resumes its todo's host session or starts afresh, and why."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from goalkeeper.kernel.base import DUTIES
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.todos.state import HostSession
from goalkeeper.kernel.turns.staffing import next_kind

USUAL_WINDOW = 200_000  # where the host names none
CHEAP_TO_REREAD = 30_000  # tokens; a fresh session would spend as much on finding its way

_NO_SESSION = "there is no session to resume"
_ANOTHER_ROLE = "the role is not the executor's"
UNREMARKABLE = (_NO_SESSION, _ANOTHER_ROLE)


class Choice(NamedTuple):
    resumes: str | None
    why: str
    compacted: int = 0


FRESH = Choice(None, _NO_SESSION)


def choose_session(goal: Goal, todo_id: str, host: str, model: str | None, now: datetime, machine: str) -> Choice:
    retried, session, kind = goal.turn_on(todo_id), goal.root_of(todo_id).session, next_kind(goal, todo_id)
    if kind in DUTIES:
        lost = retried and retried.failure and retried.failure.kind in ("overflow", "lost_session")
        is_here = retried and (retried.attempt.host, retried.attempt.machine) == (host, machine)
        own = retried.meter.session if retried and is_here and not lost and kind != "draft" else None
        return Choice(own, "it is a retry of the same turn" if own else _ANOTHER_ROLE)
    if session is None:
        return FRESH
    if session.host != host:
        return Choice(None, f"the host has changed from {session.host}")
    if session.machine != machine:
        return Choice(None, "its session is on another machine")
    if retried:
        return Choice(session.id, "it is a retry of the same turn", session.compactions)
    if kind == "replan":
        return Choice(None, "the work has stalled")
    if reason := next(_reasons_to_leave(goal, session, model, now), None):
        return Choice(None, reason)
    return Choice(session.id, "nothing speaks against it", session.compactions)


def _reasons_to_leave(goal: Goal, session: HostSession, model: str | None, now: datetime) -> Iterator[str]:
    rule, used = goal.spec.session, session.context / (session.window or USUAL_WINDOW)
    if session.goal_version != goal.version:
        yield f"the goal is now at version {goal.version}"
    if session.model != model:
        yield "the model has changed"
    if used >= rule.context:
        yield f"{used:.0%} of its context is used"
    if session.compactions >= rule.compactions:
        yield f"it has been compacted {session.compactions} time(s)"
    if (now - session.used_at).total_seconds() > rule.cache_ttl_s and session.context > CHEAP_TO_REREAD:
        yield f"the prompt cache has expired, and resuming would read {session.context:,} tokens at full price"
