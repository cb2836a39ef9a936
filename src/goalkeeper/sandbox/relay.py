"""The one way in from behind the wall: JSON requests on loopback, with a token that lasts as long as the relay."""

import json
import os
import select
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from goalkeeper import errors

ADDRESS, SECRET = "GOALKEEPER_URL", "GOALKEEPER_TOKEN"
SCHEME = "relay://127.0.0.1:"
FILE = "relay.json"  # beside a driven turn's result file, with the two variables
REQUEST_BYTES = 5_000_000
REQUEST_TIMEOUT_S = 10
_GLANCE_S = 0.1

Handler = Callable[[dict[str, Any]], object]

_caller: ContextVar[socket.socket | None] = ContextVar("caller", default=None)


@contextmanager
def relay(handle: Handler) -> Iterator[dict[str, str]]:
    """Gives the variables that reach it. Requests are handled one at a time, in a thread of the relay's own."""
    import threading

    closing, closed = socket.socketpair()
    with socket.create_server(("127.0.0.1", 0)) as listener, closing, closed:
        server = _Server(listener, handle)
        thread = threading.Thread(target=server.serve, args=(closed,), name="relay")
        thread.start()
        try:
            yield {ADDRESS: f"{SCHEME}{listener.getsockname()[1]}", SECRET: server.token}
        finally:
            closing.send(b".")
            server.cut_short()
            thread.join()


def abandoned() -> bool:
    """Tell a handler that takes long whether its caller has hung up, or the relay is closing."""
    return (caller := _caller.get()) is not None and bool(_readable([caller], 0))


def is_relayed(env: Mapping[str, str]) -> bool:
    return env.get(ADDRESS, "").startswith(SCHEME)


def call(env: Mapping[str, str], request: Mapping[str, object], give_up: Callable[[], bool] = lambda: False) -> Any:
    """Raises what the handler raised. `give_up` is asked about every 0.1 s while it waits."""
    line = json.dumps(request).encode() + b"\n"
    if len(line) > REQUEST_BYTES:
        raise _bad_request()
    try:
        with socket.socket() as connection:
            connection.connect(("127.0.0.1", int(env[ADDRESS].removeprefix(SCHEME))))
            connection.sendall(f"{env.get(SECRET, '')}\n".encode() + line)
            while not _readable([connection], _GLANCE_S):
                if give_up():
                    raise errors.Interrupted
            with connection.makefile("rb") as incoming:
                reply = json.loads(incoming.read())
    except (OSError, ValueError, OverflowError):
        raise errors.Refused("lease_lost", "The turn that this belonged to is over.", "Nothing was written.") from None
    if "error" in reply:
        kind, *details = reply["error"]
        raise getattr(errors, kind, errors.Refused)(*details)
    return reply["result"]


class _Server:
    def __init__(self, listener: socket.socket, handle: Handler) -> None:
        self.token = os.urandom(24).hex()
        self._listener = listener
        self._handle = handle
        self._connection: socket.socket | None = None
        self._closing = False

    def serve(self, closed: socket.socket) -> None:
        self._listener.setblocking(False)
        while closed.fileno() not in _readable([self._listener, closed]):
            with suppress(OSError), self._listener.accept()[0] as connection:
                self._connection = connection
                if not self._closing:
                    self._answer(connection)

    def cut_short(self) -> None:
        self._closing = True
        if connection := self._connection:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _answer(self, connection: socket.socket) -> None:
        import hmac

        connection.settimeout(REQUEST_TIMEOUT_S)
        _caller.set(connection)
        with connection.makefile("rb") as incoming:
            if hmac.compare_digest(incoming.readline(100).strip(), self.token.encode()):
                connection.sendall(_reply(self._handle, incoming.readline(REQUEST_BYTES)).encode())


def _readable(sockets: list[socket.socket], timeout_s: float | None = None) -> list[int]:
    watch = select.poll()  # `select.select` fails in a process with over 1,024 open files
    for each in sockets:
        watch.register(each, select.POLLIN)
    return [descriptor for descriptor, _ in watch.poll(None if timeout_s is None else timeout_s * 1000)]


def _reply(handle: Handler, line: bytes) -> str:
    try:
        request = json.loads(line)
    except (ValueError, RecursionError):
        request = None
    try:
        if not isinstance(request, dict):
            raise _bad_request()
        return json.dumps({"result": handle(request)})
    except errors.GoalkeeperError as error:
        kind = "Refused" if isinstance(error, errors.Interrupted) else type(error).__name__
        return json.dumps({"error": [kind, error.code, error.message, error.hint]})
    except Exception as error:  # the next request must still be served. Its text could tell of what is hidden
        failure = f"Goalkeeper could not carry this out ({type(error).__name__})."
        return json.dumps({"error": ["Refused", "relay_failed", failure, "Go on without it, and tell the owner."]})


def _bad_request() -> errors.BadInput:
    return errors.BadInput("bad_request", "The request is no JSON object of up to 5 MB.", "Send a smaller one.")
