"""Answering a host's opening messages before the SDK is loaded.

A host starts the server in every session, and most sessions call no tool. The SDK takes most of a second to import,
so it is loaded for the first message that is not one of these, and is then told how the connection was opened.
"""

import json
from collections.abc import Callable, Sequence

from goalkeeper.mcp.catalog import NAME, Schema

VERSION = "1"  # of the tools' definitions
CAPABILITIES = {"tools": {"listChanged": False}}
PROTOCOLS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")  # those that open with `initialize`
STATELESS = "2026-07-28"  # each request names it, so the SDK needs none that came before
_SERVER = {"name": NAME, "version": VERSION}
_STATELESS_RESULT = {
    "resultType": "complete",
    "cacheScope": "private",
    "ttlMs": 0,
    "_meta": {"io.modelcontextprotocol/serverInfo": _SERVER},
}


class Handover:
    def __init__(self) -> None:
        self.lines: list[bytes] = []  # for the SDK to read first
        self.answered = False  # the first is an `initialize` that has had its reply


def greet(tools: Sequence[Schema], read: Callable[[], bytes], write: Callable[[bytes], None]) -> Handover | None:
    """Answers the opening messages. Returns what the SDK must be told, or None if the host left without needing it."""
    handover = Handover()
    while line := read():
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            message = None
        result: object
        match message:
            case {
                "id": int() | str(),
                "method": "server/discover" | "tools/list" as method,
                "params": {"_meta": {"io.modelcontextprotocol/protocolVersion": protocol}},
            } if protocol == STATELESS and not handover.answered:
                about = {"capabilities": CAPABILITIES, "supportedVersions": [STATELESS]}
                result = {**_STATELESS_RESULT, **({"tools": tools} if method == "tools/list" else about)}
            case {
                "id": int() | str(),
                "method": "initialize",
                "params": {"protocolVersion": protocol, "capabilities": {}, "clientInfo": {"name": _, "version": _}},
            } if protocol in PROTOCOLS and not handover.answered:
                handover.lines.append(line)
                handover.answered = True
                result = {"protocolVersion": protocol, "capabilities": CAPABILITIES, "serverInfo": _SERVER}
            case {"method": "notifications/initialized"} if handover.answered:
                handover.lines.append(line)
                continue
            case {"id": int() | str(), "method": "tools/list"} if handover.answered:
                result = {"tools": tools}
            case {"id": int() | str(), "method": "ping"} if handover.answered:
                result = {}
            case _:
                handover.lines.append(line)
                return handover
        write(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}).encode() + b"\n")
    return None
