"""The options that give Codex the hooks for metering and news, and have it trust those alone.

Codex runs a hook only if it is given a hash of the hook's definition. That is computed here as Codex computes it,
which saves asking its app server. Should Codex change its way, it passes these hooks over and trusts nothing else.
"""

import hashlib
import json
import re
from collections.abc import Mapping

from goalkeeper.hosts import news

_Handler = Mapping[str, object]

SOURCE = "/<session-flags>/config.toml"  # Codex's name for its command line
_MATCHERS = {"SessionStart": {"matcher": "compact"}}


def options(*, with_news: bool) -> list[str]:
    """PreModelRequest comes before every request and can only wait, so news goes by the other events."""
    handlers = {"PreModelRequest": [_handler(news.wait_command())], **(_news_handlers() if with_news else {})}
    state = {
        f"{SOURCE}:{snake_case(event)}:0:{index}": {"trusted_hash": hash_of(event, handler, _MATCHERS.get(event))}
        for event, group in handlers.items()
        for index, handler in enumerate(group)
    }
    hooks = {event: [{**_MATCHERS.get(event, {}), "hooks": group}] for event, group in handlers.items()}
    return [f"--config=hooks.{key}={as_toml(value)}" for key, value in {**hooks, "state": state}.items()]


def _news_handlers() -> dict[str, list[_Handler]]:
    go_on = {"decision": "block", "reason": news.PLACEHOLDER}
    uncut = {"additionalContextLimit": 0}  # there is no such key for Stop
    return {
        "PostToolUse": [{**_handler(news.hook_command(news.added_context("PostToolUse"), None)), **uncut}],
        "SessionStart": [{**_handler(news.recall_command(news.added_context("SessionStart"), None)), **uncut}],
        "Stop": [_handler(news.hook_command(go_on, lane, at_stop=True)) for lane in news.LANES],
    }


def _handler(command: str) -> _Handler:
    """With the keys that Codex would fill in before hashing."""
    return {"type": "command", "command": command, "timeout": news.HOOK_TIMEOUT_S, "async": False}


def snake_case(event: str | int) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", str(event)).lower()


def hash_of(event: str | int, handler: object, matcher: Mapping[str, str] | None = None) -> str:
    """By which Codex knows a hook that it trusts."""
    identity = {"event_name": snake_case(event), **(matcher or {}), "hooks": [handler]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"


def as_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}={as_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(as_toml, value)) + "]"
    return json.dumps(value)
