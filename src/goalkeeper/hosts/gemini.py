"""Google's Gemini CLI, through `gemini --output-format stream-json`."""

import glob
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import msgspec

from goalkeeper.hosts.base import JUDGE_INSTRUCTIONS, Abilities, Assignment, Follower, Home, Known, Launch, Progress
from goalkeeper.hosts.metering import SIDE_REQUESTS, Request, UsageMeter
from goalkeeper.hosts.needs import GOOGLE, IS_ON, VERTEX, Needs
from goalkeeper.hosts.records import Count, Instant, SessionId, Tail, parse
from goalkeeper.hosts.streaming import StreamFollower, StreamHost, kind_of_status, tool_headline
from goalkeeper.hosts.wording import indented, with_last_words
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.sandbox.capture import Capture
from goalkeeper.sandbox.places import user_home

# Its plan mode holds no reader: without a terminal the model may leave it, and then everything is allowed.
_ONLY = """
[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = {tools}
decision = "allow"
priority = 999
"""
_READING = ["read_file", "read_many_files", "list_directory", "grep_search", "glob"]
_JUDGING = ["list_directory"]  # with none at all it sends an empty declaration, which a server may refuse


class Gemini(StreamHost):
    name = program = "gemini"
    install = "npm install -g @google/gemini-cli"
    # It takes hooks and MCP servers only from the user's, the project's or root's own files.
    abilities = Abilities(resumes=True, meters_mid_turn=True)
    meters_usd = True
    records_each_request = True  # in its own files, however it is started
    fast_model = "flash"
    versions = Known("0.72.0", "0.72.0")
    needs = Needs(
        (*GOOGLE, "www.googleapis.com", "accounts.google.com"),
        ("GEMINI_*", "GOOGLE_API_KEY", "GOOGLE_*_BASE_URL"),
        settings=("settings.json", ".env", "/etc/gemini-cli/*.json"),
        clouds={f"USE_VERTEXAI{IS_ON}|vertex-ai": VERTEX},
    )
    project_settings = (".gemini",)

    def replay(self, assignment: Assignment, session: str | None, meter: UsageMeter) -> None:
        if session := session or assignment.session:
            _SessionFiles(_folder(assignment.env), session, assignment.started_at, meter).read()

    def home(self, env: Mapping[str, str]) -> Home:
        return Home(
            _folder(env),
            settings=("*.md", "GEMINI.md", ".env", "trustedFolders.json", "trusted_hooks.json", "acknowledgments"),
            blanks={
                "settings.json": "{}\n",
                **dict.fromkeys(("agents", "commands", "extensions", "hooks", "policies", "skills")),
            },
            private=("tmp/bin", "history"),  # programs that it fetched, and git directories
        )

    def launch(self, assignment: Assignment, scratch: Path) -> Launch:
        env = dict(assignment.env)
        argv = [self.program, "--output-format=stream-json", "--skip-trust"]
        argv.append(f"--include-directories={assignment.exchange}")  # or its file tools refuse the result file
        if assignment.level == "enforced":
            env["GEMINI_SANDBOX"] = "false"  # a container cannot be started from inside the wall
        if assignment.has_no_tools or assignment.needs_holding:
            tools = _JUDGING if assignment.has_no_tools else _READING
            (policy := scratch / "reader.toml").write_text(_ONLY.format(tools=tools))
            argv += ["--approval-mode=default", f"--policy={policy}"]
        else:
            argv.append("--approval-mode=yolo")
        model = assignment.model
        if assignment.has_no_tools:
            (instructions := scratch / "instructions.md").write_text(JUDGE_INSTRUCTIONS)
            env["GEMINI_SYSTEM_MD"] = str(instructions)
            model = model or self.fast_model
        if model:
            argv.append(f"--model={model}")
        if assignment.session:
            argv.append(f"--resume={assignment.session}")
        return Launch(tuple(argv), env)

    def follow(self, assignment: Assignment, log: Capture) -> Follower:
        return _Follower(assignment, log)

    def describe(self, line: str) -> str | None:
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


class _Follower(StreamFollower[_Event]):
    title = "Gemini CLI"
    shape = _Event

    def __init__(self, assignment: Assignment, log: Capture) -> None:
        super().__init__(assignment, log)
        self._since = datetime.now(UTC)
        self._files: _SessionFiles | None = None
        self._result: _Event | None = None
        self._model_spoke = False
        self._complaint = ""

    def take(self, event: _Event) -> None:
        match event:
            case _Event(type="init", session_id=str(session)) if self._files is None:
                self.session = session
                self._files = _SessionFiles(_folder(self.assignment.env), session, self._since, self.meter)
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
        if self._files:
            self._files.read()
        return super().poll()

    def settle(self) -> None:
        """Charge the requests for routing, loop checks and compaction, which no session file holds."""
        self.poll()
        models = self._result.stats.models if self._result else {}
        for model, tokens in models.items():
            # The two sources may name a model differently, and then its requests must not be charged twice.
            if sum(self.meter.usage.counts) >= sum(each.total_tokens for each in models.values()):
                break
            charged = sum((spend.usage for spend in self.meter.spends if spend.model == model), Usage())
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


class _RecordedTokens(msgspec.Struct):
    input: Count = 0  # with cached ones
    cached: Count = 0
    tool: Count = 0  # what its server's own tools added to the prompt
    output: Count = 0
    thoughts: Count = 0


class _Message(msgspec.Struct):
    id: str
    timestamp: Instant
    tokens: _RecordedTokens
    model: str = ""


def _folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or user_home(env)) / ".gemini"


class _SessionFiles:
    """The files of a session and its sub-agents. They give each request's tokens long before the stream does.

    A message is written again whenever its tool calls change.
    """

    def __init__(self, folder: Path, session: str, since: datetime, meter: UsageMeter) -> None:
        self._projects = folder / "tmp"
        self._main = f"session-*-{glob.escape(session[:8])}.jsonl"
        self._children = f"{glob.escape(session)}/**/*.jsonl"
        self._is_plain = session.replace("-", "").isalnum()
        self._since = since
        self._meter = meter
        self._chats: Path | None = None
        self._tails: dict[Path, Tail[_Message]] = {}

    def read(self) -> None:
        if self._chats is None and self._is_plain:
            self._chats = next((path.parent for path in self._projects.glob(f"*/chats/{self._main}")), None)
        if self._chats is None:
            return
        for pattern, agent in ((self._main, ""), (self._children, "sub-agent")):
            for path in sorted(set(self._chats.glob(pattern)) - self._tails.keys()):
                self._tails[path] = Tail(path, _Message, partial(self._charge, agent))
        for tail in self._tails.values():
            tail.read()

    def _charge(self, agent: str, message: _Message) -> None:
        if message.timestamp < self._since:
            return
        tokens = message.tokens
        self._meter.add(
            Request(
                id=message.id,
                model=message.model,
                agent=agent,
                input=max(0, tokens.input - tokens.cached) + tokens.tool,
                cache_read=tokens.cached,
                output=tokens.output,
                reasoning=tokens.thoughts,
            )
        )
