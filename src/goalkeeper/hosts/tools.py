"""Giving a driven turn Goalkeeper's MCP tools."""

import os
import sys
from collections.abc import Mapping
from importlib.util import find_spec

import msgspec

from goalkeeper.hosts.base import Assignment

NAME = "goalkeeper"  # as in the user's own settings, so that this entry stands in for that one
# Without the wall the server runs unconfined in the workspace, so neither that nor $PYTHONPATH may supply a module.
COMMAND = (sys.executable, "-E", "-P", "-m", "goalkeeper.mcp")
_CALL_TIMEOUT_S = 86_400  # a check has no time limit but the owner's and the turn's
# With one of these, Claude Code refuses to start if it is given another server.
_MANAGED_SERVERS = ("/etc/claude-code/managed-mcp.json", "/Library/Application Support/ClaudeCode/managed-mcp.json")


def sdk_is_installed() -> bool:
    """Without importing it, which is slow. Its types are a package of their own since version 2."""
    return bool(find_spec("mcp") and find_spec("mcp_types"))


def server_variables(assignment: Assignment) -> dict[str, str]:
    """The token is in a file beside this one, since every user of the machine can read a command line."""
    return {"GOALKEEPER_RESULT": str(assignment.result_file)}


def codex_options(assignment: Assignment) -> list[str]:
    if assignment.reads_only:  # the user's own entry would not know that it runs in a turn
        return _codex_server({"command": COMMAND[0], "enabled": False})
    if not assignment.relay:
        return []
    settings = {
        "command": COMMAND[0],
        "args": COMMAND[1:],
        "enabled": True,
        "required": False,
        "default_tools_approval_mode": "approve",
        "omit_tools_from": ["deferred"],  # or the model is not even told their names
        "tool_timeout_sec": _CALL_TIMEOUT_S,
        **{f"env.{name}": value for name, value in server_variables(assignment).items()},
    }
    return _codex_server(settings)


def claude_options(assignment: Assignment) -> list[str]:
    if not assignment.relay or any(map(os.path.exists, _MANAGED_SERVERS)):
        return []
    server = {"command": COMMAND[0], "args": COMMAND[1:], "env": server_variables(assignment), "alwaysLoad": True}
    return [f"--mcp-config={_json({'mcpServers': {NAME: server}})}", f"--allowedTools=mcp__{NAME}"]


def _codex_server(settings: Mapping[str, object]) -> list[str]:
    return [f"--config=mcp_servers.{NAME}.{key}={_json(value)}" for key, value in settings.items()]


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
