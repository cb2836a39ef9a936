"""`should-run`. Schedulers call it all day, so it loads nothing but the state and the rule."""

from datetime import datetime

from goalkeeper.errors import Tolerating
from goalkeeper.kernel.should_run import GoalState, share_used, should_run
from goalkeeper.kernel.todos.agenda import Asker
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef
from goalkeeper.views.base import View

REASON_BYTES = 300
_URGENCY = ("monitor", "run", "ask", "wait", "skip")


class Advice(View, frozen=True):
    decision: str  # run, ask, wait, monitor or skip
    reason: str
    todo: str | None
    next_check_at: datetime | None
    goal: str
    state: GoalState


def advise(session: Session, goal_id: str | None, can: tuple[str, ...] = ()) -> Advice:
    """If several goals are unfinished and none is named, the advice is for the one whose turn it is by fair share."""
    with Tolerating("which_goal"):
        return advice_on(session, session.ref_of(goal_id), can)
    project, now = session.known_project() or "", session.clock.now()
    refs = [GoalRef(project, goal) for goal in session.goals_in_question()]
    refs.sort(key=lambda ref: share_used(session.reader.goal(ref), now))
    advices = [advice_on(session, ref, can) for ref in refs]
    best = min(advices, key=lambda advice: _URGENCY.index(advice.decision))
    soonest = min((advice.next_check_at for advice in advices if advice.next_check_at), default=None)
    return Advice(
        best.decision, best.reason, best.todo, None if best.decision == "run" else soonest, best.goal, best.state
    )


def advice_on(
    session: Session, ref: GoalRef, can: tuple[str, ...], *, custom_only: bool = False, host: str | None = None
) -> Advice:
    """A scheduler may go on to claim a todo, or to start `goalkeeper run --once`, so work for either counts."""
    goal, now = session.reader.goal(ref), session.clock.now()
    found = should_run(goal, now, Asker("custom", can, host))
    if found.decision != "run" and not custom_only:
        driven = should_run(goal, now, Asker("runner", can))
        is_ours = goal.spec.host.name or not (
            driven.todo and goal.todos[driven.todo].duty
        )  # or a custom loop would spin
        found = driven if (driven.decision == "run" and is_ours) or (goal.branch and not goal.shared) else found
    reason = "".join(filter(str.isprintable, " ".join(found.reason[:REASON_BYTES].split())))
    short = reason.encode()[:REASON_BYTES].decode(errors="ignore")
    return Advice(found.decision, short, found.todo, found.next_check_at, ref.goal, found.state)
