"""The pages' addresses. A form posts to its own page, so that a refusal can show it again with what was typed."""

import time
from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from goalkeeper.errors import BadInput, GoalkeeperError
from goalkeeper.hosts import registry
from goalkeeper.views.versions import RevisionView
from goalkeeper.web.call import Call
from goalkeeper.web.pages import assets, charts, contents, forms, graph, running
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


@routes.get("/new", "owner")
def new(call: Call) -> Response:
    running.require_may_run(call)
    return _new_page(call)


@routes.post("/new", "owner", slow=True)
def start(call: Call) -> Response:
    running.require_may_run(call)
    try:
        ref, done = forms.start(call)
        return RedirectResponse(f"{goal_url(ref)}?done={done}", 303)
    except GoalkeeperError as error:
        return _new_page(call, error)


@routes.get(GOAL, "viewer")
def goal(call: Call) -> Response:
    return _unless_unchanged(call, _goal_page)


@routes.post(GOAL, "owner", slow=True)
def steer(call: Call) -> Response:
    return _submit(call, forms.steer, _goal_page)


@routes.get(GOAL + "/revise", "owner")
def edit(call: Call) -> Response:
    return _revision_page(call)


@routes.post(GOAL + "/revise", "owner", slow=True)
def revise(call: Call) -> Response:
    try:
        revision = forms.revise(call)
    except GoalkeeperError as error:
        return _revision_page(call, error)
    if revision.dry_run:
        return _revision_page(call, None, revision)
    return RedirectResponse(f"{goal_url(call.ref)}?done=revise", 303)


@routes.get(GOAL + "/changes", "viewer")
def changes(call: Call) -> Response:
    def render(call: Call) -> Response:
        return page(call, "changes.html", diff=contents.whole_change(call.session(), call.ref))

    return _unless_unchanged(call, render)


@routes.get(GATE, "viewer")
def gate(call: Call) -> Response:
    return _unless_unchanged(call, _gate_page)


@routes.post(GATE, "owner", slow=True)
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
    goal = call.store.goal(call.ref)
    possible = {
        "has_files": bool(goal.shared or call.session().has_checkout),  # a worker has them for a team
        "has_runner": bool(shown.status.runner) or call.ref in call.service.runners,
        "can_run": running.can_run_here(call),
        "can_land": goal.can_land and call.session().has_checkout,
        "can_ship": goal.spec.capability is None and goal.spec.schedule is None,
    }
    return page(call, "goal.html", error, **shown._asdict(), **drawn, **possible)


def _new_page(call: Call, error: GoalkeeperError | None = None) -> Response:
    projects = [project for project, session in call.sessions().items() if session.has_checkout]
    return page(call, "new.html", error, projects=projects, installed=registry.installed(call.service.env))


def _revision_page(call: Call, error: GoalkeeperError | None = None, revision: RevisionView | None = None) -> Response:
    file, shown = call.goal().as_file().file, forms.digest_of_revision(call)
    return page(call, "revise.html", error, file=file, revision=revision, shown=shown)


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
    except GoalkeeperError as error:
        try:
            return again(call, error)
        except BadInput:  # the gate is gone, and with it its page
            return error_page(status_for(error), error, call.form.get("note", ""))
    return RedirectResponse(f"{goal_url(call.ref)}?done={call.form['do']}", 303)
