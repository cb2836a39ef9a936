"""An attempt's model requests, priced one by one and summed by model and agent."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from goalkeeper.hosts.prices import Prices
from goalkeeper.hosts.wording import one_line
from goalkeeper.kernel.budget.usage import Spend, Usage

COMPACTION = "compaction"  # the agent's name for the request in which a host sums up its context
OTHERS = "(others)"
# Every reading goes into the log, and an agent can make up names.
_MOST_SPENDS = 24
_MOST_MODELS = 8
_NAME_WIDTH = 80


class UsageMeter:
    """`env` is the turn's. Raises BadInput if the owner's prices.toml is bad."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._prices = Prices(env)
        self._tally = Tally()

    @property
    def usage(self) -> Usage:
        return self._tally.usage

    @property
    def spends(self) -> tuple[Spend, ...]:
        return self._tally.spends

    def add(self, usage: Usage, *, model: str = "", agent: str = "", priced: bool = False) -> None:
        """One model request. `priced`: the host named its cost, which is in `usage.usd`."""
        self._tally.add(self._prices.price(usage, model[: 4 * _NAME_WIDTH], agent, priced=priced))


class Tally:
    """Sums of what is already priced. Past a bound, new agents share one name, and then new models do."""

    def __init__(self, spends: Iterable[Spend] = ()) -> None:
        self._usage = Usage()
        self._spends: dict[tuple[str, str], Spend] = {}
        for spend in spends:
            self.add(spend)

    @property
    def usage(self) -> Usage:
        return replace(self._usage, usd=round(self._usage.usd, 9))  # the same in whatever order it was summed

    @property
    def spends(self) -> tuple[Spend, ...]:
        return tuple(self._spends.values())

    def add(self, spend: Spend) -> None:
        if spend.usage == Usage():
            return
        self._usage += spend.usage
        key = self._key(one_line(spend.model, _NAME_WIDTH), one_line(spend.agent, _NAME_WIDTH))
        before = self._spends.get(key, Spend(Usage()))
        self._spends[key] = Spend(before.usage + spend.usage, *key, before.dollars + spend.dollars)

    def _key(self, model: str, agent: str) -> tuple[str, str]:
        if (model, agent) in self._spends or len(self._spends) < _MOST_SPENDS:
            return model, agent
        models = list(dict.fromkeys([*(known for known, _ in self._spends), model]))[:_MOST_MODELS]
        return model if model in models else OTHERS, agent and OTHERS
