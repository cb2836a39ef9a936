"""OpenCode, through `opencode run --format json`."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from goalkeeper.errors import BadInput
from goalkeeper.hosts import tools
from goalkeeper.hosts.base import JUDGE_INSTRUCTIONS, Assignment, Ending, Follower, Home, Known, Launch
from goalkeeper.hosts.metering import Request
from goalkeeper.hosts.needs import ANY_MODEL, AZURE, BEDROCK, VERTEX, Needs
from goalkeeper.hosts.plugin_host import PLUGINS, PluginFollower, PluginHost, prepare_plugin
from goalkeeper.hosts.records import Count, Dollars, SessionId, parse
from goalkeeper.hosts.streaming import kind_of_status, tool_headline
from goalkeeper.hosts.wording import indented
from goalkeeper.kernel.turns.failure import Failure, FailureKind
from goalkeeper.sandbox.capture import Capture
from goalkeeper.sandbox.places import xdg_home

_INLINE = "OPENCODE_CONFIG_CONTENT"
_READER = "goalkeeper-reader"
_READING = ("read", "grep", "glob", "list", "external_directory")


class _Extended(msgspec.Struct):
    """The parts of the user's inline configuration that a turn adds to."""

    plugin: list[object] = []
    mcp: dict[str, object] = {}
    agent: dict[str, object] = {}


class OpenCode(PluginHost):
    name = program = "opencode"
    install = "npm install -g opencode-ai"
    versions = Known("1.19.5", "1.19.5")
    needs = Needs(
        (*ANY_MODEL.addresses, "models.dev", "opencode.ai", "*.opencode.ai", "*.githubcopilot.com"),
        (*ANY_MODEL.variables, "OPENCODE_*"),
        settings=("$XDG_CONFIG_HOME/opencode/*.json*", "$OPENCODE_CONFIG", "/etc/opencode/*.json*"),
        clouds={"amazon-bedrock": BEDROCK, "google-vertex": VERTEX, '"azure': AZURE},
    )
    project_settings = (".opencode", "opencode.json", "opencode.jsonc")

    def require(self, env: Mapping[str, str], workspace: Path, command: str | None) -> None:
        super().require(env, workspace, command)
        _inline_config(env)

    def home(self, env: Mapping[str, str]) -> Home:
        data, state, config, cache = (xdg_home(env, kind) / "opencode" for kind in ("DATA", "STATE", "CONFIG", "CACHE"))
        return Home(
            data,
            settings=("bin",),
            blanks={"snapshot": None},  # git directories, whose settings run code
            private=("log",),  # it has every command, and a drafter's hold the held-out tests
            state=(state,),
            growing=(config, cache, cache / "bin", cache / "packages"),
        )

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        return {
            _INLINE: msgspec.json.encode(_inline_config(env)[0] | {"snapshot": False, "autoupdate": False}).decode()
        }

    def launch(self, assignment: Assignment, scratch: Path) -> Launch:
        config, extended = _inline_config(self.variables(assignment.env))
        # With a title it makes no request for one.
        argv = [self.program, "run", "--format=json", "--auto", f"--title=Goalkeeper: {assignment.goal}"]
        argv.append(f"--dir={assignment.workspace}")
        extended.plugin.append((PLUGINS / "opencode.mjs").as_uri())
        if reader := _reader(assignment):
            extended.agent[_READER] = {"mode": "primary", **reader}
            argv.append(f"--agent={_READER}")
        if assignment.relay:
            server = {"type": "local", "command": tools.COMMAND, "timeout": tools.CALL_TIMEOUT_S * 1000}
            extended.mcp[tools.NAME] = server | {"environment": tools.server_variables(assignment)}
        if assignment.model:
            argv.append(f"--model={assignment.model}")
        if assignment.session:
            argv.append(f"--session={assignment.session}")
        config |= msgspec.structs.asdict(extended)
        env = {**assignment.env, **prepare_plugin(assignment), _INLINE: msgspec.json.encode(config).decode()}
        return Launch(tuple(argv), env)

    def follow(self, assignment: Assignment, log: Capture) -> Follower:
        return _Follower(assignment, log)

    def describe(self, line: str) -> str | None:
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


def _reader(assignment: Assignment) -> dict[str, object] | None:
    if assignment.has_no_tools:
        return {"prompt": JUDGE_INSTRUCTIONS, "permission": {"*": "deny"}}
    if assignment.needs_holding:
        return {"permission": {"*": "deny", **dict.fromkeys(_READING, "allow")}}
    return None


def _inline_config(env: Mapping[str, str]) -> tuple[dict[str, object], _Extended]:
    text = env.get(_INLINE) or "{}"
    config, extended = parse(text, dict[str, object]), parse(text, _Extended)
    if config is None or extended is None:
        raise BadInput(
            "host_settings",
            f"{_INLINE} is not a plain JSON configuration, so Goalkeeper cannot add its own settings to it.",
            "Mend it, or move it to a file and name that in OPENCODE_CONFIG.",
        )
    return config, extended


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


class _Follower(PluginFollower[_Event]):
    title = "OpenCode"
    shape = _Event
    _error: _Error | None = None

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
                self.streamed(_request(part))
            case "error":
                self._error = self._error or event.error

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
