"""`goalkeeper attach HOST`: the interactive host inside the wall, with its hooks answered from outside."""

import json
import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from goalkeeper.api import agent_tools
from goalkeeper.attached import binding as bindings
from goalkeeper.attached import hook, hook_options, messages
from goalkeeper.attached.protocol import EVENTS, HookCall, HookReply
from goalkeeper.errors import BadInput, Refused
from goalkeeper.hosts import registry, tools
from goalkeeper.hosts.admission import Admission
from goalkeeper.hosts.guard import guarded
from goalkeeper.hosts.program import find_program
from goalkeeper.runner.attached.attachment import Binding, Slot, bindings_of
from goalkeeper.runner.attached.usage import assignment_of
from goalkeeper.runner.observer import Observer
from goalkeeper.runner.session import Session
from goalkeeper.runner.workspaces import confine
from goalkeeper.sandbox import relay
from goalkeeper.sandbox.capture import Capture
from goalkeeper.sandbox.level import self_test
from goalkeeper.sandbox.process import Command
from goalkeeper.sandbox.proxy import Traffic
from goalkeeper.sandbox.terminal import run_in_terminal
from goalkeeper.store.records import GoalRef

FIRST_PROMPT = "Work on the goal that Goalkeeper gives you."
TOOLS_OF_GRACE = 3
_PROGRAMS = {"cursor": ("cursor-agent", "agent")}


def run(session: Session, ref: GoalRef, name: str, arguments: Sequence[str]) -> int:
    """Run the host until it ends, and return its exit code."""
    session.require_owner()
    goal, host = session.store.goal(ref), registry.load(name)
    place = session.place.in_worktree(goal.work.worktree)
    bindings.require_attachable(goal, name)
    host.require(session.env, place.workspace, None)
    _require_wall_and_terminal(name)
    # A marker of its own, since whoever takes the workspace ends every process that has the workspace's.
    confinement = confine(place, session.home, session.env, goal.spec, marker=os.urandom(8).hex())
    log = Capture()
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="gk-", ignore_cleanup_errors=True)))
        tmp, exchange, scratch = (_made(folder / part) for part in ("tmp", "exchange", "scratch"))
        outside = _Outside(session, Binding(name, "", *ref, str(place.workspace), str(exchange), "enforced"))
        cleanup.callback(outside.let_go)
        variables = cleanup.enter_context(relay.relay(outside.answer))
        (exchange / relay.FILE).write_text(json.dumps(variables))
        assignment = assignment_of(outside.binding, confinement.env, session.clock.now())
        admission = Admission(host, replace(assignment, relay=variables, withheld=confinement.access.withheld))
        argv = [next(each for each in _PROGRAMS.get(name, (name,)) if find_program(each, session.env))]
        if name in hook_options.HOSTS:
            served = replace(assignment, relay=variables if tools.sdk_is_installed() else {})
            argv += [*hook_options.options(name, served, list(arguments)), *(arguments or [FIRST_PROMPT])]
        else:
            session.observer.notice(
                f"Its hooks come from `goalkeeper workflow-skills --install`.{messages.unmetered(name)}"
            )
            argv += arguments
        env = {
            **admission.environment(),
            **variables,
            hook.ATTACHED: hook.marker(name, given=name in hook_options.HOSTS),
        }
        env["IS_SANDBOX"] = "1"  # root may skip Claude Code's approvals only inside a sandbox, which the wall is
        wall = admission.through(confinement.for_turn(tmp, exchange))
        wall = cleanup.enter_context(guarded(wall, host, assignment, scratch, log))
        command = Command(tuple(argv), place.workspace, env, confinement.marker)
        code = run_in_terminal(command, wall, outside.overruns, traffic := Traffic())
    if traffic.refused:
        session.observer.notice(f"The wall refused {', '.join(traffic.refused)}. `[host] network` opens an address.")
    if log.text():
        session.observer.notice(log.text().strip())
    if outside.overruns():
        session.observer.notice(f"{name} was ended, because its agent went on after it was told to stop.")
    if not outside.binding.session:
        session.observer.notice(f"No hook of {name} was heard, so what changed counts as your own edits.")
    return code


class _Outside:
    """Answers what comes from behind the wall. The agent can send it too, so it is good for this goal only."""

    def __init__(self, session: Session, binding: Binding) -> None:
        self._session = session
        self.binding = binding
        self._tools_after_the_end = 0

    def overruns(self) -> bool:
        """Say whether the agent goes on after its turn was ended.

        Some hosts' hooks cannot stop it, so this process does.
        """
        return self._tools_after_the_end >= TOOLS_OF_GRACE

    def answer(self, request: dict[str, Any]) -> object:
        session, payload = self._session, request.get("payload")
        if "tool" in request:
            with closing(session.at(Path(self.binding.workspace), Observer())) as own:
                return agent_tools.handle(own, request)
        if request.get("hook") not in EVENTS or not isinstance(payload, dict):
            raise BadInput("bad_request", "This is neither a hook's call nor a tool's.", "Nothing was written.")
        call = HookCall(self.binding.host, request["hook"], payload)
        try:
            return tuple(self._respond(call))
        except Exception as error:
            return tuple(hook.apology(call, error))

    def let_go(self) -> None:
        for binding in bindings_of(self._session.home, *self.binding.ref):
            if binding.exchange == self.binding.exchange:
                bindings.let_go(binding, self._session.env, self._session.home)

    def _respond(self, call: HookCall) -> HookReply:
        env, home = self._session.env, self._session.home
        if call.typed not in (None, "", "stop", self.binding.goal):
            return messages.to_both(
                f"This session's wall was built for goal {self.binding.goal!r}, and holds no other."
            )
        is_new = call.event in ("start", "prompt") and call.session != self.binding.session and not call.from_sub_agent
        is_ours = any(each.exchange == self.binding.exchange for each in bindings_of(home, *self.binding.ref))
        if is_new or (call.typed not in (None, "stop") and not is_ours):  # `/clear` begins another session
            self.binding = replace(self.binding, session=call.session)
            bindings.attach(self.binding, env, home)
        if call.session != self.binding.session:
            return HookReply()
        reply, binding = hook.respond(call, env, home), Slot(home, call.host, call.session).read()
        has_ended = binding and binding.turn and binding.turn.halt
        self._tools_after_the_end = self._tools_after_the_end + bool(reply.deny) if has_ended else 0
        return reply


def _require_wall_and_terminal(host: str) -> None:
    if fault := self_test():
        hint = (
            f"{fault} To attach by hooks alone, run `goalkeeper workflow-skills --install` and start {host} yourself."
        )
        raise Refused("no_wall", "The wall does not hold here.", hint)
    if not (os.isatty(0) and os.isatty(1)):
        raise BadInput("no_terminal", "`attach` needs a terminal.", f"Without one, use `goalkeeper run --host {host}`.")


def _made(folder: Path) -> Path:
    folder.mkdir()
    return folder
