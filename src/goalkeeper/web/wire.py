"""Serving the team's protocol under /wire."""

from collections.abc import Callable
from types import NoneType
from typing import Any

from starlette.responses import Response

from goalkeeper.errors import BadInput
from goalkeeper.store import codec
from goalkeeper.team import protocol
from goalkeeper.team.protocol import Asked, WireRoute
from goalkeeper.team.server import HANDLERS, Requester
from goalkeeper.web.call import Call
from goalkeeper.web.limits import BODY_BYTES
from goalkeeper.web.replies import as_json
from goalkeeper.web.routing import Guarded, Routes


def _guarded(route: WireRoute[Any, Any], handler: Callable[[Requester, Any], object]) -> Guarded:
    def answer(call: Call) -> Response:
        request = None if route.request is NoneType else _request(call, route.request)
        return as_json(handler(Requester(call.store, call.caller, _project(call)), request))

    return Guarded("POST", f"/wire/{route.path}", route.role, answer, BODY_BYTES)


routes = Routes(_guarded(route, handler) for route, handler in HANDLERS.items())


@routes.post(f"/wire/{protocol.CHANGES.path}", protocol.CHANGES.role)
async def changes(call: Call) -> Response:
    """This one is answered here, since it waits without holding a thread or the store."""
    wait = _request(call, protocol.CHANGES.request)
    return as_json(await call.service.changes.wait(wait.seen, wait.timeout_s))


def _request(call: Call, kind: type[Asked]) -> Asked:
    try:
        return codec.decode(call.body, kind)
    except (ValueError, RecursionError) as error:
        hint = "Use the same version of Goalkeeper as the server."
        raise BadInput("bad_request", f"The request cannot be read: {error}.", hint) from None


def _project(call: Call) -> str:
    project: str = call.request.path_params.get("project", "")
    if project and not (project.isascii() and project.isalnum() and len(project) <= 64):
        raise BadInput("unknown_id", "That is not the id of a project.", "`goalkeeper connect` prints it.")
    return project
