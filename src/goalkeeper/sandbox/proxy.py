"""The one way out from behind the wall: an HTTP proxy, and the loopback ports that are passed on as they are.

It runs in the runner's own process, and sees only where a connection goes. TLS is never opened.
"""

import select
import socket
import threading
import time
from binascii import b2a_base64
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from ipaddress import ip_address, ip_network
from urllib.parse import SplitResult, unquote, urlsplit

from goalkeeper.kernel.gates.network import refusal_of
from goalkeeper.sandbox import network
from goalkeeper.sandbox.network import LOOPBACK
from goalkeeper.sandbox.wall import Reach

_CHUNK_BYTES = 64 * 1024
_CONNECT_TIMEOUT_S = 30
_MOST_RECORDED = 50
_MOST_CONNECTIONS = 200  # each takes two of the runner's file descriptors. More wait until one has ended
_END_OF_HEAD = b"\r\n\r\n"


class Traffic:
    """The addresses that a command has tried. They are added from the proxy's threads, as it runs."""

    def __init__(self) -> None:
        self.reached: list[str] = []
        self.refused: list[str] = []


class Proxy:
    def __init__(
        self, reach: Reach, env: Mapping[str, str], port: int, source: socket.socket, traffic: Traffic
    ) -> None:
        """`source` is the listener for `port`, or a Unix socket over which listeners arrive. It is closed here."""
        self._reach, self._env, self._port, self._traffic = reach, env, port, traffic
        self._connections: set[socket.socket] = set()
        self._closing, self._closed = socket.socketpair()
        self._thread = threading.Thread(target=self._accept, args=(source,), name="proxy", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.close()
        self._thread.join()
        for connection in list(self._connections):
            _hang_up(connection, socket.SHUT_RDWR)

    def _accept(self, source: socket.socket) -> None:
        watch, watched = select.poll(), dict[int, socket.socket]()

        def add(each: socket.socket) -> None:
            watched[cleanup.enter_context(each).fileno()] = each
            watch.register(each, select.POLLIN)

        with ExitStack() as cleanup:
            add(source)
            add(self._closed)
            while self._closed not in (ready := [watched[descriptor] for descriptor, _ in watch.poll()]):
                for each in ready:
                    with suppress(OSError):
                        if each.family != socket.AF_UNIX:
                            self._take(each)
                        elif arrived := socket.recv_fds(each, 1, 1)[1]:
                            add(socket.socket(fileno=arrived[0]))
                        else:
                            watch.unregister(each)

    def _take(self, listener: socket.socket) -> None:
        if len(self._connections) >= 2 * _MOST_CONNECTIONS:
            time.sleep(0.01)
            return
        listener.setblocking(False)
        client = listener.accept()[0]
        self._connections.add(client)
        threading.Thread(target=self._serve, args=(client,), name="proxy", daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError, ValueError), ExitStack() as cleanup:
            cleanup.callback(self._connections.discard, cleanup.enter_context(client))
            client.setblocking(True)
            address, port = client.getsockname()[:2]
            if port == self._port:
                server = self._answer(client, cleanup)
            elif self._admits(LOOPBACK, port):
                server = self._connect(address, port, cleanup)
                _note(self._traffic.reached, LOOPBACK, port)
            else:
                server = None
            if server:
                back = threading.Thread(target=_carry, args=(server, client), name="proxy", daemon=True)
                back.start()
                _carry(client, server)
                back.join()

    def _answer(self, client: socket.socket, cleanup: ExitStack) -> socket.socket | None:
        """Reads one request, and gives the connection that all further bytes go to."""
        line, *headers = _read_head(client).decode("latin-1").split("\r\n")[:-2]
        method, target, version = line.split(" ")
        tunnels = method == "CONNECT"
        if (endpoint := network.endpoint_of(f"https://{target}" if tunnels else target)) is None:
            _reply(client, 400, "This is Goalkeeper's proxy, and the request names no host.")
            return None
        if not self._admits(*endpoint):
            _reply(client, 403, refusal_of(network.address_of(*endpoint)))
            return None
        try:
            server, via = self._route(*endpoint, "https" if tunnels else "http", cleanup)
        except OSError as error:
            _reply(client, 502, f"Goalkeeper's proxy cannot reach {network.address_of(*endpoint)}: {error}")
            return None
        _note(self._traffic.reached, *endpoint)
        headers = [header for header in headers if not header.lower().startswith("proxy-")]
        if via and via.username:
            secret = unquote(f"{via.username}:{via.password or ''}").encode()
            headers.append(f"Proxy-Authorization: Basic {b2a_base64(secret, newline=False).decode()}")
        if tunnels and not via:
            client.sendall(b"HTTP/1.1 200 Connection established" + _END_OF_HEAD)
            return server
        if not tunnels and not any(header.lower().startswith("upgrade:") for header in headers):
            # The next request may be for another host, so it must come on a connection of its own.
            headers = [*(each for each in headers if not each.lower().startswith("connection:")), "Connection: close"]
        if not via:
            target = urlsplit(target)._replace(scheme="", netloc="").geturl() or "/"
        server.sendall("\r\n".join([f"{method} {target} {version}", *headers]).encode("latin-1") + _END_OF_HEAD)
        return server

    def _admits(self, host: str, port: int) -> bool:
        if not (allowed := network.allows(self._reach, host, port)) and network.is_worth_telling(host, port):
            _note(self._traffic.refused, host, port)
        return allowed

    def _route(self, host: str, port: int, scheme: str, cleanup: ExitStack) -> tuple[socket.socket, SplitResult | None]:
        """A connection to the host, or to the owner's HTTP proxy, which is then given too."""
        if (via := self._upstream(host, port, scheme)) is None:
            return self._connect(host, port, cleanup), None
        if via.scheme not in ("http", "socks5", "socks5h"):
            raise OSError(f'an upstream {via.scheme} proxy needs network = "open"')
        server = self._connect(via.hostname or "", via.port or (80 if via.scheme == "http" else 1080), cleanup)
        if via.scheme != "http":
            _ask_socks(server, host, port)
        return server, via if via.scheme == "http" else None

    def _upstream(self, host: str, port: int, scheme: str) -> SplitResult | None:
        def setting(name: str) -> str:
            return self._env.get(name) or self._env.get(name.upper(), "")

        url = setting(f"{scheme}_proxy") or setting("all_proxy")
        if not url and network.matches(network.REGISTRIES, host, port):
            url = self._reach.registries_proxy
        exceptions = setting("no_proxy").lower().replace(",", " ").split()
        if not url or host == LOOPBACK or any(_covers(entry, host, port) for entry in exceptions):
            return None
        return urlsplit(url if "://" in url else f"http://{url}")

    def _connect(self, host: str, port: int, cleanup: ExitStack) -> socket.socket:
        try:
            server = socket.create_connection((host, port), _CONNECT_TIMEOUT_S)
        except ConnectionRefusedError:
            if host != "::1":
                raise
            server = socket.create_connection(("127.0.0.1", port))  # the client would have tried that next
        self._connections.add(cleanup.enter_context(server))
        cleanup.callback(self._connections.discard, server)
        server.settimeout(None)
        return server


def _note(addresses: list[str], host: str, port: int) -> None:
    if (address := network.address_of(host, port)) not in addresses and len(addresses) < _MOST_RECORDED:
        addresses.append(address)


def _covers(exception: str, host: str, port: int) -> bool:
    """Whether an entry of NO_PROXY names the host."""
    with suppress(ValueError):
        return ip_address(host) in ip_network(exception, strict=False)
    domain = exception.removesuffix(f":{port}").lstrip("*.")
    return exception == "*" or f".{host}".endswith(f".{domain}")


def _read_head(client: socket.socket) -> bytes:
    """What follows the head stays unread."""
    head = b""
    while not head.endswith(_END_OF_HEAD):
        if len(head) > _CHUNK_BYTES or not (waiting := client.recv(_CHUNK_BYTES, socket.MSG_PEEK)):
            raise ValueError("no HTTP request")
        before, end, _ = (head + waiting).partition(_END_OF_HEAD)
        head += client.recv(len(before + end) - len(head))
    return head


def _reply(client: socket.socket, status: int, text: str) -> None:
    """The text is also the reason phrase, which is all that most programs show of a refused tunnel."""
    body = text.encode("ascii", errors="replace") + b"\n"
    client.sendall(b"HTTP/1.1 %d %s\r\nContent-Length: %d\r\n" % (status, body[:-1], len(body)))
    client.sendall(b"Content-Type: text/plain\r\nConnection: close" + _END_OF_HEAD + body)
    client.shutdown(socket.SHUT_WR)
    while client.recv(_CHUNK_BYTES):  # closing on an unread upload would reset the connection, and lose the reply
        pass


def _ask_socks(server: socket.socket, host: str, port: int) -> None:
    def read(count: int) -> bytes:
        if len(data := server.recv(count, socket.MSG_WAITALL)) < count:
            raise OSError("the SOCKS proxy hung up")
        return data

    server.sendall(b"\5\1\0")
    if read(2) != b"\5\0":
        raise OSError('a SOCKS proxy with a password needs network = "open"')
    server.sendall(b"\5\1\0\3%c%s%s" % (len(host), host.encode(), port.to_bytes(2)))
    _, failure, _, kind = read(4)
    if failure:
        raise OSError(f"the SOCKS proxy answered {failure}")
    read(({1: 4, 4: 16}.get(kind) or read(1)[0]) + 2)


def _carry(source: socket.socket, target: socket.socket) -> None:
    try:
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while chunk := source.recv(_CHUNK_BYTES):
            target.sendall(chunk)
    except OSError:
        _hang_up(source, socket.SHUT_RDWR)
        _hang_up(target, socket.SHUT_RDWR)
    _hang_up(target, socket.SHUT_WR)


def _hang_up(connection: socket.socket, how: int) -> None:
    with suppress(OSError):
        connection.shutdown(how)
