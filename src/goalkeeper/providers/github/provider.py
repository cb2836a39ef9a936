"""GitHub as a provider."""

from collections.abc import Iterator
from contextlib import contextmanager

from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.providers.base import Effect, Query, Seen, Surroundings, digest_of, not_offered
from goalkeeper.providers.github.address import Address
from goalkeeper.providers.github.failures import BadToken, NoPermission, NotFound
from goalkeeper.providers.github.session import Read, RepositorySession, Write
from goalkeeper.providers.github.transport import Transport


class GitHub:
    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._sessions: dict[Address, RepositorySession] = {}

    def observe(self, query: Query[Seen]) -> Seen:
        if not isinstance(query, Read):
            raise not_offered(query)
        with self._session(query.repository) as session:
            seen: Seen = query.ask(session)
        return seen

    def act(self, effect: Effect, marker: str) -> None:
        write = _as_write(effect)
        with self._session(write.repository) as session:
            write.do(session, marker)

    def read_back(self, effect: Effect, marker: str) -> Observation:
        write = _as_write(effect)
        with self._session(write.repository) as session:
            url = write.find(session, marker) or ""
        return Observation(bool(url), digest_of(url.encode()), url)

    @contextmanager
    def _session(self, address: Address) -> Iterator[RepositorySession]:
        if address not in self._sessions:
            self._sessions[address] = RepositorySession(Transport(address, self._surroundings))
        session = self._sessions[address]
        session.writers = {}
        try:
            yield session
        except (BadToken, NoPermission, NotFound):  # by the next call, gh may have a better token
            self._sessions.pop(address, None)
            raise


def _as_write(effect: Effect) -> Write:
    if not isinstance(effect, Write):
        raise not_offered(effect)
    return effect
