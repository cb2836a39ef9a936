"""The events that `claude --print --output-format stream-json` prints."""

from datetime import UTC, datetime
from pathlib import Path

import msgspec

from goalkeeper.hosts.base import Assignment, Progress
from goalkeeper.hosts.claude.transcripts import ModelUsage, PendingUsage, RequestUsage, Transcripts
from goalkeeper.hosts.records import EpochSeconds, parse
from goalkeeper.hosts.streaming import StreamFollower
from goalkeeper.hosts.wording import indented
from goalkeeper.kernel.turns.failure import Failure, FailureKind
from goalkeeper.sandbox.capture import Capture

_BY_TERMINAL_REASON: dict[str, FailureKind] = {"budget_exhausted": "budget", "prompt_too_long": "overflow"}
_BY_ERROR: dict[str, FailureKind] = {
    "authentication_failed": "auth",
    "billing_error": "lasting",
    "rate_limit": "overloaded",
    "overloaded": "overloaded",
    "server_error": "overloaded",
    "invalid_request": "lasting",
}
_EDITS = ("Edit", "Write", "NotebookEdit")


class _Text(msgspec.Struct):
    text: str = ""


class _Block(msgspec.Struct):
    type: str
    text: str = ""
    name: str = ""
    input: dict[str, object] = {}
    content: str | list[_Text] = ""


class _Message(msgspec.Struct):
    id: str = ""
    model: str = ""
    content: str | list[_Block] = ""
    usage: RequestUsage | None = None


class _Partial(msgspec.Struct):
    message: _Message | None = None
    usage: RequestUsage | None = None


class _RateLimit(msgspec.Struct, rename="camel"):
    status: str = ""
    resets_at: EpochSeconds | None = None
    is_using_overage: bool = False


class _Event(msgspec.Struct):
    type: str
    subtype: str = ""
    model: str | None = None
    message: _Message | str | None = None
    parent_tool_use_id: str | None = None
    tool_use_id: str | None = None
    report_message_uuids: list[str] = []
    status: object = None
    event: _Partial | None = None
    error: str | None = None
    rate_limit_info: _RateLimit | None = None
    # The rest belongs to a result.
    is_error: bool = False
    result: str | None = None
    errors: list[str] = []
    terminal_reason: str | None = None
    api_error: str | None = None
    api_error_status: int | None = None
    model_usage_since_last_result: dict[str, ModelUsage] = {}

    @property
    def blocks(self) -> list[_Block]:
        content = self.message.content if isinstance(self.message, _Message) else ""
        return content if isinstance(content, list) else []

    @property
    def complaint(self) -> str:
        return self.result or " ".join(self.errors)


