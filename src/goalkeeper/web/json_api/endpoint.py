"""Serving one declared operation. Its request is in the path, and in the query of a GET or the body of a POST."""

import inspect
import re
from collections.abc import Awaitable
from typing import Annotated, Any, get_args, get_origin

import msgspec
from starlette.responses import Response

from goalkeeper.api.operation import OnGoal, Operation, Parameter
from goalkeeper.api.tokens import TokenAdmin
from goalkeeper.errors import BadInput
from goalkeeper.runner.session import Session
from goalkeeper.views.status import Status
from goalkeeper.views.words import line
from goalkeeper.web.call import Call
from goalkeeper.web.limits import BODY_BYTES
from goalkeeper.web.replies import as_json
from goalkeeper.web.routing import Guarded

PROJECT = "/projects/{project}"
GOAL = PROJECT + "/goals/{goal}"
KEY_CHARACTERS = 200


class Endpoint:
    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self._is_of_goal = issubclass(operation.subject, OnGoal)
        below = GOAL if self._is_of_goal else PROJECT if operation.subject is Session else ""
        placeholders = re.findall(r"\{(?!project\}|goal\})(\w+)\}", operation.path)
        self.in_path = dict(zip(placeholders, operation.request, strict=False))
        self.request = _struct_of(operation, operation.request[len(placeholders) :])
        self.reply = Status if operation.reply is None else operation.reply
        if operation.reply_key:
            self.reply = msgspec.defstruct(f"{_title(operation)}Reply", [(operation.reply_key, operation.reply)])
        path = f"/api{below}{operation.path}"
        self.route = Guarded(operation.method, path, operation.role, self.answer, BODY_BYTES, slow=operation.slow)

    def answer(self, call: Call) -> Response | Awaitable[Response]:
        operation, given = self.operation, self._given(call)
        reply = operation.perform(self._subject(call), given, _key_of(call) if operation.takes_key else None)
        if inspect.isawaitable(reply):
            return _once_ready(reply)
        if operation.reply is None:
            return as_json(call.goal().status())
        return as_json({operation.reply_key: reply} if operation.reply_key else reply)

    def _subject(self, call: Call) -> object:
        if self._is_of_goal:
            return call.goal_as(self.operation.subject)
        if self.operation.subject is TokenAdmin:
            return call.token_admin()
        return call.session() if self.operation.subject is Session else call

    def _given(self, call: Call) -> dict[str, object]:
        given = {}
        try:
            for name, parameter in self.in_path.items():
                text = call.request.path_params[name]
                given[parameter.name] = msgspec.convert(text, without_none(parameter.annotation), strict=False)
            if self.request is None:
                return given
            if self.route.method == "GET":
                rest = msgspec.convert(self._query(call), self.request, strict=False)
            else:
                rest = msgspec.json.decode(call.body or b"{}", type=self.request)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            hint = f"See `{self.operation.name}` in /api/openapi.json."
            raise BadInput("bad_request", f"The request cannot be read: {line(str(error), 300)}.", hint) from None
        return given | msgspec.structs.asdict(rest)

    def _query(self, call: Call) -> dict[str, object]:
        """A parameter that is a list by default may be repeated."""
        query = call.request.query_params
        lists = {parameter.name for parameter in self.operation.request if parameter.default == ()}
        return {name: query.getlist(name) if name in lists else query[name] for name in query}


def without_none(annotation: Any) -> Any:
    """The type of a parameter in a path, which cannot be left out as it can elsewhere."""
    inner = get_args(annotation.__origin__) if get_origin(annotation) is Annotated else ()
    return inner[0] if type(None) in inner else annotation


def _struct_of(operation: Operation, parameters: list[Parameter]) -> Any:
    """A misspelt key is refused, since leaving it out would do something else than was meant."""
    fields = [
        (each.name, Annotated[each.annotation, msgspec.Meta(description=each.arg.help or None)], each.default)
        for each in parameters
    ]
    name = f"{_title(operation)}Request"
    return msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=True) if fields else None


def _title(operation: Operation) -> str:
    return operation.name.title().replace("_", "")


def _key_of(call: Call) -> str | None:
    """Each caller has keys of its own, so that none can use up or replay another's."""
    key = call.request.headers.get("idempotency-key")
    if key and len(key) > KEY_CHARACTERS:
        raise BadInput("too_large", f"An Idempotency-Key may have {KEY_CHARACTERS} characters.", "Use a UUID.")
    return f"{call.caller.actor}:{key}" if key else None


async def _once_ready(reply: Awaitable[object]) -> Response:
    return as_json(await reply)
