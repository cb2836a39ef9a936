"""Giving a driven turn Goalkeeper's MCP tools."""

import sys
from importlib.util import find_spec

from goalkeeper.hosts.base import Assignment

NAME = "goalkeeper"  # as in the user's own settings, so that this entry stands in for that one
# Without the wall the server runs unconfined in the workspace, so neither that nor $PYTHONPATH may supply a module.
COMMAND = (sys.executable, "-E", "-P", "-m", "goalkeeper.mcp")
CALL_TIMEOUT_S = 86_400  # a check has no time limit but the owner's and the turn's


def sdk_is_installed() -> bool:
    """Look for the MCP SDK without importing it, which is slow. Since version 2 its types are a package apart."""
    return bool(find_spec("mcp") and find_spec("mcp_types"))


def server_variables(assignment: Assignment) -> dict[str, str]:
    """Tell the server where the token is, since every user of the machine could read it in a command line."""
    return {"GOALKEEPER_RESULT": str(assignment.result_file)}
