"""The usage meter: an attempt's model requests, priced one by one and summed by model and agent."""

from collections.abc import Iterable, Mapping

import msgspec
from msgspec.structs import replace

from goalkeeper.hosts.base import Progress
from goalkeeper.hosts.prices import Prices
from goalkeeper.hosts.records import Count, Dollars, EpochSeconds
from goalkeeper.hosts.wording import one_line
from goalkeeper.kernel.budget.usage import Spend, Usage

COMPACTION = "compaction"  # the agent's name for the request in which a host sums up its context
SIDE_REQUESTS = "side requests"  # the agent's name for what a host bills and never reported request by request
OTHERS = "(others)"
# Every reading goes into the log, and an agent can make up names.
_MOST_SPENDS = 24
_MOST_MODELS = 8
_NAME_WIDTH = 80


class Request(msgspec.Struct, kw_only=True):
    """A model request's tokens, in five disjoint counts. With none, it only tells something about the session."""

    id: str = ""  # a request that is told again under the same id is not charged again
    model: str = ""
    agent: str = ""  # empty is the main conversation
    input: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    output: Count = 0
    reasoning: Count = 0
    usd: Dollars = 0.0  # the host's own figure, where 0 means that it has none
    window: Count = 0
    compacted: bool = False
    retry_at: EpochSeconds = 0  # the request failed with `message`, and the host sleeps until then
    message: str = ""

    @property
    def usage(self) -> Usage:
        return Usage(self.input, self.cache_read, self.cache_write, self.output, self.reasoning, self.usd)


class SpendTotals:
    """Sums of priced requests by model and agent. Past a bound, new agents share one name, and then new models do."""

    def __init__(self, spends: Iterable[Spend] = ()) -> None:
        self.restate(spends)

    def restate(self, spends: Iterable[Spend]) -> None:
        """Replace all that was charged, for a host that corrects what it reported earlier."""
        self._usage = Usage()
        self._spends: dict[tuple[str, str], Spend] = {}
        for spend in spends:
            self._include(spend)

    @property
    def usage(self) -> Usage:
        return replace(self._usage, usd=round(self._usage.usd, 9))  # the same in whatever order it was summed

    @property
    def spends(self) -> tuple[Spend, ...]:
        return tuple(self._spends.values())

    def _include(self, spend: Spend) -> None:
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


class UsageMeter(SpendTotals):
    """Every host's follower charges one of these, and the runner reads it as `Progress`."""

    def __init__(self, env: Mapping[str, str]) -> None:
        """`env` is the turn's environment. Raises BadInput if the owner's prices.toml is bad."""
        super().__init__()
        self.prices = Prices(env)
        self.last: Request | None = None
        # These three describe the main conversation, as in `Progress`.
        self.context = 0
        self.window: int | None = None
        self.compactions = 0
        self._charged_ids: set[str] = set()

    def progress(self, session: str | None, doing: str) -> Progress:
        return Progress(session, self.usage, doing, self.context, self.window, self.compactions, self.spends)

    def add(self, request: Request) -> None:
        """Take in a request as the host reports it."""
        self.last = request
        self.window = request.window or self.window
        self.compactions += request.compacted
        usage = request.usage
        if not any(usage.counts) or request.id in self._charged_ids:
            return
        if request.id:
            self._charged_ids.add(request.id)
        self.charge(usage, model=request.model, agent=request.agent, priced=request.usd > 0)
        if not request.agent:
            self.context = sum(usage.counts)

    def charge(self, usage: Usage, *, model: str = "", agent: str = "", priced: bool = False) -> Spend:
        """Charge the tokens of one request. With `priced`, the host has named their cost in `usage.usd`."""
        spend = self.prices.price(usage, model[: 4 * _NAME_WIDTH], agent, priced=priced)
        self._include(spend)
        return spend

    def top_up(self, total: Usage, charged: Usage, *, model: str = "", agent: str = "") -> None:
        """Charge the part of a host's own `total` that was not seen request by request."""
        fresh, read, write, output, reasoning = (max(0, count) for count in (total - charged).counts)
        self.charge(Usage(fresh, read, write, output, reasoning), model=model, agent=agent)
