"""The options that give Codex the hooks for metering and news, and have it trust those alone.

Codex runs a hook only if it is given a hash of the hook's definition. That is computed here as Codex computes it,
which saves asking its app server. Should Codex change its way, it passes these hooks over and trusts nothing else.
"""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence

from goalkeeper.hosts import turn_messages

_Handler = Mapping[str, object]

_SOURCE = "/<session-flags>/config.toml"  # Codex's name for its command line
_MATCHERS = {"SessionStart": {"matcher": "compact"}}


def options(*, with_messages: bool) -> list[str]:
    """PreModelRequest comes before every request and can only wait, so news goes by the other events."""
    handlers = {
        "PreModelRequest": [_handler(turn_messages.wait_command())],
        **(_news_handlers() if with_messages else {}),
    }
    return trusted_options(handlers, _MATCHERS)


def trusted_options(
    handlers: Mapping[str, Sequence[_Handler]], matchers: Mapping[str, Mapping[str, str]] = {}
) -> list[str]:
    """Give the options that add these hooks, by event, together with Codex's trust in them."""
    state = {
        f"{_SOURCE}:{snake_case(event)}:0:{index}": {"trusted_hash": hash_of(event, handler, matchers.get(event))}
        for event, group in handlers.items()
        for index, handler in enumerate(group)
    }
    hooks = {event: [{**matchers.get(event, {}), "hooks": list(group)}] for event, group in handlers.items()}
    return [f"--config=hooks.{key}={_as_toml(value)}" for key, value in {**hooks, "state": state}.items()]


def _news_handlers() -> dict[str, list[_Handler]]:
    go_on = {"decision": "block", "reason": turn_messages.PLACEHOLDER}
    uncut = {"additionalContextLimit": 0}  # there is no such key for Stop
    return {
        "PostToolUse": [
            {**_handler(turn_messages.hook_command(turn_messages.added_context("PostToolUse"), None)), **uncut}
        ],
        "SessionStart": [
            {**_handler(turn_messages.recall_command(turn_messages.added_context("SessionStart"), None)), **uncut}
        ],
        "Stop": [_handler(turn_messages.hook_command(go_on, slot, at_stop=True)) for slot in turn_messages.SLOTS],
    }


def _handler(command: str) -> _Handler:
    """Describe a hook, with the keys that Codex would fill in before hashing."""
    return {"type": "command", "command": command, "timeout": turn_messages.HOOK_TIMEOUT_S, "async": False}


def snake_case(event: str | int) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", str(event)).lower()


def hash_of(event: str | int, handler: object, matcher: Mapping[str, str] | None = None) -> str:
    """Give the hash by which Codex knows a hook that it trusts."""
    identity = {"event_name": snake_case(event), **(matcher or {}), "hooks": [handler]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}={_as_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_as_toml, value)) + "]"
    return json.dumps(value)
