"""Giving a driven turn Goalkeeper's MCP tools."""

from goalkeeper.hosts.base import Assignment


def codex_options(assignment: Assignment) -> list[str]:
    return []


def claude_options(assignment: Assignment) -> list[str]:
    return []
