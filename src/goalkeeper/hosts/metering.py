"""An attempt's requests as a host tells them, each charged once."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from goalkeeper.hosts.base import Assignment, Progress
from goalkeeper.hosts.records import Count, Dollars, EpochSeconds, Tail
from goalkeeper.hosts.usage_meter import UsageMeter
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.sandbox.capture import MIB

PLUGINS = Path(__file__).parent / "plugins"
_LOG_BYTES = 32 * MIB


class Request(msgspec.Struct, kw_only=True):
    """Five disjoint counts. With none, it only tells something about the session."""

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


class Meter:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.charged = UsageMeter(env)
        self.last: Request | None = None
        self._charged: set[str] = set()
        self._context = self._window = self._compactions = 0

    def add(self, request: Request) -> None:
        self.last = request
        self._window = request.window or self._window
        self._compactions += request.compacted
        usage = request.usage
        if not any(usage.counts) or request.id in self._charged:
            return
        if request.id:
            self._charged.add(request.id)
        self.charged.add(usage, model=request.model, agent=request.agent, priced=request.usd > 0)
        if not request.agent:
            self._context = sum(usage.counts)

    def top_up(self, total: Usage, charged: Usage, *, model: str = "", agent: str = "") -> None:
        """Charges the part of a host's own `total` that was not seen request by request."""
        fresh, read, write, output, reasoning = (max(0, count) for count in (total - charged).counts)
        self.charged.add(Usage(fresh, read, write, output, reasoning), model=model, agent=agent)

    def progress(self, session: str | None, doing: str) -> Progress:
        usage, spends = self.charged.usage, self.charged.spends
        return Progress(session, usage, doing, self._context, self._window or None, self._compactions, spends)


class PluginLog:
    """What Goalkeeper's plugin reports from inside a host, held against the host's own stream.

    The plugin may not have loaded, and the agent can write its file. So the charge is never less than the stream's.
    """

    def __init__(self, assignment: Assignment, meter: Meter) -> None:
        self._meter = meter
        self._model = assignment.model or ""
        self._tail = Tail(assignment.usage_file, Request, self._on_record, _LOG_BYTES)
        self._loaded = False
        self._streamed = Usage()

    def read(self) -> None:
        self._tail.read()

    def streamed(self, request: Request) -> None:
        self.read()
        self._streamed += request.usage
        if not self._loaded:
            self._meter.add(msgspec.structs.replace(request, model=self._model))

    def finish(self) -> None:
        self._tail.finish()
        self._meter.top_up(self._streamed, self._meter.charged.usage, model=self._model)

    def _on_record(self, request: Request) -> None:
        self._loaded = True
        self._meter.add(request)


def prepare_plugin(assignment: Assignment) -> dict[str, str]:
    """Returns the variables that the plugin needs."""
    (assignment.exchange / "reminder.txt").write_text(assignment.reminder, encoding="utf-8", errors="replace")
    return {"GOALKEEPER_USAGE": str(assignment.usage_file)}
