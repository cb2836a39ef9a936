"""What an attempt of Claude Code has used.

Requests are counted one by one, from the stream and the transcripts, which give no price and leave out side requests
such as a compaction. Claude Code's own totals have both, but come only when it ends in good order.
"""

import glob
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from goalkeeper.hosts.records import Count, Dollars, Instant, Tail
from goalkeeper.kernel.usage import Usage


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
    usage: RequestUsage | None = None


class _Entry(msgspec.Struct, rename="camel"):
    type: str
    timestamp: Instant | None = None
    message: _Message | None = None
    model_usage: dict[str, ModelUsage] = {}


class _Counts(NamedTuple):
    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0  # with thinking, which not every source tells apart
    thinking: int = 0
    nano_usd: int = 0


class Meter:
    def __init__(self, home: Path, session: str, since: datetime) -> None:
        self.resumable = False
        self._home = home
        self._session = session
        self._since = since
        self._transcript: Path | None = None
        self._tails: dict[Path, Tail[_Entry]] = {}
        self._requests: dict[str, _Counts] = {}
        self._results = _Counts()
        self._price_unknown = False
        # The transcript's totals run over the whole session.
        self._attempt_begun = False
        self._session_before = self._session_after = _Counts()

    @property
    def usage(self) -> Usage:
        saved = _Counts(
            *(after - before for after, before in zip(self._session_after, self._session_before, strict=True))
        )
        priced = _highest(self._results, saved)
        counts = _highest(priced, _sum(self._requests.values()))
        return Usage(
            input=counts.input,
            cache_read=counts.cache_read,
            cache_write=counts.cache_write,
            output=max(0, counts.output - counts.thinking),
            reasoning=counts.thinking,
            usd=counts.nano_usd / 1e9,
            unpriced=self._price_unknown or counts._replace(thinking=0) != priced._replace(thinking=0),
        )

    def add_request(self, message_id: str, usage: RequestUsage) -> None:
        """A request is reported many times, with counts that only grow."""
        counts = _Counts(
            usage.input_tokens or 0,
            usage.cache_read_input_tokens or 0,
            usage.cache_creation_input_tokens or 0,
            usage.output_tokens or 0,
            usage.output_tokens_details.thinking_tokens if usage.output_tokens_details else 0,
        )
        self._requests[message_id] = _highest(counts, self._requests.get(message_id, _Counts()))

    def tokens_of(self, message_id: str) -> int:
        counts = self._requests.get(message_id, _Counts())
        return counts.input + counts.cache_read + counts.cache_write + counts.output

    def add_result(self, models: dict[str, ModelUsage]) -> None:
        self._results = _sum([self._results, _total(models)])
        self._price_unknown |= any(model.cost_basis == "unknown" for model in models.values())

    def read(self) -> None:
        pattern = f"projects/*/{glob.escape(self._session)}.jsonl"
        self._transcript = self._transcript or next(self._home.glob(pattern), None)
        if self._transcript is None:
            return
        for path in (self._transcript, *self._transcript.with_suffix("").glob("subagents/**/*.jsonl")):
            if path not in self._tails:
                self._tails[path] = Tail(path, _Entry, self._add_entry)
            self._tails[path].read()

    def finish(self) -> None:
        self.read()
        for tail in self._tails.values():
            tail.finish()

    def _add_entry(self, entry: _Entry) -> None:
        self.resumable |= entry.type == "user"
        if entry.type == "cost-state":
            self._session_after = _total(entry.model_usage)
            if not self._attempt_begun:
                self._session_before = self._session_after
        elif entry.timestamp and entry.timestamp >= self._since:
            self._attempt_begun = True
            if entry.message and entry.message.usage:
                self.add_request(entry.message.id, entry.message.usage)


def _total(models: dict[str, ModelUsage]) -> _Counts:
    return _sum(
        _Counts(
            model.input_tokens,
            model.cache_read_input_tokens,
            model.cache_creation_input_tokens,
            model.output_tokens,
            model.thinking_tokens,
            round(model.cost_usd * 1e9),
        )
        for model in models.values()
    )


def _sum(counts: Iterable[_Counts]) -> _Counts:
    return _Counts(*map(sum, zip(*counts, strict=True)))


def _highest(one: _Counts, other: _Counts) -> _Counts:
    return _Counts(*map(max, one, other))
