"""The hosts by name. An adapter is imported only when it is asked for, and entry points are read only if needed."""

import difflib
import importlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from goalkeeper.errors import BadInput
from goalkeeper.hosts.base import Host
from goalkeeper.hosts.program import find_program

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINTS = "goalkeeper.hosts"
_ADAPTERS = {
    "codex": "goalkeeper.hosts.codex:Codex",
    "claude": "goalkeeper.hosts.claude:Claude",
    "opencode": "goalkeeper.hosts.opencode:OpenCode",
    "gemini": "goalkeeper.hosts.gemini:Gemini",
    "deepseek": "goalkeeper.hosts.deepseek:DeepSeek",
    "cursor": "goalkeeper.hosts.cursor:Cursor",
    "shell": "goalkeeper.hosts.shell:Shell",
}
NAMES = tuple(_ADAPTERS)  # the built-in ones, in the order of preference


def names() -> tuple[str, ...]:
    """With those that other packages add."""
    return (*NAMES, *_added())


def has(name: str) -> bool:
    return name in _ADAPTERS or name in _added()


def load(name: str) -> Host:
    if name in _ADAPTERS:
        module, _, adapter = _ADAPTERS[name].partition(":")
        host: Host = getattr(importlib.import_module(module), adapter)()
        return host
    if name in _added():
        return _load_added(_added()[name])
    nearest = difflib.get_close_matches(name.lower(), names(), n=1)
    suggestion = f"Did you mean `{nearest[0]}`? " if nearest else ""
    raise BadInput("unknown_host", f"There is no host {name!r}.", f"{suggestion}The hosts are {', '.join(names())}.")


def loadable() -> Iterator[Host]:
    """Every host whose adapter is not broken."""
    for name in names():
        with suppress(BadInput):
            yield load(name)


def program_of(host: Host) -> str:
    return getattr(host, "program", host.name)


def installed(env: Mapping[str, str]) -> list[str]:
    """The hosts with a model that are on this environment's PATH."""
    return [host.name for host in loadable() if host.uses_model and find_program(program_of(host), env)]


@cache
def _added() -> dict[str, "EntryPoint"]:
    """A package cannot take the place of a built-in host, or of the name that a custom runner's turns have."""
    from importlib.metadata import distributions

    from goalkeeper.kernel.turn import CUSTOM

    found: dict[str, EntryPoint] = {}
    for package in distributions():
        with suppress(OSError, ValueError, TypeError):  # one package's bad metadata must not hide the others
            found = {point.name: point for point in package.entry_points.select(group=ENTRY_POINTS)} | found
    return {name: found[name] for name in sorted(found) if name not in (*NAMES, CUSTOM)}


def _load_added(point: "EntryPoint") -> Host:
    wanted = [*Host.__annotations__, *(member for member in vars(Host) if not member.startswith("_"))]
    try:
        host: Host = point.load()()
        missing = [member for member in wanted if not hasattr(host, member)]
    except (Exception, SystemExit) as error:  # another package's code may fail in any way
        raise _broken(point, f"{type(error).__name__}: {error}") from error
    if missing:
        raise _broken(point, f"it lacks {', '.join(missing)}")
    if host.name != point.name:
        raise _broken(point, f"it calls itself {host.name!r}")
    return host


def _broken(point: "EntryPoint", why: str) -> BadInput:
    package = point.dist.name if point.dist else point.module
    return BadInput(
        "broken_host",
        f"The adapter for the host `{point.name}` ({point.value}) cannot be used: {why}.",
        f"Update or uninstall the package {package}, or choose another host with --host.",
    )
