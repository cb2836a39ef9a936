"""The events that `codex exec --json` prints."""

import re
import shlex
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from msgspec.structs import replace

from goalkeeper.hosts.base import Assignment, Progress
from goalkeeper.hosts.codex.rollouts import Rollouts, Tokens
from goalkeeper.hosts.records import SessionId, parse
from goalkeeper.hosts.streaming import StreamFollower, kind_by_words
from goalkeeper.hosts.wording import indented, with_last_words
from goalkeeper.kernel.budget.usage import Spend
from goalkeeper.kernel.turns.failure import Failure, FailureKind
from goalkeeper.sandbox.capture import Capture

# Codex obeys a Retry-After of any length, in silence. A retry that works may also think for minutes before it speaks.
RETRY_PATIENCE_S = 300
# An HTTP status comes first, because the server's own words follow it and may be anything.
_KINDS: tuple[tuple[str, FailureKind], ...] = (
    (r"flagged for possible \w+ risk|policy violation|^invalid prompt", "lasting"),  # it would be refused again
    (r"status:? 401\b", "auth"),
    (r"status:? (408|409|429|5\d\d)\b", "overloaded"),
    (r"context window|context_length_exceeded|ran out of room", "overflow"),
    (r"status:? 4\d\d\b|^\s*\{", "lasting"),  # of a 400, Codex gives only the body
    (r"hit your usage limit", "usage_limit"),
    (r"access token|refresh token|(sign|log) in again|missing environment variable", "auth"),
    (r"quota exceeded|out of credits|spend cap|upgrade to", "lasting"),
    (r"high demand|at capacity|overloaded|rate limit|connection|disconnected|timed out|sending request", "overloaded"),
)
_RESET = re.compile(r"try again at (?:(\w{3} \d{1,2})\w\w, (\d{4}) )?(\d{1,2}:\d\d [AP]M)", re.IGNORECASE)
_MINUTE = timedelta(minutes=1)


class _Change(msgspec.Struct):
    path: str


class _Error(msgspec.Struct):
    message: str = ""


class _Item(msgspec.Struct):
    type: str
    text: str = ""
    message: str = ""
    command: str = ""
    aggregated_output: str = ""
    exit_code: int | None = None
    changes: list[_Change] = []
    server: str = ""
    tool: str = ""
    query: str = ""
    error: _Error | None = None


class _Event(msgspec.Struct):
    type: str
    thread_id: SessionId | None = None
    message: str = ""
    item: _Item | None = None
    error: _Error = msgspec.field(default_factory=_Error)
    usage: Tokens = msgspec.field(default_factory=Tokens)


class CodexFollower(StreamFollower[_Event]):
    title = "Codex"
    shape = _Event

    def __init__(self, assignment: Assignment, log: Capture, home: Path) -> None:
        super().__init__(assignment, log)
        self._home = home
        self._resumed = assignment.session
        self._since = datetime.now(UTC)
        self._thread: str | None = None
        self._rollouts: Rollouts | None = None
        self._last_event: _Event | None = None
        self._last_event_s = time.monotonic()
        self._closing: _Event | None = None

    def poll(self) -> Progress:
        if self._rollouts is None:
            return Progress()
        self._rollouts.read()
        self.session = self._thread if self._rollouts.found and not self._lost_session() else None
        progress = super().poll()
        if self._closing and not progress.spends and any((usage := self._closing.usage.disjoint()).counts):
            # There are no session files. On a resume the stream's total is too high, but it is never too low.
            return replace(progress, usage=usage, spends=(Spend(usage),))
        return progress

    def has_caught_up(self, waited_s: float) -> bool:
        return self._rollouts is not None and self._rollouts.catch_up()

    def hopeless(self) -> Failure | None:
        last = self._last_event
        if last and last.type == "error" and time.monotonic() - self._last_event_s > RETRY_PATIENCE_S:
            return Failure("overloaded", f"Codex was still waiting to retry after {RETRY_PATIENCE_S} s: {last.message}")
        return self._lost_session()

    def settle(self) -> None:
        if self._rollouts:
            self._rollouts.finish()

    def take(self, event: _Event) -> None:
        self._last_event, self._last_event_s = event, time.monotonic()
        if event.type == "thread.started" and event.thread_id and self._thread is None:
            self._thread = event.thread_id
            self._rollouts = Rollouts(self._home, event.thread_id, self._since, self.meter)
        elif event.type in ("turn.completed", "turn.failed"):
            self._closing, self.closed = event, event.type == "turn.completed"
        elif event.type == "error":
            self.doing = event.message
        elif event.item:
            self.doing = _headline(event.item) or self.doing
            if event.item.type == "agent_message":
                self.answer = event.item.text

    def _lost_session(self) -> Failure | None:
        if self._resumed and self._thread and self._thread != self._resumed:
            return Failure("lost_session", f"Codex started a new thread instead of resuming {self._resumed}")
        return None

    def failure(self, exit_code: int, stderr: str) -> Failure | None:
        if lost := self._lost_session():
            return lost
        if self._closing and self._closing.type == "turn.failed":
            recorded_reset = self._rollouts.resets_at if self._rollouts else None
            return classify(self._closing.error.message, recorded_reset, datetime.now(UTC))
        # With no event yet, nothing that a model wrote can be on standard error.
        if self._resumed and self._last_event is None and "thread/resume" in stderr:
            return Failure("lost_session", with_last_words(f"Codex cannot resume {self._resumed}", stderr))
        return None


