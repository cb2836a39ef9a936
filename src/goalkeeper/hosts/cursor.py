"""Cursor's CLI, through `cursor-agent --print`. Written from its docs and its users' reports."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from goalkeeper.hosts.base import Abilities, Assignment, Follower, Home, Known, Launch, SharedFile
from goalkeeper.hosts.needs import Needs
from goalkeeper.hosts.records import Count, SessionId, parse
from goalkeeper.hosts.streaming import StreamFollower, StreamHost, kind_by_words, tool_headline
from goalkeeper.hosts.wording import with_last_words
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.turns.failure import Failure, FailureKind
from goalkeeper.sandbox.capture import Capture
from goalkeeper.sandbox.places import setting, user_home, xdg_home

# It has no typed failure, only its own last words on standard error.
_KINDS: tuple[tuple[str, FailureKind], ...] = (
    (r"authentication required|not logged in|unauthenticated|api key is invalid", "auth"),
    (r"usage limit", "usage_limit"),
    (r"rate limit|resource_exhausted|\[unavailable\]|connection (lost|failed|stalled)", "overloaded"),
    (r"cannot use this model", "lasting"),
)


class Cursor(StreamHost):
    name = "cursor"
    program = "cursor-agent"  # its other name, `agent`, is also that of other programs
    install = "curl https://cursor.com/install -fsS | bash"
    abilities = Abilities(resumes=True)
    versions = Known("2026.08", None)
    needs = Needs(
        ("*.cursor.sh", "cursor.com", "*.cursor.com", "*.cursorapi.com"),
        ("CURSOR_*",),
        ("Library/Keychains",),
        ("mcp.json",),
    )
    project_settings = (".cursor",)

    def home(self, env: Mapping[str, str]) -> Home:
        folder = user_home(env) / ".cursor"
        sign_in = xdg_home(env, "CONFIG") / "cursor"
        configured = setting(env, "CURSOR_CONFIG_DIR", sign_in if env.get("XDG_CONFIG_HOME") else folder)
        config, settings = configured / "cli-config.json", frozenset({"statusLine", "permissions", "sandbox"})
        return Home(
            folder,
            settings=("hooks.json", "mcp.json", "argv.json", "sandbox.json", "extensions", "plugins"),
            blanks=dict.fromkeys(("agents", "commands", "hooks", "rules", "skills")),
            shared=(SharedFile(config, settings),),
            state=(sign_in, configured),
        )

    def launch(self, assignment: Assignment, scratch: Path) -> Launch:
        argv = [self.program, "--print", "--output-format", "stream-json", "--trust"]
        argv += ["--workspace", str(assignment.workspace)]
        if assignment.has_no_tools or assignment.needs_holding:
            argv += ["--mode", "ask"]
        else:
            argv += ["--force", "--sandbox", "disabled"]
        if assignment.model:
            argv.append(f"--model={assignment.model}")
        if assignment.session:
            argv.append(f"--resume={assignment.session}")
        return Launch(tuple(argv), assignment.env)

    def follow(self, assignment: Assignment, log: Capture) -> Follower:
        return _Follower(assignment, log)

    def describe(self, line: str) -> str | None:
        match event := parse(line, _Event):
            case _Event(type="assistant" | "tool_call"):
                return event.headline
            case _Event(type="result", is_error=True):
                return f"failed: {event.result}"
            case _Event(type="system" | "user" | "thinking" | "result"):
                return ""
        return None


class _Block(msgspec.Struct):
    text: str = ""


class _Message(msgspec.Struct, frozen=True):
    content: tuple[_Block, ...] = ()


class _Tokens(msgspec.Struct, rename="camel"):
    input_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    output_tokens: Count = 0


class _Event(msgspec.Struct):
    type: str
    subtype: str = ""
    session_id: SessionId | None = None
    model: str = ""
    message: _Message = _Message()
    tool_call: dict[str, object] = {}
    is_error: bool = False
    result: str = ""
    usage: _Tokens | None = None

    @property
    def headline(self) -> str:
        for name, call in self.tool_call.items():
            if self.subtype == "started" and name.endswith("ToolCall") and isinstance(call, dict):
                return tool_headline(name.removesuffix("ToolCall"), call.get("args"))
        return "".join(block.text for block in self.message.content)


class _Follower(StreamFollower[_Event]):
    title = "Cursor"
    shape = _Event
    _model = ""
    _complaint = ""

    def take(self, event: _Event) -> None:
        match event:
            case _Event(type="system", subtype="init"):
                self.session, self._model = event.session_id, self.assignment.model or event.model
            case _Event(type="assistant"):  # the result's text is all of these joined
                self.doing = self.answer = event.headline
            case _Event(type="tool_call"):
                self.doing = event.headline or self.doing
            case _Event(type="result"):
                self.closed = event.subtype == "success" and not event.is_error
                self._complaint = "" if self.closed else event.result
                if used := event.usage:  # a sum over the turn, so it tells nothing of the context
                    counts = (used.input_tokens, used.cache_read_tokens, used.cache_write_tokens, used.output_tokens)
                    self.meter.charge(Usage(*counts), model=self._model)

    def failure(self, exit_code: int, stderr: str) -> Failure | None:
        if self.closed:
            return None
        last_words = with_last_words("Cursor failed", stderr)
        if kind := kind_by_words(_KINDS, last_words):
            return Failure(kind, last_words)
        if self.assignment.session and self.session is None and exit_code == 1:
            return Failure("lost_session", last_words)  # if that was not the cause, the fresh start will say so
        return Failure("crash", self._complaint) if self._complaint else None
