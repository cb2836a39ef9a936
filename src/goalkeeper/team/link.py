"""Reaching a server. Every request is safe to send twice, so one that fails is tried again, on each server in turn."""

import http.client
import time
from functools import cache
from typing import TypeVar
from urllib.parse import urlsplit

from goalkeeper import errors
from goalkeeper.store import codec
from goalkeeper.team.protocol import Asked, ErrorReply, WireRoute
from goalkeeper.team.servers import Servers

T = TypeVar("T")

FIRST_PATIENCE_S = 3  # a command that never got through has nothing under way, so it says so soon
LONGEST_PAUSE_S = 2
_PASSING = (429, 502, 503, 504)
_LASTING = ("store_damaged", "store_vanished", "store_too_new", "store_replaced")


class _Contact:
    """What a process has learnt of its servers: which one to try first, and whether any has ever answered."""

    def __init__(self) -> None:
        self.current = 0
        self.has_answered = False


@cache
def _contact_with(servers: Servers) -> _Contact:
    return _Contact()


class ServerLink:
    """A connection to a team's servers, for one thread."""

    def __init__(self, servers: Servers) -> None:
        self._servers = servers
        self._contact = _contact_with(servers)
        self._connection: http.client.HTTPConnection | None = None
        self._url = ""

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def call(self, route: WireRoute[Asked, T], request: Asked, project: str = "", *, takes_s: float = 0) -> T:
        path = "/wire/" + route.path.format(project=project)
        return self.send(path, codec.encode(request).encode(), route.reply, takes_s=takes_s)

    def send(self, path: str, body: bytes | None, reply: type[T], *, takes_s: float = 0) -> T:
        """A POST, or with no body a GET. It gives up after half a lease, the least that a running turn has left."""
        patience_s = self._servers.lease_s / 2
        began, failures = time.monotonic(), 0
        while True:
            reused = self._connection is not None
            try:
                status, content = self._exchange(path, body, patience_s / 2 + takes_s)
            except (OSError, http.client.HTTPException) as error:
                trouble = str(error) or type(error).__name__
                if reused and isinstance(error, ConnectionError):  # servers close connections that are idle
                    self.close()
                    continue
            else:
                self._contact.has_answered = True
                if status == 200:
                    return self._decoded(content, reply)
                refusal = self._error_in(status, content)
                if status not in _PASSING or refusal.code in _LASTING:
                    raise refusal
                trouble = refusal.message
            failures += 1
            self._turn_to_the_next()
            rounds, left_in_round = divmod(failures, len(self._servers.urls))
            waited_s = time.monotonic() - began
            if rounds and waited_s > (patience_s if self._contact.has_answered else FIRST_PATIENCE_S):
                hint = "See that the server and its database run, and that GOALKEEPER_URL names it. Then try again."
                raise errors.StoreError("unreachable", f"{self._url} does not answer: {trouble.rstrip('.')}.", hint)
            if not left_in_round:
                time.sleep(min(0.1 * rounds**2, LONGEST_PAUSE_S))

    def _exchange(self, path: str, body: bytes | None, timeout_s: float) -> tuple[int, bytes]:
        if self._connection is None:
            self._url = self._servers.urls[self._contact.current]
            address = urlsplit(self._url)
            kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
            self._connection = kind(address.netloc)
        connection = self._connection
        connection.timeout = timeout_s
        if connection.sock:
            connection.sock.settimeout(timeout_s)
        headers = {"Authorization": f"Bearer {self._servers.token}", "Content-Type": "application/json"}
        connection.request("GET" if body is None else "POST", urlsplit(self._url).path + path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()

    def _turn_to_the_next(self) -> None:
        self.close()
        urls = self._servers.urls
        self._contact.current = (urls.index(self._url) + 1) % len(urls)

    def _decoded(self, content: bytes, kind: type[T]) -> T:
        try:
            return codec.decode(content, kind)
        except ValueError as error:
            raise self._stranger(f"its reply cannot be read ({error})") from None

    def _error_in(self, status: int, content: bytes) -> errors.GoalkeeperError:
        try:
            problem = codec.decode(content, ErrorReply).error
        except ValueError:
            return self._stranger(f"it answers with status {status}")
        if problem.code == "no_route":
            return self._stranger("it does not know this request")
        if problem.code == "not_signed_in":
            hint = "Set GOALKEEPER_TOKEN to a token from `goalkeeper token create`."
            return errors.Refused(problem.code, problem.message, hint)
        kinds = dict.fromkeys((400, 404, 413, 421), errors.BadInput) | dict.fromkeys((401, 403, 409), errors.Refused)
        return kinds.get(status, errors.StoreError)(problem.code, problem.message, problem.hint)

    def _stranger(self, sign: str) -> errors.StoreError:
        hint = "See that GOALKEEPER_URL names `goalkeeper serve`, in the same version as this command."
        return errors.StoreError("not_a_server", f"{self._url} is not a server for this Goalkeeper: {sign}.", hint)
