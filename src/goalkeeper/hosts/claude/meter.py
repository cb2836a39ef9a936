"""What an attempt of Claude Code has used.

Requests are counted one by one, from the stream and the transcripts, and priced from the table. Claude Code's own
totals have its prices and any request that those leave out, but come only when it ends in good order.
"""

import glob
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec

from goalkeeper.hosts.claude.bill import Counts, highest, squared, total
from goalkeeper.hosts.prices import Prices
from goalkeeper.hosts.records import Count, Dollars, Instant, Tail, first_record
from goalkeeper.hosts.usage_meter import COMPACTION, Tally
from goalkeeper.kernel.budget.usage import Spend, Usage

_SIDE_CALLS = "subagents/model-calls/calls.jsonl.record"


class _OutputDetails(msgspec.Struct):
    thinking_tokens: Count = 0


class RequestUsage(msgspec.Struct):
    input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    output_tokens: Count | None = None
    output_tokens_details: _OutputDetails | None = None


class ModelUsage(msgspec.Struct, rename="camel"):
    input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    output_tokens: Count = 0
    thinking_tokens: Count = 0
    cost_usd: Dollars = msgspec.field(default=0.0, name="costUSD")
    cost_basis: str = ""
    context_window: Count | None = None


class _Message(msgspec.Struct):
    id: str = ""
    model: str = ""
    stop_reason: str | None = None
    usage: RequestUsage | None = None


class _Attachment(msgspec.Struct):
    """Half of a side request."""

    source: str = ""
    sent: _Message | None = None
    came: _Message | None = None


class _Entry(msgspec.Struct, rename="camel"):
    type: str
    uuid: str = ""
    timestamp: Instant | None = None
    message: _Message | None = None
    attachment: _Attachment | None = None
    model_usage: dict[str, ModelUsage] = {}
    has_unknown_model_cost: bool = False


class _SubAgent(msgspec.Struct):
    description: str = ""


class Meter:
    def __init__(self, home: Path, session: str, since: datetime, prices: Prices) -> None:
        self.resumable = False
        self.compactions_charged = 0
        self.ended: set[str] = set()  # the message ids and entry ids of requests whose last counts are in
        self._home = home
        self._session = session
        self._since = since
        self._prices = prices
        self._transcript: Path | None = None
        self._tails: dict[Path, Tail[_Entry]] = {}
        self._requests: dict[str, Spend] = {}
        self._side_models: dict[str, str] = {}
        self._results: dict[str, Counts] = {}
        self._tally: Tally | None = None
        # The transcript's totals run over the whole session. They are of no use without one from the attempt's start.
        self._attempt_begun = False
        self._session_before: dict[str, Counts] | None = {}
        self._session_after: dict[str, Counts] = {}

    @property
    def tally(self) -> Tally:
        self._tally = self._tally or Tally(squared(list(self._requests.values()), self._totals(), self._prices))
        return self._tally

    def add_request(self, message_id: str, usage: RequestUsage, model: str = "", agent: str = "") -> None:
        """A request is reported many times, with counts that only grow."""
        counts = Counts(
            usage.input_tokens or 0,
            usage.cache_read_input_tokens or 0,
            usage.cache_creation_input_tokens or 0,
            usage.output_tokens or 0,
            usage.output_tokens_details.thinking_tokens if usage.output_tokens_details else 0,
        )
        known = self._requests.get(message_id) or Spend(Usage(), _plain(model), agent)
        self._requests[message_id] = self._prices.price(
            highest(counts, Counts.of(known.usage)).usage, known.model, known.agent
        )
        self._tally = None

    def tokens_of(self, message_id: str) -> int:
        return sum(self._requests[message_id].usage.counts) if message_id in self._requests else 0

    def add_result(self, models: Mapping[str, ModelUsage]) -> None:
        self._results = _added(self._results, models)
        self._tally = None

    def read(self) -> None:
        pattern = f"projects/*/{glob.escape(self._session)}.jsonl"
        self._transcript = self._transcript or next(self._home.glob(pattern), None)
        if self._transcript is None:
            return
        folder = self._transcript.with_suffix("")
        for path in (self._transcript, folder / _SIDE_CALLS, *folder.glob("subagents/**/*.jsonl")):
            if path not in self._tails:
                agent = "" if path == self._transcript else _name_of(path)
                self._tails[path] = Tail(path, _Entry, partial(self._add_entry, agent))
            self._tails[path].read()

    def finish(self) -> None:
        self.read()
        for tail in self._tails.values():
            tail.finish()

    def _totals(self) -> dict[str, Counts]:
        totals = dict(self._results)
        if self._session_before is not None:
            for model, after in self._session_after.items():
                saved = after.beyond(self._session_before.get(model, Counts()))
                totals[model] = highest(saved, totals.get(model, Counts()))
        return {model: counts for model, counts in totals.items() if any(counts)}

    def _add_entry(self, agent: str, entry: _Entry) -> None:
        self.resumable |= entry.type == "user" and not agent
        message = entry.message
        if entry.type == "cost-state":
            self._session_after = _added({}, entry.model_usage, guessed=entry.has_unknown_model_cost)
            self._tally = None
            if not self._attempt_begun:
                self._session_before = self._session_after
        elif entry.timestamp and entry.timestamp >= self._since:
            self._attempt_begun = True
            if message and message.usage:
                self.add_request(message.id, message.usage, message.model, agent)
                self.ended.update([entry.uuid, message.id] if message.stop_reason else [entry.uuid])
            elif entry.attachment:
                self._add_side_call(entry.uuid, entry.attachment)
        elif message and message.usage and not agent and not self._attempt_begun:
            self._session_before = None

    def _add_side_call(self, entry_id: str, call: _Attachment) -> None:
        if call.sent:
            self._side_models[call.source] = call.sent.model
        if call.came and call.came.usage:
            agent = COMPACTION if call.source == "compact" else call.source or "side requests"
            self.add_request(entry_id, call.came.usage, self._side_models.get(call.source, ""), agent)
            self.compactions_charged += agent == COMPACTION


def _name_of(transcript: Path) -> str:
    about = first_record(transcript.with_suffix(".meta.json"), _SubAgent)
    return (about and about.description) or "sub-agent"


def _plain(model: str) -> str:
    """Totals name a model with a suffix such as `[1m]`, which replies do not."""
    return model.partition("[")[0]


def _added(totals: Mapping[str, Counts], models: Mapping[str, ModelUsage], guessed: bool = False) -> dict[str, Counts]:
    """For a model that it does not know, Claude Code guesses a cost, which is left out."""
    sums = dict(totals)
    for name, model in models.items():
        counts = Counts(
            model.input_tokens,
            model.cache_read_input_tokens,
            model.cache_creation_input_tokens,
            model.output_tokens,
            model.thinking_tokens,
            0 if guessed or model.cost_basis == "unknown" else round(model.cost_usd * 1e9),
        )
        sums[_plain(name)] = total([sums.get(_plain(name), Counts()), counts])
    return sums
