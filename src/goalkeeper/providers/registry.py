"""The providers by name, and the way from a query or an effect to the one that it is for."""

from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.plugins import Registry
from goalkeeper.providers.base import Effect, Provider, Query, Seen, Surroundings

_PROVIDERS = Registry(
    "provider",
    "providers",
    {
        "file": "goalkeeper.providers.files:Files",
        "git": "goalkeeper.providers.git:GitRemotes",
        "github": "goalkeeper.providers.github.provider:GitHub",
        "gitlab": "goalkeeper.providers.gitlab.provider:GitLab",
        "notice": "goalkeeper.providers.notices:Notices",
    },
)


class Outside:
    """All providers as one. Each is made on first use and then kept, with whatever it remembers."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._made: dict[str, Provider] = {}

    def observe(self, query: Query[Seen]) -> Seen:
        return self._provider(query.provider).observe(query)

    def act(self, effect: Effect, marker: str) -> None:
        self._provider(effect.provider).act(effect, marker)

    def read_back(self, effect: Effect, marker: str) -> Observation:
        return self._provider(effect.provider).read_back(effect, marker)

    def _provider(self, name: str) -> Provider:
        if name not in self._made:
            self._made[name] = _PROVIDERS.make(name, Provider, self._surroundings)
        return self._made[name]
