"""The server's half of the protocol: the store itself, as far as a token's role and projects allow."""

import os
from collections.abc import Callable
from importlib import import_module
from itertools import islice
from pathlib import Path
from pkgutil import walk_packages
from typing import Any, NamedTuple

from goalkeeper import kernel
from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.turns.attempts import StartAttempt
from goalkeeper.kernel.turns.state import CUSTOM
from goalkeeper.kernel.workspace.commands import BeginRollback, Repin
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.store import codec
from goalkeeper.store.audit import audit
from goalkeeper.store.records import Entry, GoalRef, Head, Key, Reply, Standing, StoreAudit
from goalkeeper.store.references import references
from goalkeeper.store.rows import now_of
from goalkeeper.store.store import CALLS_A_WORKER, Store
from goalkeeper.team import protocol
from goalkeeper.team.access import Caller, unknown_project
from goalkeeper.team.protocol import Answer, Asked, Route
from goalkeeper.team.secrecy import as_shown_to, may_read

COMMANDS: dict[str, type[Command]] = {
    name: member
    for module in walk_packages(kernel.__path__, f"{kernel.__name__}.")
    for name, member in vars(import_module(module.name)).items()
    if isinstance(member, type) and issubclass(member, Command) and not name.endswith("Command")  # those are bases
}


class Client(NamedTuple):
    """Who is asking, and about which project. The door has checked the token's role and its projects."""

    store: Store
    caller: Caller
    project: str  # empty on a route that names none

    def ref(self, request: protocol.OfGoal) -> GoalRef:
        return GoalRef(self.project, request.goal)

    def workers_ref(self, request: protocol.OfGoal) -> GoalRef:
        """An owner's role is above a worker's, but only a worker may do this."""
        _require_worker(self.caller)
        self.store.goal(ref := self.ref(request))
        return ref


HANDLERS: dict[Route[Any, Any], Callable[[Client, Any], object]] = {}


def _answers(route: Route[Asked, Answer]) -> Callable[[Callable[[Client, Asked], Answer]], object]:
    return lambda handler: HANDLERS.setdefault(route, handler)


@_answers(protocol.WELCOME)
def _welcome(client: Client, _: None) -> protocol.Welcome:
    rows, caller = client.store.rows, client.caller
    projects = {project: os.fsdecode(root) for project, root in rows.projects().items() if caller.sees(project)}
    return protocol.Welcome(caller.actor, now_of(rows), projects)


@_answers(protocol.OPEN_GOALS)
def _open_goals(client: Client, _: None) -> list[GoalRef]:
    rows = client.store.rows
    refs = dict.fromkeys([*rows.open_goals(), *rows.goals_with_slot(CALLS_A_WORKER)])
    return [ref for ref in refs if client.caller.sees(ref.project)]


@_answers(protocol.STANDINGS)
def _standings(client: Client, _: None) -> list[Standing]:
    return [each for each in client.store.rows.standings() if client.caller.sees(each.ref.project)]


@_answers(protocol.AUDIT)
def _audit(client: Client, _: None) -> StoreAudit:
    if client.caller.projects is not None:
        raise Refused("no_authority", "This reads every project, and the token is for only some.", "Use another.")
    return audit(client.store)


@_answers(protocol.UPLOAD)
def _upload(client: Client, request: protocol.Upload) -> None:
    store = client.store
    with store.rows.transaction(write=True):
        for content in request.blobs:
            store.put(content)
    if request.join:
        if not all(map(store.rows.blob, request.join)):
            raise BadInput("unknown_id", "A part of this blob is missing.", "Send it again.")
        store.put(b"".join(map(store.get, request.join)))


@_answers(protocol.CONNECT)
def _connect(client: Client, request: protocol.Connect) -> None:
    if client.project not in client.store.rows.projects():
        client.store.rows.save_project(client.project, Path(request.root))


@_answers(protocol.GOALS)
def _goals(client: Client, _: None) -> dict[str, str]:
    return client.store.rows.goals(client.project)


@_answers(protocol.LOOK)
def _look(client: Client, request: protocol.Look) -> protocol.State:
    return _state_after(client, request)


@_answers(protocol.READ)
def _read(client: Client, request: protocol.Read) -> list[Entry]:
    rows, ref = client.store.rows, client.ref(request)
    page = islice(rows.entries(ref, after=request.after, turn=request.turn, types=request.types), protocol.PAGE_ENTRIES)
    return [entry._replace(body=as_shown_to(client.caller, entry.body)) for entry in page]