def describe(line: str) -> str | None:
    match event := parse(line, _Event):
        case _Event(type="thread.started" | "turn.started" | "turn.completed" | "item.updated"):
            return ""
        case _Event(type="error"):
            return f"error: {event.message}"
        case _Event(type="turn.failed"):
            return f"failed: {event.error.message}"
        case _Event(type="item.started", item=_Item() as item):  # shown at once, since it may never end
            return _headline(item) if item.type == "command_execution" else ""
        case _Event(type="item.completed", item=_Item(type="command_execution") as item):
            return indented(item.aggregated_output.rstrip() + (f"\n(exit {item.exit_code})" if item.exit_code else ""))
        case _Event(type="item.completed", item=_Item() as item):
            return f"{_headline(item)}\n{indented(item.error.message)}" if item.error else _headline(item)
    return None


def _headline(item: _Item) -> str:
    match item.type:
        case "command_execution":
            return f"$ {_unwrapped(item.command)}"
        case "file_change":
            return "edit " + ", ".join(change.path for change in item.changes)
        case "mcp_tool_call":
            return f"call {item.server} {item.tool}"
        case "collab_tool_call":
            return f"sub-agent: {item.tool}"
        case "web_search":
            return f"search {item.query}"
        case "error":
            return f"warning: {item.message}"
    return item.text


def _unwrapped(command: str) -> str:
    """The model's own command, which Codex reports as `/bin/bash -lc '…'`."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[1] in ("-lc", "-c") else command


def classify(message: str, recorded_reset: datetime | None, now: datetime) -> Failure:
    """Tell the kind of a failure from the message that Codex itself wrote, which is all that its events give.

    `recorded_reset` is the time that the session file gives for an exhausted allowance, if it gives one.
    """
    kind = kind_by_words(_KINDS, message) or "crash"
    if kind != "usage_limit":
        return Failure(kind, message)
    stated = _stated_reset(message, now)
    if stated is None or (recorded_reset and recorded_reset >= stated):
        return Failure(kind, message, recorded_reset)
    return Failure(kind, message, stated + _MINUTE)  # the seconds were cut off


def _stated_reset(message: str, now: datetime) -> datetime | None:
    """Codex gives local time, and the date only when that is not today."""
    found = _RESET.search(message)
    if not found:
        return None
    day = f"{found[1]} {found[2]}" if found[1] else f"{now.astimezone():%b %d %Y}"
    try:
        local = datetime.strptime(f"{day} {found[3]}", "%b %d %Y %I:%M %p")
        return max(local.replace(fold=fold).astimezone(UTC) for fold in (0, 1))  # the later of an hour that repeats
    except (ValueError, OverflowError):
        return None
