"""The application: every route, behind the perimeter, and what a client is told when a request fails."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp

from goalkeeper.errors import BadInput, GoalkeeperError, StoreError
from goalkeeper.web import json_api, monitoring, replies, signing_in, wire
from goalkeeper.web.pages import artifacts
from goalkeeper.web.pages.rendering import error_page
from goalkeeper.web.pages.routes import routes as pages
from goalkeeper.web.perimeter import Perimeter
from goalkeeper.web.routing import Guarded
from goalkeeper.web.service import Service

ROUTES: list[Guarded] = [
    *json_api.routes,
    *monitoring.routes,
    *signing_in.routes,
    *pages,
    *artifacts.routes,
    *wire.routes,
]


def application(service: Service) -> ASGIApp:
    expected = dict.fromkeys((GoalkeeperError, HTTPException, ClientDisconnect, OSError), _failed)
    app = Starlette(routes=ROUTES, exception_handlers={**expected, Exception: _failed}, lifespan=_running)
    app.router.redirect_slashes = False
    app.state.service = service
    return monitoring.Measured(Perimeter(app, service.options.urls))


@asynccontextmanager
async def _running(app: Starlette) -> AsyncIterator[None]:
    service: Service = app.state.service
    watch = threading.Thread(target=service.changes.watch, args=[asyncio.get_running_loop()], daemon=True)
    watch.start()
    try:
        yield
    finally:
        service.observer.stop.set()
        await asyncio.to_thread(watch.join)
        service.close_idle()


async def _failed(request: Request, raised: Exception) -> Response:
    error = _as_error(request, raised)
    status = replies.status_for(error)
    wants_page = "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/api/")
    wanted = signing_in.page_wanted(request)
    response = error_page(status, error, wanted=wanted) if wants_page else replies.failure(error)
    response.headers.update(replies.HEADERS.get(status, {}))
    if status == 405:
        matching = (route for route in ROUTES if route.path_regex.match(request.scope["path"]))
        response.headers["Allow"] = ", ".join(sorted({method for route in matching for method in route.methods or ()}))
    return response


def _as_error(request: Request, raised: Exception) -> GoalkeeperError:
    described = "/api/openapi.json describes the API."
    match raised:
        case GoalkeeperError():
            return raised
        case HTTPException(status_code=405):
            return BadInput("bad_method", f"This address does not take {request.method}.", described)
        case HTTPException():
            return BadInput("no_route", "There is nothing at this address.", described)
        case ClientDisconnect():
            return BadInput("bad_request", "The request was cut short.", "Send it again.")
        case OSError():
            hint = "Free some space or mend the permissions on the server, then try again."
            return StoreError("disk_failed", f"A file could not be read or written: {raised}.", hint)
    return GoalkeeperError("bug", "This is a bug in Goalkeeper.", "The server's standard error has the details.")
