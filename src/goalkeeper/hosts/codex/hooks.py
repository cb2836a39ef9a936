"""The options that give Codex the hooks for metering and news, and have it trust those alone.

Codex runs a hook only if it is given a hash of the hook's definition. That is computed here as Codex computes it,
which saves asking its app server. Should Codex change its way, it passes these hooks over and trusts nothing else.
"""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence

from goalkeeper.hosts import turn_messages
from goalkeeper.hosts.turn_messages import SLOTS, added_context, hook_command, recall_command

_SOURCE = "/<session-flags>/config.toml"  # Codex's name for its command line
_ADD_CONTEXT = ("SessionStart", "UserPromptSubmit", "PostToolUse")


def options(*, with_messages: bool) -> list[str]:
    """PreModelRequest comes before every request and can only wait, so news goes by the other events."""
    commands = {"PreModelRequest": [turn_messages.wait_command()]}
    if with_messages:
        go_on = {"decision": "block", "reason": turn_messages.PLACEHOLDER}
        commands["PostToolUse"] = [hook_command(added_context("PostToolUse"), None)]
        commands["SessionStart"] = [recall_command(added_context("SessionStart"), None)]
        commands["Stop"] = [hook_command(go_on, slot, at_stop=True) for slot in SLOTS]
    return trusted_options(commands, turn_messages.HOOK_TIMEOUT_S, {"SessionStart": {"matcher": "compact"}})


def trusted_options(
    commands: Mapping[str, Sequence[str]], timeout_s: int, matchers: Mapping[str, Mapping[str, str]] = {}
) -> list[str]:
    """Give the options that add these hooks, by event, together with Codex's trust in them."""
    handlers = {event: [handler_of(event, each, timeout_s) for each in group] for event, group in commands.items()}
    state = {
        f"{_SOURCE}:{snake_case(event)}:0:{index}": {"trusted_hash": hash_of(event, handler, matchers.get(event))}
        for event, group in handlers.items()
        for index, handler in enumerate(group)
    }
    hooks = {f"hooks.{event}": [{**matchers.get(event, {}), "hooks": group}] for event, group in handlers.items()}
    return config_options({**hooks, "hooks.state": state})


def handler_of(event: str, command: str, timeout_s: int) -> dict[str, object]:
    """Describe a hook, with the keys that Codex would fill in before hashing."""
    uncut = {"additionalContextLimit": 0} if event in _ADD_CONTEXT else {}  # or it cuts a long goal
    return {"type": "command", "command": command, "timeout": timeout_s, "async": False, **uncut}


def snake_case(event: str | int) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", str(event)).lower()


def hash_of(event: str | int, handler: object, matcher: Mapping[str, str] | None = None) -> str:
    """Give the hash by which Codex knows a hook that it trusts."""
    identity = {"event_name": snake_case(event), **(matcher or {}), "hooks": [handler]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def config_options(settings: Mapping[str, object]) -> list[str]:
    return [f"--config={key}={_as_toml(value)}" for key, value in settings.items()]


def _as_toml(value: object) -> str:
    """Only a table is written otherwise than in JSON. No letter is escaped, since TOML refuses a surrogate pair."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_as_toml(key)}={_as_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_as_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
