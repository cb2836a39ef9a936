"""What the adapter and the bridge say to each other: orders in a file, and then one JSON object a line."""

from typing import Literal

import msgspec

from goalkeeper.kernel.budget.usage import Usage


class Line(msgspec.Struct, omit_defaults=True):
    type: Literal["session", "text", "tool", "output", "usage", "ended", "failed"]
    text: str = ""  # of a session, its id; of an end, the agent's reason
    code: int = 0  # of a failure: JSON-RPC's, or the provider's HTTP status
    context: int = 0
    window: int = 0
    total: Usage | None = None  # of the whole session so far


LOST_SESSION, UNUSABLE = 1, 2  # the bridge's own codes


class Orders(msgspec.Struct):
    command: str
    exchange: str
    session: str | None
    model: str | None
    allowed_kinds: list[str] | None  # of tools; none is all
    tool_variables: dict[str, str] | None  # for Goalkeeper's MCP server, if the turn gets it
