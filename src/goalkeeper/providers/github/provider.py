"""GitHub as a provider."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256

from goalkeeper.kernel.gates.observation import Observation
from goalkeeper.providers.base import Effect, Query, Seen, Surroundings, not_offered
from goalkeeper.providers.github.address import Address
from goalkeeper.providers.github.client import Client
from goalkeeper.providers.github.effects import Write
from goalkeeper.providers.github.failures import BadToken, NoPermission, NotFound
from goalkeeper.providers.github.queries import Read


class GitHub:
    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._clients: dict[Address, Client] = {}

    def observe(self, query: Query[Seen]) -> Seen:
        if not isinstance(query, Read):
            raise not_offered(query)
        with self._client(query.repository) as client:
            seen: Seen = query.ask(client)
        return seen

    def act(self, effect: Effect, marker: str) -> None:
        write = _as_write(effect)
        with self._client(write.repository) as client:
            write.do(client, marker)

    def read_back(self, effect: Effect, marker: str) -> Observation:
        write = _as_write(effect)
        with self._client(write.repository) as client:
            url = write.find(client, marker) or ""
        return Observation(bool(url), sha256(url.encode()).hexdigest(), url)

    @contextmanager
    def _client(self, address: Address) -> Iterator[Client]:
        client = self._clients.get(address) or self._clients.setdefault(address, Client(address, self._surroundings))
        client.session.writers = {}
        try:
            yield client
        except (BadToken, NoPermission, NotFound):  # by the next call, gh may have a better token
            self._clients.pop(address, None)
            raise


def _as_write(effect: Effect) -> Write:
    if not isinstance(effect, Write):
        raise not_offered(effect)
    return effect
