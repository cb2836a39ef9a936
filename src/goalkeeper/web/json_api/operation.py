"""From a typed function to a route.

The function takes the call, then by name any parameters of the path, and as `given` the query of a GET or the body of
a POST. With `key` it takes an Idempotency-Key. What it returns is the reply, and its docstring is its description.
"""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, get_type_hints

import msgspec
from starlette.responses import Response

from goalkeeper.errors import BadInput
from goalkeeper.team.access import AccessRole
from goalkeeper.views.words import line
from goalkeeper.web.call import Call
from goalkeeper.web.limits import BODY_BYTES
from goalkeeper.web.replies import as_json
from goalkeeper.web.routing import Guarded, Handler

PROJECT = "/api/projects/{project}"
GOAL = PROJECT + "/goals/{goal}"
KEY_CHARACTERS = 200


class Operation:
    def __init__(self, method: str, path: str, least: AccessRole, function: Callable[..., Any], *, slow: bool) -> None:
        types = get_type_hints(function, include_extras=True)
        del types["call"]
        self.function = function
        self.reply = types.pop("return")
        self.given = types.pop("given", None)
        self.takes_key = types.pop("key", None) is not None
        self.in_path = types
        self.route = Guarded(method, path, least, self.answer, BODY_BYTES, slow=slow)

    def answer(self, call: Call) -> Response | Awaitable[Response]:
        reply = self.function(call, **self._arguments(call))
        return _once_ready(reply) if inspect.isawaitable(reply) else as_json(reply)

    def _arguments(self, call: Call) -> dict[str, object]:
        path = call.request.path_params
        try:
            arguments = {name: msgspec.convert(path[name], kind, strict=False) for name, kind in self.in_path.items()}
            if self.given and self.route.method == "GET":
                arguments["given"] = msgspec.convert(self._query(call), self.given, strict=False)
            elif self.given:
                arguments["given"] = msgspec.json.decode(call.body or b"{}", type=self.given)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            hint = f"See `{self.function.__name__}` in /api/openapi.json."
            raise BadInput("bad_request", f"The request cannot be read: {line(str(error), 300)}.", hint) from None
        return arguments | ({"key": _key_of(call)} if self.takes_key else {})

    def _query(self, call: Call) -> dict[str, object]:
        """A field that is a list by default may be repeated."""
        query = call.request.query_params
        lists = {field.name for field in msgspec.structs.fields(self.given) if field.default == ()}
        return {name: query.getlist(name) if name in lists else query[name] for name in query}


class Operations(list[Operation]):
    def get(self, path: str, least: AccessRole) -> Callable[[Handler], Handler]:
        return self._adding("GET", path, least, slow=False)

    def post(self, path: str, least: AccessRole, *, slow: bool = False) -> Callable[[Handler], Handler]:
        """`slow` is for one that may wait for the workspace, or run checks."""
        return self._adding("POST", path, least, slow=slow)

    def _adding(self, method: str, path: str, least: AccessRole, *, slow: bool) -> Callable[[Handler], Handler]:
        def add(function: Handler) -> Handler:
            self.append(Operation(method, path, least, function, slow=slow))
            return function

        return add


def _key_of(call: Call) -> str | None:
    """Each caller has keys of its own, so that none can use up or replay another's."""
    key = call.request.headers.get("idempotency-key")
    if key and len(key) > KEY_CHARACTERS:
        raise BadInput("too_large", f"An Idempotency-Key may have {KEY_CHARACTERS} characters.", "Use a UUID.")
    return f"{call.caller.actor}:{key}" if key else None


async def _once_ready(reply: Awaitable[object]) -> Response:
    return as_json(await reply)
