"""The options that give Claude Code or Codex the hooks for one run, with nothing installed."""

import json
import shlex
import sys

from goalkeeper.errors import BadInput
from goalkeeper.hosts.base import Assignment
from goalkeeper.hosts.claude import adapter as claude
from goalkeeper.hosts.codex import adapter as codex
from goalkeeper.hosts.codex.hooks import SOURCE, as_toml, hash_of, snake_case

HOSTS = ("claude", "codex")
_TIMEOUT_S = 86_400  # a check has no time limit but the owner's
# There is none for the session's end, which `attach` sees for itself.
_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before-tool",
    "PostToolUse": "after-tool",
    "Stop": "stop",
}


def options(host: str, assignment: Assignment, arguments: list[str]) -> list[str]:
    if host == "codex":
        return [*_for_codex(), *codex.tool_options(assignment)]
    if any(argument.partition("=")[0] in ("--settings", "--bare") for argument in arguments):
        hint = "Put those settings in .claude/settings.local.json."
        raise BadInput("usage", "With --settings or --bare, Claude Code would not run Goalkeeper's hooks.", hint)
    events = {**_EVENTS, "PostToolUseFailure": "after-tool"}
    hooks = {name: [{"hooks": [_handler(host, event)]}] for name, event in events.items()}
    settings = {"hooks": hooks, "disableAllHooks": False, "sandbox": {"enabled": False}}  # the wall is its sandbox
    return [*claude.tool_options(assignment), f"--settings={json.dumps(settings)}"]


def _for_codex() -> list[str]:
    uncut = {"additionalContextLimit": 0}
    handlers = {
        name: {**_handler("codex", event), "async": False, **({} if event in ("stop", "before-tool") else uncut)}
        for name, event in _EVENTS.items()
    }
    trust = {
        f"{SOURCE}:{snake_case(name)}:0:0": {"trusted_hash": hash_of(name, each)} for name, each in handlers.items()
    }
    settings = {
        **{f"hooks.{name}": [{"hooks": [handler]}] for name, handler in handlers.items()},
        "hooks.state": trust,
        "features.hooks": True,
        "features.goals": False,
        "features.daemon_auto_start": False,
    }
    return [f"--config={key}={as_toml(value)}" for key, value in settings.items()]


def _handler(host: str, event: str) -> dict[str, object]:
    command = shlex.join([sys.executable, "-E", "-P", "-m", "goalkeeper", "hook", host, event, "--given"])
    return {"type": "command", "command": command, "timeout": _TIMEOUT_S}
