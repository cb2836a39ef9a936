"""The server inside a driven turn or under `goalkeeper attach`. It decides nothing, and passes each call on."""

import json
import os
from collections.abc import Callable, Mapping

from goalkeeper.mcp import catalog, stdio

_RELAY_FILE = "relay.json"  # `sandbox.relay` is imported only for a call


def serve(variables: Mapping[str, str] | None) -> None:
    """Serves the relayed tools. Without the relay's variables, as in a turn that only reads, it offers none."""

    def answer(request: Mapping[str, object], stopped: Callable[[], bool]) -> str:
        from goalkeeper.sandbox import relay

        return str(relay.call(variables or {}, request, stopped))

    stdio.serve(catalog.RELAYED if variables else [], answer)


def variables_of_turn(env: Mapping[str, str]) -> dict[str, str] | None:
    if not (result := env.get("GOALKEEPER_RESULT")):
        return None
    try:
        with open(os.path.join(os.path.dirname(result), _RELAY_FILE), encoding="utf-8") as file:
            return dict(json.load(file))
    except (OSError, ValueError, TypeError):
        return None
