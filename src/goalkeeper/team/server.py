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
from goalkeeper.kernel.workspace.commands import Repin
from goalkeeper.kernel.workspace.rollbacks import BeginRollback
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.store import codec
from goalkeeper.store.audit import audit
from goalkeeper.store.records import GoalRef, Head, Key, LogEntry, Reply, Standing, StoreAudit
from goalkeeper.store.references import references
from goalkeeper.store.rows import now_of
from goalkeeper.store.store import CALLS_A_WORKER, Store
from goalkeeper.team import protocol
from goalkeeper.team.access import Caller, unknown_project
from goalkeeper.team.protocol import Answer, Asked, WireRoute
from goalkeeper.team.secrecy import as_shown_to, may_read

COMMANDS: dict[str, type[Command]] = {
    name: member
    for module in walk_packages(kernel.__path__, f"{kernel.__name__}.")
    for name, member in vars(import_module(module.name)).items()
    if isinstance(member, type) and issubclass(member, Command) and not name.endswith("Command")  # those are bases
}


class Requester(NamedTuple):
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


Handler = Callable[[Requester, Asked], Answer]
HANDLERS: dict[WireRoute[Any, Any], Handler[Any, Any]] = {}


def _answers(route: WireRoute[Asked, Answer]) -> Callable[[Handler[Asked, Answer]], Handler[Asked, Answer]]:
    return lambda handler: HANDLERS.setdefault(route, handler)


@_answers(protocol.WELCOME)
def _welcome(asker: Requester, _: None) -> protocol.Welcome:
    rows, caller = asker.store.rows, asker.caller
    projects = {project: os.fsdecode(root) for project, root in rows.projects().items() if caller.sees(project)}
    return protocol.Welcome(caller.actor, now_of(rows), projects)


@_answers(protocol.OPEN_GOALS)
def _open_goals(asker: Requester, _: None) -> list[GoalRef]:
    rows = asker.store.rows
    refs = dict.fromkeys([*rows.open_goals(), *rows.goals_with_slot(CALLS_A_WORKER)])
    return [ref for ref in refs if asker.caller.sees(ref.project)]


@_answers(protocol.STANDINGS)
def _standings(asker: Requester, _: None) -> list[Standing]:
    return [each for each in asker.store.rows.standings() if asker.caller.sees(each.ref.project)]


@_answers(protocol.AUDIT)
def _audit(asker: Requester, _: None) -> StoreAudit:
    if asker.caller.projects is not None:
        raise Refused("no_authority", "This reads every project, and the token is for only some.", "Use another.")
    return audit(asker.store)


@_answers(protocol.UPLOAD)
def _upload(asker: Requester, request: protocol.Upload) -> None:
    store = asker.store
    with store.rows.transaction(write=True):
        for content in request.blobs:
            store.put(content)
    if request.join:
        if not all(map(store.rows.blob, request.join)):
            raise BadInput("unknown_id", "A part of this blob is missing.", "Send it again.")
        store.put(b"".join(map(store.get, request.join)))


@_answers(protocol.CONNECT)
def _connect(asker: Requester, request: protocol.Connect) -> None:
    if asker.project not in asker.store.rows.projects():
        asker.store.rows.save_project(asker.project, Path(request.root))


@_answers(protocol.GOALS)
def _goals(asker: Requester, _: None) -> dict[str, str]:
    return asker.store.rows.goals(asker.project)


@_answers(protocol.LOOK)
def _look(asker: Requester, request: protocol.LookRequest) -> protocol.GoalCopy:
    """The goal's head, and its state too unless the client has that already."""
    rows, ref = asker.store.rows, asker.ref(request)
    if (head := rows.head(ref)) == request.known or head.seq == 0:
        return protocol.GoalCopy(now_of(rows), head)
    [(_, head, goal, todos)] = rows.states([ref])
    return protocol.GoalCopy(now_of(rows), head, (as_shown_to(asker.caller, goal), todos))


@_answers(protocol.READ)
def _read(asker: Requester, request: protocol.ReadRequest) -> list[LogEntry]:
    rows, ref = asker.store.rows, asker.ref(request)
    page = islice(rows.entries(ref, after=request.after, turn=request.turn, types=request.types), protocol.PAGE_ENTRIES)
    return [entry._replace(body=as_shown_to(asker.caller, entry.body)) for entry in page]


@_answers(protocol.WRITE)
def _write(asker: Requester, request: protocol.WriteRequest) -> protocol.Written:
    """The token decides who the actor is, and the kernel then holds the actor's role against the command's."""
    store, caller = asker.store, asker.caller
    actor = Actor("agent", caller.name) if request.as_agent else caller.actor
    command = _command_in(request, caller, store)
    if request.known == Head() and asker.project not in store.rows.projects():
        raise unknown_project(asker.project)
    journal = Journal(store, asker.ref(request), actor, Clock(), Observer())
    try:
        receipt = journal.commit(actor, command, Key(*request.key), request.hold)
    except (LookupError, ArithmeticError, TypeError, ValueError) as error:  # the rules trust a runner's own ids
        message = f"{request.command} does not fit this goal: {error!r}."
        raise BadInput("bad_request", message, "Nothing was written.") from error
    events = [(event.type, as_shown_to(caller, codec.encode(event))) for event in receipt.events]
    return protocol.Written(receipt.goal, events, _look(asker, request))


@_answers(protocol.RECALL)
def _recall(asker: Requester, request: protocol.Recall) -> list[Reply]:
    reply = asker.store.rows.reply(asker.project, Key(request.key, ""))
    return [reply] if reply else []


@_answers(protocol.REMEMBER)
def _remember(asker: Requester, request: protocol.Remember) -> None:
    store, ref, key = asker.store, asker.ref(request), Key(*request.key)
    with store.rows.transaction(lock=ref):
        if not store.recall(ref.project, key):
            store.remember(ref, key)


@_answers(protocol.DOWNLOAD)
def _download(asker: Requester, request: protocol.Download) -> bytes:
    refs = [GoalRef(asker.project, goal) for goal in request.goals]
    if not may_read(asker.store, asker.caller, refs, request.blob):
        raise Refused("no_authority", f"The blob {request.blob[:12]} is not for this token.", "Ask the owner.")
    return asker.store.rows.blob(request.blob) or b""


@_answers(protocol.HOLD)
def _hold(asker: Requester, request: protocol.MoveHold) -> None:
    asker.store.move_hold(asker.workers_ref(request), request.move, request.hold, asker.caller.name)


@_answers(protocol.TENDED)
def _tended(asker: Requester, request: protocol.OfGoal) -> bool:
    return asker.store.is_tended(asker.ref(request))


@_answers(protocol.LOG)
def _log(asker: Requester, request: protocol.LiveLog) -> bytes:
    return asker.store.live_log(asker.ref(request), request.turn)


@_answers(protocol.SHOW_LOG)
def _show_log(asker: Requester, request: protocol.ShowLog) -> None:
    asker.store.show_log(asker.workers_ref(request), request.turn, request.text)


def _command_in(write: protocol.WriteRequest, caller: Caller, store: Store) -> Command:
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
