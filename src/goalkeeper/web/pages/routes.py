"""The pages' addresses. A form posts to its own page, so that a refusal can show it again with what was typed."""

import time
from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from goalkeeper.errors import BadInput, GoalkeeperError, Refused
from goalkeeper.web.call import Call
from goalkeeper.web.pages import assets, charts, contents, forms, graph
from goalkeeper.web.pages.rendering import error_page, goal_url, page
from goalkeeper.web.replies import status_for
from goalkeeper.web.routing import Routes

GOAL = "/p/{project}/{goal}"
GATE = GOAL + "/gates/{gate}"
FRESH_S = 15  # with nothing written, only the clocks on a page grow old

routes = Routes()


@routes.get("/", "viewer")
def home(call: Call) -> Response:
    projects = call.projects()
    return page(call, "home.html", board=call.service.dashboard.board(call.store, projects))


@routes.get("/p/{project}", "viewer")
def project(call: Call) -> Response:
    return page(call, "home.html", board=call.service.dashboard.board(call.store, [call.session().known_project()]))


@routes.get(GOAL, "viewer")
def goal(call: Call) -> Response:
    return _unless_unchanged(call, _goal_page)


@routes.post(GOAL, "owner")
def steer(call: Call) -> Response:
    return _submit(call, forms.steer, _goal_page)


@routes.get(GATE, "viewer")
def gate(call: Call) -> Response:
    return _unless_unchanged(call, _gate_page)


@routes.post(GATE, "owner")
def answer(call: Call) -> Response:
    return _submit(call, forms.answer, _gate_page)


@routes.get(GOAL + "/turns/{turn}", "viewer")
def turn(call: Call) -> Response:
    number = call.request.path_params["turn"]
    if not (number.isdecimal() and len(number) < 10):
        raise HTTPException(404)

    def render(call: Call) -> Response:
        return page(call, "turn.html", **contents.turn_page(call.session(), call.ref, int(number))._asdict())

    call.goal()
    has_live_log = int(number) in call.store.goal(call.ref).turns
    return render(call) if has_live_log else _unless_unchanged(call, render)


@routes.get("/static/{name}", "anyone")
def static(call: Call) -> Response:
    return assets.response(call.request.path_params["name"])


def _goal_page(call: Call, error: GoalkeeperError | None = None) -> Response:
    shown = call.service.dashboard.goal(call.session(), call.ref)
    drawn = {"charts": charts.of(shown), "graph": graph.of(shown.plan)}
    can_roll_back = call.store.goal(call.ref).shared or call.session().has_checkout  # a worker does it for a team
    return page(call, "goal.html", error, can_roll_back=can_roll_back, **shown._asdict(), **drawn)


def _gate_page(call: Call, error: GoalkeeperError | None = None) -> Response:
    shown = contents.gate_page(call.session(), call.ref, call.request.path_params["gate"])
    return page(call, "gate.html", error, **shown._asdict())


def _unless_unchanged(call: Call, render: Callable[[Call], Response]) -> Response:
    """Answers 304 while the goal is unchanged, so that a page that is left open costs one row for each look."""
    call.goal()
    tag = f'"{call.store.rows.head(call.ref).hash[:16]}-{int(time.time() // FRESH_S)}"'
    response = Response(status_code=304) if call.request.headers.get("if-none-match") == tag else render(call)
    response.headers["ETag"] = tag
    return response


def _submit(call: Call, act: Callable[[Call], None], again: Callable[[Call, GoalkeeperError], Response]) -> Response:
    try:
        act(call)
    except (BadInput, Refused) as error:
        try:
            return again(call, error)
        except BadInput:  # the gate is gone, and with it its page
            return error_page(status_for(error), error, call.form.get("note", ""))
    return RedirectResponse(f"{goal_url(call.ref)}?done={call.form['do']}", 303)
