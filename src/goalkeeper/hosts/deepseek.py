"""DeepSeek Harness, through `dsh --profile headless --json`."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from goalkeeper.hosts import tools
from goalkeeper.hosts.base import JUDGE_INSTRUCTIONS, Assignment, Follower, Home, Known, Launch
from goalkeeper.hosts.metering import Request
from goalkeeper.hosts.needs import Needs
from goalkeeper.hosts.plugin_host import PLUGINS, PluginFollower, PluginHost, prepare_plugin
from goalkeeper.hosts.records import Count, SessionId, parse
from goalkeeper.hosts.streaming import kind_of_status, tool_headline
from goalkeeper.hosts.wording import indented
from goalkeeper.kernel.turns.failure import Failure, FailureKind
from goalkeeper.sandbox.capture import Capture
from goalkeeper.sandbox.places import user_home

# Its own goal loop, a mode that waits for a person, and a request that it would not report.
_NOT_DRIVEN = ("goal-round-driver", "tool-goal", "command-goal", "plan-mode", "session-title-llm")
_NOT_JUDGING = (
    *("tool-bash", "tool-jobs", "tool-fs", "tool-fs-search", "tool-skill", "tool-todo", "tool-web", "tool-workflow"),
    *("tool-subagent", "tool-subagent-fork", "tool-subagent-control", "tool-subagent-list-agents"),
    *("tool-working-directory", "agent-instructions"),
)


class DeepSeek(PluginHost):
    name = "deepseek"
    program = "dsh"
    install = "pip install --pre deepseek-harness-sdk"
    versions = Known("0.2.1", "0.2.1-rc.2")
    needs = Needs(("*.deepseek.com",), ("DEEPSEEK_*", "DSH_*"), settings=("*.yml", "settings.yaml", ".env"))
    project_settings = (".dsh",)

    def version(self, env: Mapping[str, str]) -> str | None:
        return super().version(_with_home(env))

    def home(self, env: Mapping[str, str]) -> Home:
        folder = Path(_with_home(env)["DSH_HOME"])
        unpacked = Path(env.get("PKG_NATIVE_CACHE_PATH") or user_home(env) / ".cache") / "pkg"  # its own code
        return Home(
            folder,
            settings=("cordis*.yml", "cordis.patch.yml", "settings.yaml", ".env", "AGENTS.md", ".agent-presets"),
            blanks={"profiles": None, "skills": None},
            private=(str(unpacked),),
            copied=(folder / "profiles" / "headless",),
        )

    def launch(self, assignment: Assignment, scratch: Path) -> Launch:
        (patch := scratch / "patch.json").write_bytes(msgspec.json.encode(_patch(assignment)))
        argv = [self.program, "--profile", "headless", "--patch", str(patch), "--json"]
        if assignment.session:
            argv.append(f"--session-id={assignment.session}")
        mode = {"DSH_PERMISSION_MODE": "read-only" if assignment.needs_holding else "danger-full-access"}
        return Launch((*argv, "-"), _with_home(assignment.env) | prepare_plugin(assignment) | mode)

    def follow(self, assignment: Assignment, log: Capture) -> Follower:
        return _Follower(assignment, log)

    def describe(self, line: str) -> str | None:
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


def _with_home(env: Mapping[str, str]) -> dict[str, str]:
    """The npm build has this default, and the Python one does not start without it."""
    return {**env, "DSH_HOME": env.get("DSH_HOME", "").strip() or str(user_home(env) / ".dsh")}


def _patch(assignment: Assignment) -> list[object]:
    """Changes to the user's profile, for this start only."""
    unwanted = (*_NOT_DRIVEN, *(_NOT_JUDGING if assignment.has_no_tools else ()))
    patch: list[object] = [{"id": plugin, "disabled": True} for plugin in unwanted]
    added: list[object] = [{"id": "goalkeeper", "name": (PLUGINS / "deepseek.mjs").as_uri()}]
    if assignment.relay:
        program, *arguments = tools.COMMAND
        server = {"serverName": tools.NAME, "transport": "stdio", "command": program, "args": arguments}
        config = {**server, "env": tools.server_variables(assignment), "toolCallTimeoutMs": tools.CALL_TIMEOUT_S * 1000}
        added.append({"id": "goalkeeper-tools", "name": "@deepseek-ai/dsh-mcp-client", "config": config})
    if assignment.has_no_tools:
        patch.append({"id": "system-prompt", "config": {"personaPrefix": JUDGE_INSTRUCTIONS}})
    if assignment.model:
        provider, _, model = assignment.model.partition("/")
        route = (provider, model) if model else ("deepseek-official", provider)
        patch.append({"id": "agent-default-model", "config": {"provider": route[0], "model": route[1]}})
    return [*patch, {"insert": added}]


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


class _Follower(PluginFollower[_Event]):
    title = "DeepSeek Harness"
    shape = _Event
    _failure: Failure | None = None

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
                self.streamed(_request(tokens))
            case _Event(type="status", phase="turn_start" | "turn_end", reason=_Reason(kind=kind, error=error)):
                self.closed = kind == "completed"
                self._failure = Failure(_kind(error), error.message or error.code) if error else None
            case _Event(type="error") if self.session is None:
                # If the session was not the cause, the fresh start that follows will say so.
                self._failure = Failure("lost_session" if self.assignment.session else "lasting", event.message)

    def failure(self, exit_code: int, stderr: str) -> Failure | None:
        return self._failure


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
