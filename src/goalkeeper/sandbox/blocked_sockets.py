"""Sockets whose servers run code on request. A read-only mount does not stop a connection, so they are hidden."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from urllib.parse import unquote

from goalkeeper.sandbox.places import real, runtime_folder, user_home

_OF_THE_SYSTEM = (
    "/run/dbus/system_bus_socket",
    "/run/systemd/private",
    "/run/docker.sock",
    "/var/run/docker.sock",
    "/run/containerd/containerd.sock",
    "/run/podman/podman.sock",
    "/run/screen",
)
# The rest of the runtime folder stays visible: version managers keep programs there.
_IN_THE_RUNTIME_FOLDER = ("bus", "systemd", "docker.sock", "podman")
_IN_THE_HOME = (".docker/desktop/docker.sock", ".docker/run/docker.sock")
_ADDRESS_VARIABLES = (
    "DBUS_SESSION_BUS_ADDRESS",
    "DOCKER_HOST",
    "CONTAINER_HOST",
    "TMUX",
    "SWAYSOCK",
    "I3SOCK",
    "NVIM",
    "KITTY_LISTEN_ON",
    "WEZTERM_UNIX_SOCKET",
    "VSCODE_IPC_HOOK_CLI",
)
_PATH_IN_AN_ADDRESS = re.compile(r"(?:unix:(?:path=|//)?)?(/[^,;]+)")


def blocked_sockets(env: Mapping[str, str]) -> set[Path]:
    runtime, home = runtime_folder(env), user_home(env)
    addresses = (_PATH_IN_AN_ADDRESS.match(env.get(name, "")) for name in _ADDRESS_VARIABLES)
    return {
        *(real(path) for path in _OF_THE_SYSTEM),
        *(real(f"{runtime}/{name}") for name in _IN_THE_RUNTIME_FOLDER),
        *(real(f"{home}/{name}") for name in _IN_THE_HOME),
        *(real(unquote(address[1])) for address in addresses if address),
    }


def sockets_to_hide(env: Mapping[str, str], writable: Collection[Path]) -> list[Path]:
    """Give the runner's own such sockets and the command's, less those that the owner has made writable."""
    sockets = blocked_sockets(os.environ) | blocked_sockets(env)
    return sorted(each for each in sockets if each not in writable and each.parent not in writable)
