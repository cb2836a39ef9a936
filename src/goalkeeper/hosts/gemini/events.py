"""The events that `gemini --output-format stream-json` prints."""

import re
from datetime import UTC, datetime, timedelta

import msgspec

from goalkeeper.hosts.base import Assignment, Progress
from goalkeeper.hosts.gemini.chats import Chats, folder_of
from goalkeeper.hosts.records import Count, SessionId, parse
from goalkeeper.hosts.streaming import StreamFollower, kind_of_status, tool_headline
from goalkeeper.hosts.wording import indented, with_last_words
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.sandbox.capture import Capture

SIDE_REQUESTS = "side requests"  # routing, loop checks and compaction, which no session file holds
_NOT_SIGNED_IN, _BAD_INPUT = 41, 42
_LASTING = (44, 52, 53, 55)  # its sandbox, its settings, the user's limit on turns, an untrusted folder
_USED_UP = re.compile(r"daily quota|quota will reset|exhausted your capacity", re.I)
_RESET = re.compile(r"reset after (?=\d)(?:(\d{1,4})h)?(?:(\d{1,4})m)?(?:(\d{1,6})(?:\.\d+)?s)?")


class _Tokens(msgspec.Struct):
    total_tokens: Count = 0
    input_tokens: Count = 0  # with cached ones
    cached: Count = 0
    output_tokens: Count = 0

    def disjoint(self) -> Usage:
        reasoning = max(0, self.total_tokens - self.input_tokens - self.output_tokens)
        return Usage(max(0, self.input_tokens - self.cached), self.cached, 0, self.output_tokens, reasoning)


class _Stats(msgspec.Struct):
    models: dict[str, _Tokens] = {}


class _Error(msgspec.Struct, frozen=True):
    message: str = ""


class _Event(msgspec.Struct):
    type: str
    session_id: SessionId | None = None
    role: str = ""
    content: str = ""
    tool_name: str = ""
    parameters: object = None
    output: str = ""
    status: str = ""
    message: str = ""
    error: _Error = _Error()
    stats: _Stats = msgspec.field(default_factory=_Stats)


class Follower(StreamFollower[_Event]):
    title = "Gemini CLI"
    shape = _Event

    def __init__(self, assignment: Assignment, log: Capture) -> None:
        super().__init__(assignment, log)
        self._since = datetime.now(UTC)
        self._chats: Chats | None = None
        self._result: _Event | None = None
        self._model_spoke = False
        self._complaint = ""

    def take(self, event: _Event) -> None:
        match event:
            case _Event(type="init", session_id=str(session)) if self._chats is None:
                self.session = session
                self._chats = Chats(folder_of(self.assignment.env), session, self._since, self.meter)
            case _Event(type="message", role="assistant"):
                self.answer += event.content
                self.doing, self._model_spoke = self.answer, True
            case _Event(type="tool_use"):
                self.doing, self._model_spoke = tool_headline(event.tool_name, event.parameters), True
                self.answer = ""
            case _Event(type="error"):
                self._complaint = event.message
            case _Event(type="result"):
                self._result, self.closed = event, event.status == "success"

    def poll(self) -> Progress:
        if self._chats:
            self._chats.read()
        return super().poll()

    def settle(self) -> None:
        self.poll()
        models = self._result.stats.models if self._result else {}
        for model, tokens in models.items():
            # The two sources may name a model differently, and then its requests must not be charged twice.
            if sum(self.meter.charged.usage.counts) >= sum(each.total_tokens for each in models.values()):
                break
            charged = sum((spend.usage for spend in self.meter.charged.spends if spend.model == model), Usage())
            self.meter.top_up(tokens.disjoint(), charged, model=model, agent=SIDE_REQUESTS)

    def failure(self, exit_code: int, stderr: str) -> Failure | None:
        if self.closed:
            # It sends no request that would overflow, and calls that a success.
            silent = self.assignment.session and not self._model_spoke
            return Failure("overflow", "Gemini CLI resumed its session and got no answer") if silent else None
        message = (self._result and self._result.error.message) or self._complaint
        message = message or with_last_words(f"Gemini CLI exited with code {exit_code}", stderr)
        if exit_code == _NOT_SIGNED_IN:
            return Failure("auth", message)
        if exit_code == _BAD_INPUT and self.assignment.session and self.session is None:
            return Failure("lost_session", message)
        if exit_code in _LASTING:
            return Failure("lasting", message)
        return _classify(exit_code, message) if self._result and self._result.status == "error" else None


def _classify(exit_code: int, message: str) -> Failure:
    """Its error event has no type. The exit code is the HTTP status, modulo 256."""
    status = exit_code + 256
    if status < 400:
        return Failure("overloaded" if "fetch failed" in message else "crash", message)
    if status == 429 and _USED_UP.search(message):
        return Failure("usage_limit", message, _reset_in(message))
    if status == 400 and re.search(r"API key (not valid|expired)", message):
        return Failure("auth", message)
    return Failure(kind_of_status(status, message), message)


def _reset_in(message: str) -> datetime | None:
    if not (found := _RESET.search(message)):
        return None
    hours, minutes, seconds = (int(part or 0) for part in found.groups())
    return datetime.now(UTC) + timedelta(hours=hours, minutes=minutes, seconds=seconds + 1)


def describe(line: str) -> str | None:
    match event := parse(line, _Event):
        case _Event(type="init") | _Event(type="message", role="user") | _Event(type="result", status="success"):
            return ""
        case _Event(type="message"):
            return event.content
        case _Event(type="tool_use"):
            return tool_headline(event.tool_name, event.parameters)
        case _Event(type="tool_result"):
            return indented(event.error.message or event.output)
        case _Event(type="error"):
            return f"error: {event.message}"
        case _Event(type="result"):
            return f"failed: {event.error.message}"
    return None
