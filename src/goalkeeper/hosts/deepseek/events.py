"""The events that `dsh --profile headless --json` prints."""

import msgspec

from goalkeeper.hosts.base import Assignment, Progress
from goalkeeper.hosts.metering import PluginLog, Request
from goalkeeper.hosts.records import Count, SessionId, parse
from goalkeeper.hosts.streaming import StreamFollower, kind_of_status, tool_headline
from goalkeeper.hosts.wording import indented
from goalkeeper.kernel.turns.failure import Failure, FailureKind
from goalkeeper.sandbox.capture import Capture

_BY_CODE: dict[str, FailureKind] = {
    **dict.fromkeys(("AUTH", "MISSING_CREDENTIAL", "INVALID_CREDENTIAL"), "auth"),
    **dict.fromkeys(("RATE_LIMIT", "SERVER", "TIMEOUT", "TRANSPORT", "EMPTY_RESPONSE"), "overloaded"),
    "CONTEXT_WINDOW_EXCEEDED": "overflow",
    "QUOTA": "lasting",  # an empty balance, which no wait refills
}


class _Tokens(msgspec.Struct, rename="camel"):
    input_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    output_tokens: Count = 0  # with reasoning
    reasoning_tokens: Count = 0


class _Error(msgspec.Struct):
    message: str = ""
    code: str = ""
    status: int | None = None


class _Reason(msgspec.Struct, frozen=True):
    kind: str = ""
    error: _Error | None = None


class _Event(msgspec.Struct, rename="camel"):
    type: str
    session_id: SessionId | None = None
    phase: str = ""
    text: str = ""
    message: str = ""
    tool: str = ""
    input: object = None
    result: str = ""
    usage: _Tokens | None = None
    reason: _Reason = _Reason()


class Follower(StreamFollower[_Event]):
    title = "DeepSeek Harness"
    shape = _Event

    def __init__(self, assignment: Assignment, log: Capture) -> None:
        super().__init__(assignment, log)
        self._plugin = PluginLog(assignment, self.meter)
        self._failure: Failure | None = None

    def take(self, event: _Event) -> None:
        match event:
            case _Event(type="session"):
                self.session = event.session_id
            case _Event(type="text"):
                self.doing = self.answer = event.text
            case _Event(type="final"):  # only here is a long text whole. It comes after a failure too
                self.answer = event.text or self.answer
            case _Event(type="tool_call"):
                self.doing = tool_headline(event.tool, event.input)
            case _Event(type="status", phase="step_end", usage=_Tokens() as tokens):
                self._plugin.streamed(_request(tokens))
            case _Event(type="status", phase="turn_start" | "turn_end", reason=_Reason(kind=kind, error=error)):
                self.closed = kind == "completed"
                self._failure = Failure(_kind(error), error.message or error.code) if error else None
            case _Event(type="error") if self.session is None:
                # If the session was not the cause, the fresh start that follows will say so.
                self._failure = Failure("lost_session" if self.assignment.session else "lasting", event.message)

    def poll(self) -> Progress:
        self._plugin.read()
        return super().poll()

    def settle(self) -> None:
        self._plugin.finish()

    def failure(self, exit_code: int, stderr: str) -> Failure | None:
        return self._failure


def describe(line: str) -> str | None:
    match event := parse(line, _Event):
        case _Event(type="status", reason=_Reason(error=_Error() as error)):
            return f"failed: {error.message}"
        case _Event(type="session" | "status" | "thinking" | "final"):
            return ""
        case _Event(type="text"):
            return event.text
        case _Event(type="tool_call"):
            return tool_headline(event.tool, event.input)
        case _Event(type="tool_result"):
            return indented(event.result)
        case _Event(type="error"):
            return f"error: {event.message}"
    return None


def _request(tokens: _Tokens) -> Request:
    reasoning = min(tokens.reasoning_tokens, tokens.output_tokens)
    return Request(
        input=tokens.input_tokens,
        cache_read=tokens.cache_read_tokens,
        cache_write=tokens.cache_write_tokens,
        output=tokens.output_tokens - reasoning,
        reasoning=reasoning,
    )


def _kind(error: _Error) -> FailureKind:
    return _BY_CODE.get(error.code) or (kind_of_status(error.status, error.message) if error.status else "crash")
