"""How one command is started inside a wall on this system, with the proxy that serves it until it is closed."""

import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

from goalkeeper.sandbox import bubblewrap, network, seatbelt
from goalkeeper.sandbox.places import real, tmp_variables
from goalkeeper.sandbox.proxy import Proxy, Traffic
from goalkeeper.sandbox.wall import HAS_MOUNTS, Reach, Wall

_FIRST_PROXY_PORT = 61080  # above those that Linux gives out by itself


class WalledCommand:
    def __init__(
        self,
        wall: Wall,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        traffic: Traffic | None = None,
        status_fd: int | None = None,
    ) -> None:
        """Bubblewrap reports the command's process and its exit to `status_fd`."""
        self.env = dict(env)
        self.fds: list[int] = []
        self._traffic = traffic or Traffic()
        with ExitStack() as self._cleanup:
            if HAS_MOUNTS:
                self.cwd = Path("/")  # the real one may exist only inside the wall
                self.argv = self._in_bubblewrap(wall, argv, cwd, status_fd)
            else:
                self.cwd = real(cwd)
                self.argv = self._under_seatbelt(wall, argv)
            self._cleanup = self._cleanup.pop_all()
        proxy = self.env.get("HTTPS_PROXY", "")
        self.argv = [word.replace(network.PROXY_URL, proxy) for word in self.argv]

    def close(self) -> None:
        self._cleanup.close()

    def _in_bubblewrap(self, wall: Wall, argv: Sequence[str], cwd: Path, status_fd: int | None) -> list[str]:
        options = bubblewrap.options(wall, argv, cwd, self.env)
        if status_fd is not None:
            options = ["--json-status-fd", str(status_fd), *options]
            self.fds.append(status_fd)
        if isinstance(wall.network, Reach):
            mirrored = network.mirrored_ports(wall.network)
            port = next(port for port in count(_FIRST_PROXY_PORT) if port not in mirrored)
            ours, theirs = socket.socketpair()
            self.fds.append(self._cleanup.enter_context(theirs).fileno())
            self._serve(wall.network, port, ours)
            argv = [*bubblewrap.handing_over([port, *mirrored], theirs.fileno()), *argv]
        return [bubblewrap.bubblewrap(), *options, "--", *argv]

    def _under_seatbelt(self, wall: Wall, argv: Sequence[str]) -> list[str]:
        """The command shares the machine's loopback, so what listens there now is closed to it port by port."""
        reach = wall.network if isinstance(wall.network, Reach) else Reach()
        listening = set() if wall.network is True else network.listening_ports()
        closed = {port for port in listening if not network.allows(reach, network.LOOPBACK, port)}
        if wall.is_proxied:
            listener = socket.create_server(("127.0.0.1", 0))
            self._serve(reach, listener.getsockname()[1], listener)
        self.env |= dict.fromkeys(tmp_variables(self.env), str(real(wall.tmp)))
        for mount in wall.mounts:
            if mount.target.name == ".npmrc":  # the copy without its tokens cannot be put in its place
                self.env["npm_config_userconfig"] = str(mount.source)
        return [*seatbelt.command(wall, closed, self.env), "--", *argv]

    def _serve(self, reach: Reach, port: int, source: socket.socket) -> None:
        self._cleanup.enter_context(closing(Proxy(reach, self.env, port, source, self._traffic)))
        self.env = network.through_proxy(self.env, port, reach)
