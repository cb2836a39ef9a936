"""The hosts by name. An adapter is imported only when it is asked for."""

import difflib
import importlib
from collections.abc import Mapping

from goalkeeper.errors import BadInput
from goalkeeper.hosts.base import Host
from goalkeeper.hosts.program import find_program

_ADAPTERS = {
    "codex": "goalkeeper.hosts.codex:Codex",
    "claude": "goalkeeper.hosts.claude:Claude",
    "shell": "goalkeeper.hosts.shell:Shell",
}
NAMES = tuple(_ADAPTERS)


def load(name: str) -> Host:
    if name not in _ADAPTERS:
        nearest = difflib.get_close_matches(name.lower(), NAMES, n=1)
        suggestion = f"Did you mean `{nearest[0]}`? " if nearest else ""
        raise BadInput("unknown_host", f"There is no host {name!r}.", f"{suggestion}The hosts are {', '.join(NAMES)}.")
    module, _, adapter = _ADAPTERS[name].partition(":")
    host: Host = getattr(importlib.import_module(module), adapter)()
    return host


def installed(env: Mapping[str, str]) -> list[str]:
    """The hosts with a model that are on this environment's PATH."""
    return [name for name in NAMES if find_program(name, env) and load(name).uses_model]