class ClaudeFollower(StreamFollower[_Event]):
    title = "Claude Code"
    shape = _Event

    def __init__(self, assignment: Assignment, log: Capture, home: Path, session: str) -> None:
        super().__init__(assignment, log)
        self._chosen_session = session
        self._transcripts = Transcripts(home, session, datetime.now(UTC), self.meter)
        self._pending = PendingUsage(self._transcripts)
        self._started = False
        self._streaming_id = ""
        self._main_request_id = ""
        self._model: str | None = None
        self._result: _Event | None = None
        self._error: str | None = None  # the type of the main loop's latest error
        self._rate_limit = _RateLimit()

    def poll(self) -> Progress:
        self._transcripts.read()
        self.session = self._chosen_session if self._started and self._transcripts.resumable else None
        self.meter.context = self._transcripts.tokens_of(self._main_request_id)
        return super().poll()

    def has_caught_up(self, waited_s: float) -> bool:
        """Never say yes at once, since what was printed before the hook began may still be in the pipe."""
        self._transcripts.read()
        return waited_s > 0 and self._pending.is_recorded

    def settle(self) -> None:
        self._transcripts.finish()
        self.closed = self._result is not None

    def is_worth_logging(self, event: _Event) -> bool:
        return event.type != "stream_event"

    def take(self, event: _Event) -> None:
        match event:
            case _Event(type="stream_event", event=_Partial() as partial):
                self._on_partial(partial)
            case _Event(type="system", subtype="init"):  # comes again when a background task wakes the model
                self._started, self._result, self._model = True, None, event.model
            case _Event(type="system", subtype="compact_boundary", parent_tool_use_id=None):
                self.meter.compactions += 1
            case _Event(type="system", subtype="status"):
                self._pending.status_changed(compacting=event.status == "compacting")
            case _Event(type="system", subtype="task_notification"):
                self._pending.sub_agent_ended(event.tool_use_id or "", event.report_message_uuids)
            case _Event(type="system", subtype="api_retry"):
                self.doing = f"retrying after {event.error}"
            case _Event(type="rate_limit_event", rate_limit_info=_RateLimit() as limit):
                self._rate_limit = limit
            case _Event(type="assistant"):
                self._on_assistant(event)
            case _Event(type="result"):
                self._result = event
                self._transcripts.add_result(event.model_usage_since_last_result)
                if main_model := event.model_usage_since_last_result.get(self._model or ""):
                    self.meter.window = main_model.context_window or self.meter.window

    def _on_partial(self, partial: _Partial) -> None:
        if partial.message:
            self._streaming_id = partial.message.id
        if usage := partial.message.usage if partial.message else partial.usage:
            self._transcripts.add_request(self._streaming_id, usage, partial.message.model if partial.message else "")

    def _on_assistant(self, event: _Event) -> None:
        for block in event.blocks:
            self.doing = _headline(block) or self.doing
        if event.parent_tool_use_id is None:
            self._error = event.error
            if not event.error:
                self.answer = "".join(block.text for block in event.blocks) or self.answer
                self._note_main_request(event.message)
        elif isinstance(event.message, _Message) and not event.error:
            self._pending.sub_agent_spoke(event.parent_tool_use_id, event.message.id)

    def _note_main_request(self, message: _Message | str | None) -> None:
        """A message that the host made up itself has no tokens, and says nothing about the context."""
        if isinstance(message, _Message) and message.usage:
            self._transcripts.add_request(message.id, message.usage, message.model)
            if self._transcripts.tokens_of(message.id):
                self._main_request_id = message.id

    def failure(self, exit_code: int, stderr: str) -> Failure | None:
        result, limit = self._result, self._rate_limit
        if result is None or not result.is_error:
            return None
        used_up = self._error == "rate_limit" and limit.status == "rejected" and not limit.is_using_overage
        if used_up or result.api_error == "usage_limit_reached":
            resets_at = datetime.fromtimestamp(limit.resets_at, UTC) if limit.resets_at else None
            return Failure("usage_limit", result.complaint, resets_at)
        if not self._started:  # if the session was not the cause, the fresh start that follows will say so
            return Failure("lost_session" if self.assignment.session else "lasting", result.complaint)
        return Failure(_kind(result, self._error), result.complaint)


def _kind(result: _Event, error: str | None) -> FailureKind:
    if kind := _BY_TERMINAL_REASON.get(result.terminal_reason or "") or _BY_ERROR.get(error or ""):
        return kind
    if result.terminal_reason != "api_error":
        return "crash"
    status = result.api_error_status
    return "lasting" if status and 400 <= status < 500 and status not in (408, 409, 429) else "overloaded"


def describe(line: str) -> str | None:
    match event := parse(line, _Event):
        case _Event(type="assistant", error=None):
            return "\n".join(filter(None, map(_headline, event.blocks)))
        case _Event(type="user"):
            return "\n".join(filter(None, map(_output, event.blocks)))
        case _Event(type="system", subtype="api_retry"):
            return f"error: {event.error}, retrying"
        case _Event(type="result", is_error=True):
            return f"failed: {event.complaint}"
        case _Event(type="assistant" | "system" | "result" | "rate_limit_event" | "tool_progress"):
            return ""
    return None


def _headline(block: _Block) -> str:
    if block.type != "tool_use":
        return block.text
    if block.name == "Bash":
        return f"$ {block.input.get('command', '')}"
    subjects = (
        block.input.get(key) for key in ("file_path", "notebook_path", "pattern", "url", "query", "description")
    )
    verb = "edit" if block.name in _EDITS else block.name.lower()
    return f"{verb} {next(filter(None, subjects), '')}".rstrip()


def _output(block: _Block) -> str:
    content = block.content
    return indented(content if isinstance(content, str) else "\n".join(part.text for part in content))
