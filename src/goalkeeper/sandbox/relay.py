"""The one way in from behind the wall: JSON requests on loopback, with a token that lasts as long as the relay."""

import json
import os
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from goalkeeper import errors

ADDRESS, SECRET = "GOALKEEPER_URL", "GOALKEEPER_TOKEN"
SCHEME = "relay://127.0.0.1:"
REQUEST_BYTES = 5_000_000
REQUEST_TIMEOUT_S = 10

Handler = Callable[[dict[str, Any]], object]


@contextmanager
def relay(handle: Handler) -> Iterator[dict[str, str]]:
    """Gives the variables that reach it. Requests are handled one at a time, in a thread of the relay's own."""
    import hmac
    import socketserver
    import threading

    token = os.urandom(24).hex()

    class Connection(socketserver.StreamRequestHandler):
        timeout = REQUEST_TIMEOUT_S

        def handle(self) -> None:
            with suppress(OSError):
                if hmac.compare_digest(self.rfile.readline(100).strip(), token.encode()):
                    self.wfile.write(json.dumps(_reply(handle, self.rfile.readline(REQUEST_BYTES))).encode())

    with socketserver.TCPServer(("127.0.0.1", 0), Connection) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,), name="relay")
        thread.start()
        try:
            yield {ADDRESS: f"{SCHEME}{server.server_address[1]}", SECRET: token}
        finally:
            server.shutdown()
            thread.join()


def is_relayed(env: Mapping[str, str]) -> bool:
    return env.get(ADDRESS, "").startswith(SCHEME)


def call(env: Mapping[str, str], request: Mapping[str, object]) -> Any:
    """Raises what the handler raised."""
    try:
        with socket.create_connection(("127.0.0.1", int(env[ADDRESS].removeprefix(SCHEME)))) as connection:
            connection.sendall(f"{env.get(SECRET, '')}\n{json.dumps(request)}\n".encode())
            reply = json.loads(connection.makefile("rb").read())
    except (OSError, ValueError):
        raise errors.Refused("lease_lost", "The turn that this belonged to is over.", "Nothing was written.") from None
    if "error" in reply:
        kind, *details = reply["error"]
        raise getattr(errors, kind, errors.Refused)(*details)
    return reply["result"]


def _reply(handle: Handler, line: bytes) -> dict[str, object]:
    try:
        request = json.loads(line)
    except (ValueError, RecursionError):
        request = None
    try:
        if not isinstance(request, dict):
            raise errors.BadInput("bad_request", "The request is no JSON object of up to 5 MB.", "Send a smaller one.")
        return {"result": handle(request)}
    except errors.GoalkeeperError as error:
        kind = "Refused" if isinstance(error, errors.Interrupted) else type(error).__name__
        return {"error": [kind, error.code, error.message, error.hint]}
