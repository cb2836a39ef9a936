"""Declaring a route. Each names the least role that it needs, and there is no other way to add one."""

import inspect
from collections.abc import AsyncIterable, AsyncIterator, Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from goalkeeper.errors import GoalkeeperError
from goalkeeper.web import limits
from goalkeeper.web.call import Call, Least

Handler = TypeVar("Handler", bound=Callable[..., Any])
T = TypeVar("T")


class Guarded(Route):
    """A plain handler runs in a thread, with the store. One that is `async` reaches the store by `call.run`.

    A `{project}` in the path is held to the token's projects.
    """

    def __init__(
        self, method: str, path: str, least: Least, handler: Callable[[Call], Any], max_body: int, *, slow: bool = False
    ) -> None:
        super().__init__(path, self._answer, methods=[method], name=handler.__name__)
        self.method = method
        self.least = least
        self._handler = handler
        self._slow = slow
        self._max_body = limits.OPEN_BODY_BYTES if least == "anyone" else max_body

    async def _answer(self, request: Request) -> Response:
        call = Call(request, self.least, slow=self._slow)
        if self.least == "anyone" and self.method == "GET" and inspect.iscoroutinefunction(self._handler):
            return cast(Response, await self._handle(call))  # it needs no thread, so it answers even if all are busy
        if self.method != "GET":
            if not _is_small(request):  # a stranger must not make us hold a large body
                await call.run(_nothing)
            call.body = await limits.body_of(request, self._max_body)
        response: Response = await call.run(self._handle)
        if inspect.isawaitable(response):
            response = await response
        if isinstance(response, StreamingResponse):
            response.body_iterator = _while_admitted(call, response.body_iterator)
        return response

    def _handle(self, call: Call) -> Any:
        if self.least != "anyone":
            call.require_csrf()
        return self._handler(call)


class Routes(list[Guarded]):
    def get(self, path: str, least: Least) -> Callable[[Handler], Handler]:
        return self._adding("GET", path, least, 0)

    def post(
        self, path: str, least: Least, *, max_body: int = limits.BODY_BYTES, slow: bool = False
    ) -> Callable[[Handler], Handler]:
        return self._adding("POST", path, least, max_body, slow=slow)

    def _adding(
        self, method: str, path: str, least: Least, max_body: int, *, slow: bool = False
    ) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.append(Guarded(method, path, least, handler, max_body, slow=slow))
            return handler

        return add


def _is_small(request: Request) -> bool:
    length = int(request.headers.get("content-length", 0))
    return length <= limits.OPEN_BODY_BYTES and "transfer-encoding" not in request.headers


def _nothing(call: Call) -> None:
    """`Call.run` looks the caller up before any work, so running this does only that."""


async def _while_admitted(call: Call, chunks: AsyncIterable[T]) -> AsyncIterator[T]:
    with suppress(GoalkeeperError):  # the status has been sent, so the client learns why when it connects again
        async for chunk in chunks:
            await call.run(_nothing)
            yield chunk
            if call.service.observer.stop.is_set():
                return
