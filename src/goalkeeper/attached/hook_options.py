"""The options that give Claude Code or Codex the hooks for one run, with nothing installed."""

import json
import shlex
import sys

from goalkeeper.attached.protocol import CLAUDE_EVENTS
from goalkeeper.errors import BadInput
from goalkeeper.hosts.base import Assignment
from goalkeeper.hosts.claude import adapter as claude
from goalkeeper.hosts.claude.hooks import group_of
from goalkeeper.hosts.codex import adapter as codex
from goalkeeper.hosts.codex.hooks import config_options, trusted_options

HOSTS = ("claude", "codex")
_TIMEOUT_S = 86_400  # a check has no time limit but the owner's
# There is none for the session's end, which `attach` sees for itself.
_EVENTS = {name: event for name, event in CLAUDE_EVENTS.items() if event != "end"}
_CODEX_FEATURES = {"features.hooks": True, "features.goals": False, "features.daemon_auto_start": False}


def options(host: str, assignment: Assignment, arguments: list[str]) -> list[str]:
    if host == "codex":
        trusted = trusted_options({name: [_command(host, event)] for name, event in _EVENTS.items()}, _TIMEOUT_S)
        return [*trusted, *config_options(_CODEX_FEATURES), *codex.tool_options(assignment)]
    if any(argument.partition("=")[0] in ("--settings", "--bare") for argument in arguments):
        hint = "Put those settings in .claude/settings.local.json."
        raise BadInput("usage", "With --settings or --bare, Claude Code would not run Goalkeeper's hooks.", hint)
    events = {**_EVENTS, "PostToolUseFailure": "after-tool"}
    hooks = {name: [group_of([_command(host, event)], _TIMEOUT_S)] for name, event in events.items()}
    settings = {"hooks": hooks, "disableAllHooks": False, "sandbox": {"enabled": False}}  # the wall is its sandbox
    return [*claude.tool_options(assignment), f"--settings={json.dumps(settings)}"]


def _command(host: str, event: str) -> str:
    return shlex.join([sys.executable, "-E", "-P", "-m", "goalkeeper", "hook", host, event, "--given"])
