"""The routes that `store/remote` calls."""

import os
from pathlib import Path
from typing import TypeVar

from starlette.responses import Response

from goalkeeper.errors import BadInput, Refused
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.store import codec
from goalkeeper.store.audit import audit
from goalkeeper.store.records import GoalRef, Head, Key
from goalkeeper.store.rows import now_of
from goalkeeper.store.store import CALLS_A_WORKER
from goalkeeper.team import protocol
from goalkeeper.team.secrecy import as_shown_to, may_read
from goalkeeper.team.server import actor_of, command_in, require_worker
from goalkeeper.web.call import Call
from goalkeeper.web.replies import as_json
from goalkeeper.web.routing import Routes

T = TypeVar("T")

routes = Routes()


@routes.post("/wire/welcome", "viewer")
def welcome(call: Call) -> Response:
    projects = {project: os.fsdecode(root) for project, root in call.projects().items()}
    return as_json(protocol.Welcome(call.caller.actor, now_of(call.store.rows), projects))


@routes.post("/wire/changes", "viewer")
async def changes(call: Call) -> Response:
    wait = _request(call, protocol.Wait)
    return as_json(await call.service.changes.wait(wait.seen, wait.timeout_s))


@routes.post("/wire/open-goals", "viewer")
def open_goals(call: Call) -> Response:
    rows = call.store.rows
    refs = dict.fromkeys([*rows.open_goals(), *rows.goals_with_slot(CALLS_A_WORKER)])
    return as_json([ref for ref in refs if call.caller.sees(ref.project)])


@routes.post("/wire/standings", "viewer")
def standings(call: Call) -> Response:
    return as_json([each for each in call.store.rows.standings() if call.caller.sees(each.ref.project)])


@routes.post("/wire/audit", "owner")
def check_store(call: Call) -> Response:
    if call.caller.projects is not None:
        raise Refused("no_authority", "This reads every project, and the token is for only some.", "Use another.")
    return as_json(audit(call.store))


@routes.post("/wire/upload", "worker")
def upload(call: Call) -> Response:
    request, store = _request(call, protocol.Upload), call.store
    with store.rows.transaction(write=True):
        for content in request.blobs:
            store.put(content)
    if request.join:
        if not all(map(store.rows.blob, request.join)):
            raise BadInput("unknown_id", "A part of this blob is missing.", "Send it again.")
        store.put(b"".join(map(store.get, request.join)))
    return as_json(None)


@routes.post("/wire/{project}/connect", "owner")
def connect(call: Call) -> Response:
    project, root = _project(call), Path(_request(call, protocol.Connect).root)
    if project not in call.projects():
        call.store.rows.save_project(project, root)
    return as_json(None)


@routes.post("/wire/{project}/goals", "viewer")
def goals(call: Call) -> Response:
    return as_json(call.store.rows.goals(_project(call)))


@routes.post("/wire/{project}/look", "viewer")
def look(call: Call) -> Response:
    request = _request(call, protocol.Look)
    return as_json(_state(call, _ref(call, request), request.known))


@routes.post("/wire/{project}/read", "viewer")
def read(call: Call) -> Response:
    request = _request(call, protocol.Read)
    entries = call.store.rows.entries(_ref(call, request), after=request.after, turn=request.turn, types=request.types)
    page = zip(range(protocol.PAGE_ENTRIES), entries, strict=False)
    return as_json([entry._replace(body=as_shown_to(call.caller, entry.body)) for _, entry in page])


@routes.post("/wire/{project}/write", "agent")
def write(call: Call) -> Response:
    request = _request(call, protocol.Write)
    ref, actor, command = (
        _ref(call, request),
        actor_of(call.caller, request),
        command_in(request, call.caller, call.store),
    )
    if request.known == Head():
        call.session()  # the project must exist
    journal = Journal(call.store, ref, actor, Clock(), Observer())
    try:
        receipt = journal.commit(actor, command, Key(*request.key), request.hold)
    except (LookupError, ArithmeticError, TypeError, ValueError) as error:  # the rules trust a runner's own ids
        hint = "Nothing was written."
        raise BadInput("bad_request", f"{request.command} does not fit this goal: {error!r}.", hint) from error
    events = [(event.type, as_shown_to(call.caller, codec.encode(event))) for event in receipt.events]
    return as_json(protocol.Written(receipt.goal, events, _state(call, ref, request.known)))


@routes.post("/wire/{project}/recall", "viewer")
def recall(call: Call) -> Response:
    reply = call.store.rows.reply(_project(call), Key(_request(call, protocol.Recall).key, ""))
    return as_json([reply] if reply else [])


@routes.post("/wire/{project}/remember", "owner")
def remember(call: Call) -> Response:
    request = _request(call, protocol.Remember)
    ref, key = _ref(call, request), Key(*request.key)
    with call.store.rows.transaction(lock=ref):
        if not call.store.recall(ref.project, key):
            call.store.remember(ref, key)
    return as_json(None)


@routes.post("/wire/{project}/download", "viewer")
def download(call: Call) -> Response:
    request = _request(call, protocol.Download)
    if not may_read(call.store, call.caller, [GoalRef(_project(call), goal) for goal in request.goals], request.blob):
        raise Refused("no_authority", f"The blob {request.blob[:12]} is not for this token.", "Ask the owner.")
    return as_json(call.store.rows.blob(request.blob) or b"")


@routes.post("/wire/{project}/hold", "worker")
def hold(call: Call) -> Response:
    request = _request(call, protocol.MoveHold)
    call.store.move_hold(_ref_for_a_worker(call, request), request.move, request.hold, call.caller.name)
    return as_json(None)


@routes.post("/wire/{project}/tended", "viewer")
def tended(call: Call) -> Response:
    return as_json(call.store.is_tended(_ref(call, _request(call, protocol.OfGoal))))


@routes.post("/wire/{project}/log", "viewer")
def log(call: Call) -> Response:
    request = _request(call, protocol.LiveLog)
    return as_json(call.store.live_log(_ref(call, request), request.turn))


@routes.post("/wire/{project}/show-log", "worker")
def show_log(call: Call) -> Response:
    request = _request(call, protocol.ShowLog)
    call.store.show_log(_ref_for_a_worker(call, request), request.turn, request.text)
    return as_json(None)


def _request(call: Call, kind: type[T]) -> T:
    try:
        return codec.decode(call.body, kind)
    except (ValueError, RecursionError) as error:
        hint = "Use the same version of Goalkeeper as the server."
        raise BadInput("bad_request", f"The request cannot be read: {error}.", hint) from None


def _project(call: Call) -> str:
    project: str = call.request.path_params["project"]
    if not (project.isascii() and project.isalnum() and len(project) <= 64):
        raise BadInput("unknown_id", "That is not the id of a project.", "`goalkeeper connect` prints it.")
    return project


def _ref(call: Call, request: protocol.OfGoal) -> GoalRef:
    return GoalRef(_project(call), request.goal)


def _ref_for_a_worker(call: Call, request: protocol.OfGoal) -> GoalRef:
    require_worker(call.caller)
    call.store.goal(ref := _ref(call, request))
    return ref


def _state(call: Call, ref: GoalRef, known: Head) -> protocol.State:
    rows = call.store.rows
    if (head := rows.head(ref)) == known or head.seq == 0:
        return protocol.State(now_of(rows), head)
    [(_, head, goal, todos)] = rows.states([ref])
    return protocol.State(now_of(rows), head, (as_shown_to(call.caller, goal), todos))
