"""From a call to its reply: routes, pages, ETags, and the schemas that both must fit."""

import json
import re
from hashlib import sha256
from urllib.parse import unquote, urlencode

from support.github import rest, schemas, shapes
from support.github.rest import Answer, Paged

API = "/api/v3"


def _pattern(path):
    return re.compile(API + re.sub(r"\{(\w+)\}", lambda name: "(.+)" if name[1] == "branch" else "([^/]+)", path))


_ROUTES = [(name, name.split()[0], _pattern(name.split()[1])) for name in [*rest.OPERATIONS, "GET /user"]]


def route(call):
    """Names the call after the function that serves it."""
    for operation, method, pattern in _ROUTES:
        if method == call.method and (match := pattern.fullmatch(call.path)):
            call.operation, call.arguments = operation, [unquote(part) for part in match.groups()]
            call.name = rest.OPERATIONS[operation].__name__ if operation in rest.OPERATIONS else "user"
            described = schemas.operation(operation)
            assert set(call.query) <= set(described["parameters"]), call.query
            if described["request"]:
                call.body = json.loads(call.data)
                schemas.validate(call.body, described["request"])
            return
    raise AssertionError(f"the stand-in does not serve {call.method} {call.path}")


def success(hub, repos, call):
    headers, status = {}, 202 if call.name == "fork" else 201 if call.method == "POST" else 200
    if call.name == "user":
        if hub.login.endswith("[bot]"):
            raise Answer(403, "Resource not accessible by integration")
        body = shapes.user(hub.login)
    else:
        owner, name, *arguments = call.arguments
        if not (repo := repos.get(f"{owner}/{name}".lower())):
            raise Answer(404, "Not Found")
        if repo.full_name.lower() != f"{owner}/{name}".lower():
            moved = f"{hub.url}{call.path.replace(f'{owner}/{name}', repo.full_name, 1)}?{urlencode(call.query)}"
            raise Answer(301 if call.method == "GET" else 307, "Moved Permanently", {"Location": moved.rstrip("?")})
        body = rest.OPERATIONS[call.operation](repo, call, *arguments)
    if isinstance(body, Paged):
        body, headers = _page(hub, call, body)
    schema = schemas.operation(call.operation)["responses"][str(status)]
    body = schemas.completed(body, schema)
    schemas.validate(body, schema)
    data = json.dumps(body).encode()
    headers["ETag"] = f'W/"{sha256(data).hexdigest()}"'
    if call.method == "GET" and call.headers.get("If-None-Match") == headers["ETag"]:
        return 304, {"ETag": headers["ETag"]}, b""
    return status, headers, data


def refusal(call, answer):
    if answer.body is None:
        return answer.status, answer.headers, b""
    described = schemas.operation(call.operation)["responses"] if hasattr(call, "operation") else {}
    schemas.validate(answer.body, described.get(str(answer.status)) or schemas.ERROR)
    return answer.status, answer.headers, json.dumps(answer.body).encode()


def _page(hub, call, paged):
    size, number = min(int(call.query.get("per_page", 30)), 100, hub.page_size), int(call.query.get("page", 1))
    items = paged.items[: paged.most]
    pages = [items[start : start + size] for start in range(0, len(items), size)]
    if hub.empty_page is not None:
        pages.insert(hub.empty_page - 1, [])
    shown = [paged.shape(item) for page in pages[number - 1 : number] for item in page]
    link = f'<{hub.url}{call.path}?{urlencode(call.query | {"page": number + 1})}>; rel="next"'
    body = {"total_count": len(paged.items), paged.under: shown} if paged.under else shown
    return body, {"Link": link} if number < len(pages) else {}
