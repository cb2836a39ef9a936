"""The tools on the official SDK, from where the greeting left off."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from goalkeeper.errors import GoalkeeperError
from goalkeeper.mcp.catalog import NAME, Schema
from goalkeeper.mcp.greeting import VERSION, Handover

# Takes {"tool": …, "arguments": …}, and a way to ask whether anyone still waits for the answer.
Answer = Callable[[Mapping[str, object], Callable[[], bool]], str]


def run(
    tools: Sequence[Schema],
    answer: Answer,
    handover: Handover,
    read: Callable[[], bytes],
    write: Callable[[bytes], None],
) -> None:
    """Serves until the host closes the connection."""
    server = _server(tools, answer)

    async def serve() -> None:
        wire = cast("anyio.AsyncFile[str]", _Wire(handover, read, write))
        async with stdio_server(wire, wire) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(serve())


def _server(tools: Sequence[Schema], answer: Answer) -> Server[Any]:
    names = [str(tool["name"]) for tool in tools]

    async def list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool.model_validate(tool) for tool in tools])

    async def call_tool(_: ServerRequestContext[Any], params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in names:
            return _result(f"There is no such tool here. There are: {', '.join(names) or 'none'}.", failed=True)
        request, unwanted = {"tool": params.name, "arguments": params.arguments or {}}, threading.Event()
        try:
            return _result(await anyio.to_thread.run_sync(answer, request, unwanted.is_set, abandon_on_cancel=True))
        except (GoalkeeperError, OSError) as error:
            return _result(str(error), failed=True)
        finally:
            unwanted.set()  # if the call was cancelled, this stops its check

    return Server(NAME, version=VERSION, on_list_tools=list_tools, on_call_tool=call_tool)


def _result(text: str, *, failed: bool = False) -> types.CallToolResult:
    encodable = text.encode(errors="replace").decode()  # a check's output and a file's name may be any bytes
    return types.CallToolResult(content=[types.TextContent(type="text", text=encodable)], is_error=failed)


class _Wire:
    """The connection as the SDK would have seen it from the start, less the reply that the host already has."""

    def __init__(self, handover: Handover, read: Callable[[], bytes], write: Callable[[bytes], None]) -> None:
        self._earlier = handover.lines
        self._read = read
        self._write = write
        self._caught_up = asyncio.Event()
        if not handover.answered:
            self._caught_up.set()

    async def __aiter__(self) -> AsyncIterator[str]:
        for line in self._earlier:
            yield line.decode(errors="replace")
            await self._caught_up.wait()
        while line := await asyncio.to_thread(self._read):
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        if self._caught_up.is_set():
            with suppress(BrokenPipeError):
                await asyncio.to_thread(self._write, text.encode())
        self._caught_up.set()

    async def flush(self) -> None:
        pass
