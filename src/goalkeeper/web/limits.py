"""Limits on how much, and how often, a client may send."""

import threading
import time

from starlette.requests import Request

from goalkeeper.errors import BadInput, Refused

BODY_BYTES = 5_000_000
OPEN_BODY_BYTES = 10_000  # for a route that needs no token
STRANGERS_RATE = 5  # requests a second, for each address, that fail to sign in
BURST_S = 10
REMEMBERED = 10_000


class Rates:
    """A bucket for each client, which holds ten seconds' worth of requests."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._full_at: dict[str, float] = {}
        self._lock = threading.Lock()

    def count_caller(self, name: str) -> None:
        self._count(f"caller {name}", self._rate)

    def count_stranger(self, request: Request) -> None:
        """Strangers are counted apart from callers, so that an agent on the same address cannot lock the owner out."""
        self._count(f"address {request.client and request.client.host}", STRANGERS_RATE)

    def _count(self, client: str, rate: float) -> None:
        now = time.monotonic()
        with self._lock:
            full_at = max(self._full_at.get(client, now), now)
            if full_at - now >= BURST_S:
                raise Refused("rate_limited", f"The limit is {rate:g} requests a second.", "Wait, then try again.")
            if len(self._full_at) >= REMEMBERED:
                self._full_at = {known: at for known, at in self._full_at.items() if at > now}
            self._full_at[client] = full_at + 1 / rate


async def body_of(request: Request, limit_bytes: int) -> bytes:
    too_large = BadInput("body_too_large", f"The limit on this request is {limit_bytes:,} bytes.", "Send less.")
    if int(request.headers.get("content-length", 0)) > limit_bytes:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit_bytes:
            raise too_large
    return bytes(body)
