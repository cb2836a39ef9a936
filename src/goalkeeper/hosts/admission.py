"""Opening the wall for what a host needs: its model, its sign-in, its gateway and its MCP servers."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from goalkeeper.hosts.base import Assignment, Host
from goalkeeper.hosts.needs import ANY_MODEL, Needs
from goalkeeper.hosts.records import parse
from goalkeeper.sandbox import network, relay
from goalkeeper.sandbox.credentials import is_named
from goalkeeper.sandbox.git_dirs import refusing_pushes
from goalkeeper.sandbox.places import bytes_of, real, text_of, user_home, within, xdg_home
from goalkeeper.sandbox.registries import places_in
from goalkeeper.sandbox.wall import Reach, Wall

_IN_A_PROJECT = ("settings*.json", "config.toml", "mcp.json", "opencode.json*")
_REFERENCE = re.compile(
    r"\$\{?(\w+)|\{env:(\w+)|(?:env_key|env_vars?|env_http_headers|KeyEnv)\W*[=:]((?:\s*\[[^]]*)?.*)"
)


class _Servers(msgspec.Struct, rename="camel"):
    """Claude Code's state file names many places, of which only these are settings."""

    mcp_servers: dict[str, object] = {}
    projects: dict[str, "_Servers"] = {}


class Admission:
    """Reads the host's `needs` and its settings. A host that states no needs gets those of every well-known model."""

    def __init__(self, host: Host, assignment: Assignment) -> None:
        self._assignment, self._home = assignment, host.home(assignment.env)
        self._owners = {**assignment.withheld, **assignment.env}
        needs: Needs = getattr(host, "needs", None) or ANY_MODEL
        own = (f"{name}={value}" for name, value in assignment.env.items() if is_named(name, needs.variables))
        self._settings = "\n".join([*own, assignment.model or "", *self._read(host, needs)])
        self._needs = [needs, *(cloud for sign, cloud in needs.clouds.items() if re.search(sign, self._settings))]

    def environment(self) -> dict[str, str]:
        """Give the turn's environment, with the host's own keys and the secrets that its settings refer to."""
        turn = self._assignment
        patterns = [pattern for needs in self._needs for pattern in needs.variables]
        patterns += re.findall(r"\w+", " ".join(map(" ".join, _REFERENCE.findall(self._settings))))
        own = {name: value for name, value in turn.withheld.items() if is_named(name, patterns)}
        return refusing_pushes({**turn.env, **own}, turn.workspace, turn.writable, turn.push_file)

    def through(self, wall: Wall) -> Wall:
        own = [self._path(path) for needs in self._needs for path in needs.paths]
        if home := self._home:
            own += [home.folder, *(file.path for file in home.shared), *home.state]
        shown = [real(path) for path in own if path]
        wall = replace(wall, credentials=tuple(path for path in wall.credentials if not within(path, *shown)))
        if not isinstance(wall.network, Reach):
            return wall
        return replace(wall, network=replace(wall.network, allowed=(*wall.network.allowed, *self._addresses())))

    def _addresses(self) -> Iterator[str]:
        yield from places_in(self._settings)
        for needs in self._needs:
            yield from needs.addresses
            named = (value for name, value in self._owners.items() if is_named(name, needs.variables))
            yield from network.addresses_in(" ".join(named))
        for arguments in re.findall(r"""args["']?\s*[=:]\s*\[([^]]*)""", self._settings):  # of a server's bridge
            yield from network.addresses_in(arguments)
        if address := self._assignment.relay.get(relay.ADDRESS):
            yield f"{network.LOOPBACK}:{address.removeprefix(relay.SCHEME)}"

    def _read(self, host: Host, needs: Needs) -> Iterator[str]:
        """Give the text of each settings file.

        The wall lets no turn change these, so none can open anything by them.
        """
        workspace = self._assignment.workspace
        for entry in host.project_settings:
            yield text_of(workspace / entry)
            yield from (text_of(file) for name in _IN_A_PROJECT for file in (workspace / entry).glob(name))
        if self._home is None:
            return
        for pattern in filter(None, (self._path(name, self._home.folder) for name in needs.settings)):
            yield from map(text_of, pattern.parent.glob(pattern.name))
        for file in self._home.shared:
            if state := parse(bytes_of(file.path).decode(errors="replace"), _Servers):
                here = (each for path, each in state.projects.items() if Path(path) == workspace)
                yield msgspec.json.encode([each.mcp_servers for each in (state, *here)]).decode()

    def _path(self, name: str, folder: Path | None = None) -> Path | None:
        if not name.startswith("$"):
            return (folder or user_home(self._owners)) / name
        variable, _, rest = name[1:].partition("/")
        start = str(xdg_home(self._owners, "CONFIG")) if variable == "XDG_CONFIG_HOME" else self._owners.get(variable)
        return Path(start, rest) if start else None
