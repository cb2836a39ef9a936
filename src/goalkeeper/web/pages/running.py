"""Who may have the server run a goal, and when a form sets one going."""

from collections.abc import Iterator
from contextlib import contextmanager

from goalkeeper.errors import Refused
from goalkeeper.kernel.should_run import GoalState, should_run
from goalkeeper.kernel.turns.state import CUSTOM
from goalkeeper.runner.settings import Settings
from goalkeeper.store.records import GoalRef
from goalkeeper.store.rows import now_of
from goalkeeper.web.call import Call


def may_run(call: Call) -> bool:
    """An agent runs under the server's account, which reaches every project, so a token for only some may not."""
    return call.caller.may("owner") and call.caller.projects is None


def require_may_run(call: Call) -> None:
    if not may_run(call):
        raise Refused("no_authority", "Only an owner of every project can have this server run an agent.", "Ask one.")


def can_run_here(call: Call) -> bool:
    """A goal that workers, an attached session or a custom runner carry must not be given a second agent."""
    goal = call.store.goal(call.ref)
    has_its_own = goal.shared or goal.hosts.attached or goal.hosts.last == CUSTOM
    return may_run(call) and not has_its_own and call.session().has_checkout


def run(call: Call, ref: GoalRef, settings: Settings | None = None) -> None:
    """Starts the goal's runner, unless a terminal or the daemon is that already."""
    require_may_run(call)
    session, runners = call.session(ref.project), call.service.runners
    session.require_checkout()
    if not call.store.goal(ref).shared and (ref in runners or not session.runner_of(ref)):
        runners.run(ref, session.folder, call.caller.actor, settings or Settings())


@contextmanager
def going_on(call: Call) -> Iterator[None]:
    """Runs the goal afterwards, if the owner has taken away what stopped it."""
    call.goal()
    before = _state(call)
    yield
    if (after := _state(call)) != before and after in ("active", "waiting") and can_run_here(call):
        run(call, call.ref)


def _state(call: Call) -> GoalState:
    return should_run(call.store.goal(call.ref), now_of(call.store.rows)).state
