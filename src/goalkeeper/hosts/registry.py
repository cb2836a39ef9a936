"""The hosts by name."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from goalkeeper.errors import BadInput
from goalkeeper.hosts.base import Host
from goalkeeper.hosts.program import find_program
from goalkeeper.kernel.turns.state import CUSTOM
from goalkeeper.plugins import Registry

_ADAPTERS = {
    "codex": "goalkeeper.hosts.codex.adapter:Codex",
    "claude": "goalkeeper.hosts.claude.adapter:Claude",
    "opencode": "goalkeeper.hosts.opencode:OpenCode",
    "gemini": "goalkeeper.hosts.gemini:Gemini",
    "deepseek": "goalkeeper.hosts.deepseek:DeepSeek",
    "cursor": "goalkeeper.hosts.cursor:Cursor",
    "acp": "goalkeeper.hosts.acp.adapter:Acp",
    "shell": "goalkeeper.hosts.shell:Shell",
}
NAMES = tuple(_ADAPTERS)  # the built-in ones, in the order of preference
_HOSTS = Registry("host", "hosts", _ADAPTERS, reserved=(CUSTOM,))


def names() -> tuple[str, ...]:
    """Give the built-in hosts and those that other packages add."""
    return _HOSTS.names()


def has(name: str) -> bool:
    return _HOSTS.has(name)


def load(name: str, command: str | None = None) -> Host:
    """An adapter that serves many programs is fitted to the one that `command` starts."""
    host: Host = _HOSTS.make(name, Host)
    return host.for_command(command) if hasattr(host, "for_command") else host


def loadable() -> Iterator[Host]:
    """Every host whose adapter is not broken."""
    for name in names():
        with suppress(BadInput):
            yield load(name)


def program_of(host: Host) -> str:
    return getattr(host, "program", host.name)


def has_its_own_program(host: Host) -> bool:
    """False for the hosts that run whatever command the owner names."""
    return host.uses_model and not hasattr(host, "for_command")


def installed(env: Mapping[str, str]) -> list[str]:
    """The hosts with a model that are on this environment's PATH."""
    return [host.name for host in loadable() if has_its_own_program(host) and find_program(program_of(host), env)]
