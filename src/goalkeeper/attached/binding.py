"""Attaching a session to a goal and letting it go. Only what the user types does either."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from goalkeeper.api.sessions import open_session
from goalkeeper.attached import messages
from goalkeeper.attached.conversation import Conversation
from goalkeeper.attached.protocol import HookCall, HookReply
from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.goal import Goal
from goalkeeper.runner.attached.attachment import Binding, Slot, bindings_of
from goalkeeper.runner.attached.usage import METERED_HOSTS
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.store.home import Home
from goalkeeper.store.records import GoalRef
from goalkeeper.workspace import lock

PATIENCE_S = 3600  # for another hook of the goal, which may be running the checks


def respond(call: HookCall, env: Mapping[str, str], home: Home) -> HookReply:
    slot = Slot(home, call.host, call.session)
    binding = slot.read()
    if call.typed == "stop":
        if binding:
            let_go(binding, env, home)
        return messages.to_both(messages.let_go(binding) if binding else "This session is not attached to a goal.")
    if call.typed is not None and not (binding and call.typed in ("", binding.goal)):
        try:
            binding = _attach_as_typed(call, env, home, binding)
        except (BadInput, Refused) as refusal:
            return messages.to_both(
                messages.NO_GOAL if refusal.code == "no_goal" else messages.refusal(refusal, call.host)
            )
    if binding is None:
        return HookReply()
    with _talking_to(binding, env, home) as conversation:
        reply = conversation.answer(call) if conversation else HookReply()
        if conversation and conversation.is_over:
            _forget(binding, home)
        return reply


def attach(binding: Binding, env: Mapping[str, str], home: Home) -> None:
    """Attach a session, after letting go of any other.

    A goal has one, so a new one never waits for one that is gone.
    """
    for earlier in bindings_of(home, *binding.ref):
        let_go(earlier, env, home)
    home.make()  # with a server's store, nothing has yet
    Slot(home, binding.host, binding.session).write(binding)


def let_go(binding: Binding, env: Mapping[str, str], home: Home) -> None:
    try:
        with _talking_to(binding, env, home) as conversation:
            if conversation:
                conversation.end()
    finally:  # a broken store must not keep a session attached
        _forget(binding, home)


def require_attachable(goal: Goal, host: str) -> None:
    if goal.finished:
        raise Refused("not_runnable", f"Goal {goal.id!r} is {goal.lifecycle}.", messages.START_ONE)
    if goal.branch and not goal.shared:
        raise Refused("not_runnable", f"Goal {goal.id!r} works in worktrees.", "Drive it with `goalkeeper run`.")
    if host not in METERED_HOSTS and (goal.spec.budget.tokens or goal.spec.budget.usd):
        raise BadInput(
            "unmeterable",
            f"An attached {host} session cannot be metered, so the goal's token or dollar limit could not stop it.",
            f"Limit its turns or time instead, or use `goalkeeper run --host {host}`.",
        )


def _attach_as_typed(call: HookCall, env: Mapping[str, str], home: Home, earlier: Binding | None) -> Binding:
    with closing(open_session(Path(call.folder), env, Clock(), Observer())) as session:
        ref = session.ref_of(call.typed or None)
        goal, workspace = session.store.goal(ref), session.place.workspace
        require_attachable(goal, call.host)
        if goal.spec.wall == "required":
            hint = f"Start the session with `goalkeeper attach {call.host}`."
            raise Refused("no_wall", 'This goal has wall = "required", and hooks alone are no wall.', hint)
        if (own := session.place.in_worktree(goal.work.worktree).workspace) != workspace:
            raise Refused("other_workspace", f"Goal {goal.id!r} is checked in {own}.", "Start the session there.")
    if earlier:
        let_go(earlier, env, home)
    exchange = tempfile.mkdtemp(prefix="gk-turn-")  # the hosts' own sandboxes let the agent write there
    binding = Binding(call.host, call.session, *ref, str(workspace), exchange)
    attach(binding, env, home)
    return binding


@contextmanager
def _talking_to(binding: Binding, env: Mapping[str, str], home: Home) -> Iterator[Conversation | None]:
    """Lock the session's binding and read it again, since a host may run several hooks at once."""
    slot = Slot(home, binding.host, binding.session)
    with lock.exclusive(_lock_of(home, binding.ref), f"an attached {binding.host} session", PATIENCE_S):
        if (current := slot.read()) is None:
            yield None
            return
        with closing(open_session(Path(current.workspace), env, Clock(), Observer())) as session:
            yield Conversation(session, current)


def _lock_of(home: Home, ref: GoalRef) -> Path:
    return home.lock(home.path / "attached" / ref.project / ref.goal)


def _forget(binding: Binding, home: Home) -> None:
    Slot(home, binding.host, binding.session).remove()
    if binding.wall == "off":  # inside the wall the folder is a mount, and goes with the host
        shutil.rmtree(binding.exchange, ignore_errors=True)
