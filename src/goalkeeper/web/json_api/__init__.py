"""The JSON API: a route for each declared operation that names one, and their description at /api/openapi.json."""

from functools import cache

from starlette.responses import Response

# Importing these declares their operations.
from goalkeeper.api import goal, leases, lessons, tokens  # noqa: F401
from goalkeeper.api.operation import DECLARED
from goalkeeper.web.call import Call
from goalkeeper.web.json_api import across_goals  # noqa: F401
from goalkeeper.web.json_api.endpoint import Endpoint
from goalkeeper.web.json_api.openapi import description_of
from goalkeeper.web.replies import as_json
from goalkeeper.web.routing import Routes

OPERATIONS = [Endpoint(operation) for operation in DECLARED.values() if operation.method]
routes = Routes(endpoint.route for endpoint in OPERATIONS)


@routes.get("/api/openapi.json", "anyone")
def describe(call: Call) -> Response:
    return as_json(_description())


@cache
def _description() -> dict[str, object]:
    return description_of(OPERATIONS)
