"""The events that `opencode run --format json` prints."""

import time
from datetime import UTC, datetime

import msgspec

from goalkeeper.hosts.base import Assignment, Ending, Progress
from goalkeeper.hosts.metering import PluginLog, Request
from goalkeeper.hosts.records import Count, Dollars, SessionId, parse
from goalkeeper.hosts.streaming import StreamFollower, kind_of_status, tool_headline
from goalkeeper.hosts.wording import indented
from goalkeeper.kernel.turns.failure import Failure, FailureKind
from goalkeeper.sandbox.capture import Capture

# It obeys a Retry-After of any length, in silence. A longer wait is a used-up allowance, which the runner waits out.
RETRY_PATIENCE_S = 300
_BY_NAME: dict[str, FailureKind] = {"ProviderAuthError": "auth", "ContextOverflowError": "overflow"}


class _Cache(msgspec.Struct, frozen=True):
    read: Count = 0
    write: Count = 0


class _Tokens(msgspec.Struct, frozen=True):
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: _Cache = _Cache()


class _ToolState(msgspec.Struct, frozen=True):
    input: object = None
    output: str = ""
    error: str = ""


class _Part(msgspec.Struct, frozen=True):
    id: str = ""
    text: str = ""
    tool: str = ""
    state: _ToolState = _ToolState()
    reason: str = ""
    tokens: _Tokens = _Tokens()
    cost: Dollars = 0.0


class _Detail(msgspec.Struct, frozen=True, rename="camel"):
    message: str = ""
    status_code: int | None = None
    is_retryable: bool = False


class _Error(msgspec.Struct, frozen=True):
    name: str = ""
    data: _Detail = _Detail()


class _Event(msgspec.Struct):
    type: str
    session: SessionId | None = msgspec.field(name="sessionID", default=None)
    part: _Part = _Part()
    error: _Error = _Error()


class Follower(StreamFollower[_Event]):
    title = "OpenCode"
    shape = _Event

    def __init__(self, assignment: Assignment, log: Capture) -> None:
        super().__init__(assignment, log)
        self._plugin = PluginLog(assignment, self.meter)
        self._error: _Error | None = None

    def take(self, event: _Event) -> None:
        self.session = self.session or event.session
        part = event.part
        match event.type:
            case "step_start":
                self.closed, self._error = False, None  # it goes on after an overflow that a compaction has cured
            case "text":
                self.doing = self.answer = part.text
            case "tool_use":
                self.doing = tool_headline(part.tool, part.state.input)
            case "step_finish":
                self.closed = part.reason == "stop"
                self._plugin.streamed(_request(part))
            case "error":
                self._error = self._error or event.error

    def poll(self) -> Progress:
        self._plugin.read()
        return super().poll()

    def settle(self) -> None:
        self._plugin.finish()

    def hopeless(self) -> Failure | None:
        last = self.meter.last
        if last and last.retry_at > time.time() + RETRY_PATIENCE_S:
            return Failure("usage_limit", last.message, datetime.fromtimestamp(last.retry_at, UTC))
        return None

    def failure(self, exit_code: int, stderr: str) -> Failure | None:
        if self._error:
            return Failure(_kind(self._error), self._error.data.message or self._error.name)
        # With no event yet, nothing that a model wrote can be on standard error.
        if self.assignment.session and self.session is None and "Session not found" in stderr:
            return Failure("lost_session", f"OpenCode cannot resume {self.assignment.session}")
        return None

    def finish(self, exit_code: int, stderr: str) -> Ending:
        # It exits with 1 after any error, also one that it recovered from.
        return super().finish(0 if exit_code == 1 and self.closed else exit_code, stderr)


def describe(line: str) -> str | None:
    match event := parse(line, _Event):
        case _Event(type="step_start" | "step_finish" | "reasoning"):
            return ""
        case _Event(type="text"):
            return event.part.text
        case _Event(type="tool_use", part=_Part(tool=tool, state=state)):
            output = state.error or (state.output if tool == "bash" else "")
            return f"{tool_headline(tool, state.input)}\n{indented(output)}".rstrip()
        case _Event(type="error"):
            return f"error: {event.error.data.message or event.error.name}"
    return None


def _request(part: _Part) -> Request:
    tokens = part.tokens
    return Request(
        id=part.id,
        input=tokens.input,
        cache_read=tokens.cache.read,
        cache_write=tokens.cache.write,
        output=tokens.output,
        reasoning=tokens.reasoning,
        usd=part.cost,
    )


def _kind(error: _Error) -> FailureKind:
    if error.name in _BY_NAME:
        return _BY_NAME[error.name]
    if error.name != "APIError":
        return "crash"
    if error.data.status_code:
        return kind_of_status(error.data.status_code, error.data.message)
    return "overloaded" if error.data.is_retryable else "lasting"
