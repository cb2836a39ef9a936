"""From a template to a response. Every value is escaped, and stripped of what could reorder or hide text."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from goalkeeper.errors import GoalkeeperError
from goalkeeper.kernel.words import listed
from goalkeeper.store.records import GoalRef
from goalkeeper.store.rows import now_of
from goalkeeper.views import acceptance, words
from goalkeeper.views.checks import told
from goalkeeper.views.status import refusal_of
from goalkeeper.web.call import Call
from goalkeeper.web.pages import assets, diffs, running, wording
from goalkeeper.web.pages.forms import CONFIRMATIONS
from goalkeeper.web.replies import status_for


class Slice(NamedTuple):
    """One page of a long list."""

    items: Sequence[Any]
    name: str  # of its parameter in the address, and of its section
    first: int
    total: int
    earlier: str | None
    later: str | None


def page(call: Call, template: str, error: GoalkeeperError | None = None, **values: object) -> Response:
    """With an error, it is the page of a form that was refused."""
    request = call.request
    shared = {
        "visitor": call.caller,
        "csrf": call.csrf,
        "may_steer": call.caller.may("owner"),
        "may_run": running.may_run(call),
        "names": wording.project_names(call.projects()),
        "project": request.path_params.get("project"),
        "ref": call.ref if "goal" in request.path_params else None,
        "now": now_of(call.store.rows),
        "confirmation": CONFIRMATIONS.get(request.query_params.get("done", "")),
        "error": error,
        "typed": call.form,
        "query": request.query_params,
        "paged": partial(_paged, request),
    }
    return _response(template, status_for(error) if error else 200, shared | values)


def error_page(status: int, error: GoalkeeperError, typed: str = "", wanted: str = "/") -> Response:
    return _response("error.html", status, {"code": status, "problem": error, "note": typed, "wanted": wanted})


def goal_url(ref: GoalRef, *rest: object) -> str:
    return "/p/" + "/".join(quote(str(part), safe="") for part in (*ref, *rest))


def _response(template: str, status: int, values: dict[str, Any]) -> Response:
    html = _templates().get_template(template).render(values)
    return HTMLResponse(html.encode(errors="replace"), status)  # a file's name may hold bytes that are not UTF-8


def _paged(request: Request, items: Sequence[Any], name: str, size: int) -> Slice:
    asked, last = request.query_params.get(name, ""), max(-(-len(items) // size), 1)
    number = min(max(int(asked), 1), last) if asked.isdecimal() and len(asked) < 10 else 1

    def link(to: int) -> str | None:
        query = request.url.remove_query_params(["done", "open"]).include_query_params(**{name: to}).query
        return f"?{query}#{name}" if 1 <= to <= last else None

    start = (number - 1) * size
    return Slice(items[start : start + size], name, start + 1, len(items), link(number - 1), link(number + 1))


def _inert(value: object) -> object:
    return words.inert(value) if type(value) is str else value


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_inert,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"asset": assets.url, "url": goal_url, "words": wording}
    templates.filters |= {
        "counted": words.counted,
        "duration": words.duration,
        "line": words.line,
        "visible": words.visible,
        "listed": listed,
        "told": told,
        "refusal": refusal_of,
        "ago": wording.ago,
        "dollars": wording.dollars,
        "percent": wording.percent,
        "short": wording.short,
        "tail": wording.tail,
        "as_diff": diffs.parsed,
        "line_kind": diffs.kind_of,
        "side_by_side": diffs.side_by_side,
        "what_happened": acceptance.about,
        "why": acceptance.why,
    }
    return templates
