"""Codex's session files. They alone count every request as it ends, those of sub-agents and failed turns included."""

import glob
import os
import time
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from goalkeeper.hosts.metering import COMPACTION, UsageMeter
from goalkeeper.hosts.records import Count, EpochSeconds, Instant, Tail, first_record
from goalkeeper.kernel.budget.usage import Spend, Usage
from goalkeeper.sandbox.places import real

_SEARCH_EVERY_S = 0.5
_DAYS = "sessions/*/*/*"
_TOOL_CALLS = ("function_call", "custom_tool_call")
_TURN_EDGES = ("task_started", "task_complete", "turn_aborted", "token_count")


class Tokens(msgspec.Struct):
    input_tokens: Count = 0  # with the next two
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0  # with the next
    reasoning_output_tokens: Count = 0

    def disjoint(self) -> Usage:
        return Usage(
            input=max(0, self.input_tokens - self.cached_input_tokens - self.cache_write_input_tokens),
            cache_read=self.cached_input_tokens,
            cache_write=self.cache_write_input_tokens,
            output=max(0, self.output_tokens - self.reasoning_output_tokens),
            reasoning=self.reasoning_output_tokens,
            unpriced=self.input_tokens + self.output_tokens > 0,
        )


class _Window(msgspec.Struct):
    used_percent: float = 0
    resets_at: EpochSeconds | None = None


class _Limits(msgspec.Struct):
    primary: _Window | None = None
    secondary: _Window | None = None


class _Payload(msgspec.Struct):
    session_id: str = ""  # the root thread, in a sub-agent's file too
    type: str = ""
    thread_id: str = ""
    agent_path: str | None = None
    agent_nickname: str | None = None
    model: str | None = None
    response_id: str | None = None
    compaction_response_id: str | None = None
    cwd: str = ""
    originator: str = ""
    usage: Tokens | None = None
    rate_limits: _Limits | None = None
    model_context_window: Count | None = None


class _Record(msgspec.Struct):
    timestamp: Instant
    type: str
    payload: _Payload


class Rollouts:
    """What a thread and its sub-agents have recorded since a given time."""

    def __init__(self, home: Path, thread: str, since: datetime, meter: UsageMeter) -> None:
        self.resets_at: datetime | None = None  # when every exhausted allowance is back
        self._home = home
        self._thread = thread
        self._since = since
        self._root: Path | None = None
        self._tails: list[Tail[_Record]] = []
        self._identified: set[Path] = set()
        self._next_search_s = 0.0
        self._meter = meter
        self._requests: dict[str, Spend] = {}
        self._models: dict[Path, str] = {}  # an older Codex names it for each turn, and not for each request
        self._mid_request: set[Path] = set()  # a tool can end before the request that called it

    @property
    def found(self) -> bool:
        return self._root is not None

    def read(self) -> None:
        if time.monotonic() >= self._next_search_s:
            self._search()
        for tail in self._tails:
            tail.read()

    def catch_up(self) -> bool:
        """Reads all there is, and tells whether every request that called a tool has its usage."""
        self._next_search_s = 0.0
        self.read()
        return not self._mid_request

    def finish(self) -> None:
        self._search()
        for tail in self._tails:
            tail.finish()

    def _search(self) -> None:
        self._root = self._root or next(self._home.glob(f"{_DAYS}/rollout-*-{glob.escape(self._thread)}.jsonl"), None)
        if self._root is None:
            return
        self._next_search_s = time.monotonic() + _SEARCH_EVERY_S
        days = [day for day in self._home.glob(_DAYS) if day >= self._root.parent]
        for path in (path for day in days for path in day.glob("rollout-*.jsonl")):
            if path not in self._identified and _changed_since(path, self._since):
                self._identify(path)

    def _identify(self, path: Path) -> None:
        if opening := first_record(path, _Record):
            self._identified.add(path)
            if opening.payload.session_id == self._thread:
                name = opening.payload.agent_path or opening.payload.agent_nickname or "sub-agent"
                agent = "" if path == self._root else name.removeprefix("/root/")
                self._tails.append(Tail(path, _Record, partial(self._add, path, agent)))

    def _add(self, path: Path, agent: str, record: _Record) -> None:
        payload = record.payload
        if record.timestamp < self._since:
            return
        self._charge(path, agent, record)
        if payload.type in _TOOL_CALLS:
            self._mid_request.add(path)
        elif payload.usage or payload.type in _TURN_EDGES:
            self._mid_request.discard(path)
        if path == self._root:
            self._measure_context(record)
        if limits := payload.rate_limits:
            windows = (limits.primary, limits.secondary)
            resets = [
                window.resets_at for window in windows if window and window.resets_at and window.used_percent >= 100
            ]
            self.resets_at = datetime.fromtimestamp(max(resets), UTC) if resets else None

    def _charge(self, path: Path, agent: str, record: _Record) -> None:
        payload = record.payload
        self._models[path] = payload.model or self._models.get(path, "")
        # A sub-agent's file may open with a copy of its parent's history.
        if record.type == "token_usage_record" and payload.usage and payload.thread_id in path.name:
            key = payload.response_id or ""
            key = f"{key} {len(self._requests)}" if key in self._requests else key  # a gateway may repeat its ids
            self._requests[key] = self._meter.charge(payload.usage.disjoint(), model=self._models[path], agent=agent)
        elif (summing_up := payload.compaction_response_id) and summing_up in self._requests:
            self._requests[summing_up] = replace(self._requests[summing_up], agent=COMPACTION)
            self._meter.restate(self._requests.values())

    def _measure_context(self, record: _Record) -> None:
        payload = record.payload
        self._meter.window = payload.model_context_window or self._meter.window
        if record.type == "token_usage_record" and payload.usage:
            self._meter.context = payload.usage.input_tokens + payload.usage.output_tokens or self._meter.context
        elif record.type == "compacted":
            self._meter.compactions += 1


def thread_started_in(workspace: Path, home: Path, since: datetime) -> str | None:
    """The thread of an attempt whose runner died before it could note the id."""
    for path in sorted(home.glob(f"{_DAYS}/rollout-*.jsonl")):
        opening = first_record(path, _Record) if _changed_since(path, since) else None
        if opening is None or opening.timestamp < since:
            continue
        if opening.payload.originator == "codex_exec" and opening.payload.cwd == str(real(workspace)):
            return opening.payload.session_id
    return None


def _changed_since(path: Path, since: datetime) -> bool:
    try:
        return os.lstat(path).st_mtime >= since.timestamp() - 2  # some file systems keep coarse times
    except OSError:
        return False