@_answers(protocol.WRITE)
def _write(client: Client, request: protocol.Write) -> protocol.Written:
    """The token decides who the actor is, and the kernel then holds the actor's role against the command's."""
    store, caller = client.store, client.caller
    actor = Actor("agent", caller.name) if request.as_agent else caller.actor
    command = _command_in(request, caller, store)
    if request.known == Head() and client.project not in store.rows.projects():
        raise unknown_project(client.project)
    journal = Journal(store, client.ref(request), actor, Clock(), Observer())
    try:
        receipt = journal.commit(actor, command, Key(*request.key), request.hold)
    except (LookupError, ArithmeticError, TypeError, ValueError) as error:  # the rules trust a runner's own ids
        message = f"{request.command} does not fit this goal: {error!r}."
        raise BadInput("bad_request", message, "Nothing was written.") from error
    events = [(event.type, as_shown_to(caller, codec.encode(event))) for event in receipt.events]
    return protocol.Written(receipt.goal, events, _state_after(client, request))


@_answers(protocol.RECALL)
def _recall(client: Client, request: protocol.Recall) -> list[Reply]:
    reply = client.store.rows.reply(client.project, Key(request.key, ""))
    return [reply] if reply else []


@_answers(protocol.REMEMBER)
def _remember(client: Client, request: protocol.Remember) -> None:
    store, ref, key = client.store, client.ref(request), Key(*request.key)
    with store.rows.transaction(lock=ref):
        if not store.recall(ref.project, key):
            store.remember(ref, key)


@_answers(protocol.DOWNLOAD)
def _download(client: Client, request: protocol.Download) -> bytes:
    refs = [GoalRef(client.project, goal) for goal in request.goals]
    if not may_read(client.store, client.caller, refs, request.blob):
        raise Refused("no_authority", f"The blob {request.blob[:12]} is not for this token.", "Ask the owner.")
    return client.store.rows.blob(request.blob) or b""


@_answers(protocol.HOLD)
def _hold(client: Client, request: protocol.MoveHold) -> None:
    client.store.move_hold(client.workers_ref(request), request.move, request.hold, client.caller.name)


@_answers(protocol.TENDED)
def _tended(client: Client, request: protocol.OfGoal) -> bool:
    return client.store.is_tended(client.ref(request))


@_answers(protocol.LOG)
def _log(client: Client, request: protocol.LiveLog) -> bytes:
    return client.store.live_log(client.ref(request), request.turn)


@_answers(protocol.SHOW_LOG)
def _show_log(client: Client, request: protocol.ShowLog) -> None:
    client.store.show_log(client.workers_ref(request), request.turn, request.text)


def _state_after(client: Client, request: protocol.Look) -> protocol.State:
    """The goal's head, and its state too unless the client has that already."""
    rows, ref = client.store.rows, client.ref(request)
    if (head := rows.head(ref)) == request.known or head.seq == 0:
        return protocol.State(now_of(rows), head)
    [(_, head, goal, todos)] = rows.states([ref])
    return protocol.State(now_of(rows), head, (as_shown_to(client.caller, goal), todos))


def _command_in(write: protocol.Write, caller: Caller, store: Store) -> Command:
    sent = {store.put(content) for content in write.blobs}
    if write.body_is_blob and not caller.may("worker"):
        raise BadInput("body_too_large", "This request is too large.", "Send less.")
    try:
        command = codec.decode(store.get(write.body) if write.body_is_blob else write.body, COMMANDS[write.command])
    except (KeyError, ValueError, RecursionError) as error:
        hint = "Use the same version of Goalkeeper as the server."
        raise BadInput("bad_request", f"The command {write.command[:80]!r} cannot be read: {error}.", hint) from None
    if _is_a_workers(command):
        _require_worker(caller)
    named = {reference.digest for reference in references(command)}
    if not (caller.may("worker") or named <= sent):  # or naming a blob would be a way to read it
        raise Refused("no_authority", "An agent's command must bring the blobs that it names.", "Nothing was written.")
    return command


def _require_worker(caller: Caller) -> None:
    if caller.role != "worker":
        raise Refused("no_authority", "Only a worker may do this.", "Start one with `goalkeeper daemon`.")


def _is_a_workers(command: Command) -> bool:
    """On one machine the owner or anyone may send these. On a team they would record a verdict, or pose as a turn."""
    if isinstance(command, StartAttempt):
        return (command.host, command.wall, command.machine) != (CUSTOM, "off", "")
    return isinstance(command, Repin | BeginRollback)
