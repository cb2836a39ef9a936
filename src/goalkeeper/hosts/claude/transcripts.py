"""Finding out what an attempt of Claude Code has used.

Requests are counted one by one, from the stream and the transcripts, and priced from the table. Claude Code's own
totals have its prices and any request that those leave out, but come only when it ends in good order.
"""

import glob
import time
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec

from goalkeeper.hosts.claude.bill import Counts, highest, squared, total
from goalkeeper.hosts.metering import COMPACTION, SIDE_REQUESTS, UsageMeter
from goalkeeper.hosts.records import Count, Dollars, Instant, Tail, first_record
from goalkeeper.kernel.budget.usage import Spend, Usage

_FLUSH_S = 2.0  # a last request that is not there by then will not come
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
    """A side request is recorded as two of these: what was sent, and what came back."""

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


class Transcripts:
    def __init__(self, home: Path, session: str, since: datetime, meter: UsageMeter) -> None:
        self.resumable = False
        self.compactions_charged = 0
        self.ended: set[str] = set()  # the message ids and entry ids of requests whose last counts are in
        self._home = home
        self._session = session
        self._since = since
        self._meter = meter
        self._transcript: Path | None = None
        self._tails: dict[Path, Tail[_Entry]] = {}
        self._requests: dict[str, Spend] = {}
        self._side_models: dict[str, str] = {}
        self._results: dict[str, Counts] = {}
        self._has_changed = False
        # The transcript's totals run over the whole session. They are of no use without one from the attempt's start.
        self._attempt_begun = False
        self._session_before: dict[str, Counts] | None = {}
        self._session_after: dict[str, Counts] = {}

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
        self._requests[message_id] = self._meter.prices.price(
            highest(counts, Counts.of(known.usage)).usage, known.model, known.agent
        )
        self._has_changed = True

    def tokens_of(self, message_id: str) -> int:
        return sum(self._requests[message_id].usage.counts) if message_id in self._requests else 0

    def add_result(self, models: Mapping[str, ModelUsage]) -> None:
        self._results = _added(self._results, models)
        self._has_changed = True

    def read(self) -> None:
        """Read what is new in the files, and bring the meter up to date."""
        self._read_files()
        self._restate()

    def _restate(self) -> None:
        if self._has_changed:
            self._has_changed = False
            self._meter.restate(squared(list(self._requests.values()), self._totals(), self._meter.prices))

    def _read_files(self) -> None:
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
        self._read_files()
        for tail in self._tails.values():
            tail.finish()
        self._restate()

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
            self._has_changed = True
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
            agent = COMPACTION if call.source == "compact" else call.source or SIDE_REQUESTS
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


class PendingUsage:
    """The requests that the stream has told of, and whose counts the transcripts, which lag, do not yet hold."""

    def __init__(self, transcripts: Transcripts) -> None:
        self._transcripts = transcripts
        self._latest: dict[str, str] = {}  # the message id of each running sub-agent's latest request
        self._reports: dict[str, float] = {}  # the entry ids of finished sub-agents' last requests, and when they ended
        self._compactions_before: int | None = None  # set while it compacts

    @property
    def is_recorded(self) -> bool:
        self._reports = {entry: at_s for entry, at_s in self._reports.items() if time.monotonic() - at_s < _FLUSH_S}
        awaited = {*self._latest.values(), *self._reports}
        return awaited <= self._transcripts.ended and self._compactions_before != self._transcripts.compactions_charged

    def sub_agent_spoke(self, agent: str, message_id: str) -> None:
        self._latest[agent] = message_id

    def sub_agent_ended(self, agent: str, report_entries: list[str]) -> None:
        self._latest.pop(agent, None)
        self._reports |= dict.fromkeys(report_entries, time.monotonic())

    def status_changed(self, compacting: bool) -> None:
        if not compacting:
            self._compactions_before = None
        elif self._compactions_before is None:
            self._compactions_before = self._transcripts.compactions_charged
