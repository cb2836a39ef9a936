"""The host `acp`. Its command starts the agent, and the bridge speaks to it."""

import os
import shlex
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

import msgspec

from goalkeeper import extras
from goalkeeper.errors import BadInput
from goalkeeper.hosts import registry, tools
from goalkeeper.hosts.acp.messages import LOST_SESSION, UNUSABLE, Line, Orders
from goalkeeper.hosts.base import Abilities, Assignment, Follower, Home, Launch, Progress
from goalkeeper.hosts.metering import UsageMeter
from goalkeeper.hosts.needs import ANY_MODEL
from goalkeeper.hosts.records import parse
from goalkeeper.hosts.shell import require_command
from goalkeeper.hosts.streaming import StreamFollower, StreamHost, kind_of_status
from goalkeeper.hosts.wording import indented
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.turns.failure import Failure, FailureKind
from goalkeeper.sandbox.capture import Capture
from goalkeeper.sandbox.confinement import INSIDE
from goalkeeper.whole_files import write_whole

REREAD_S = 0.5
_READING = ["read", "search", "think"]
_KINDS: dict[int, FailureKind] = {
    -32000: "auth",
    -32004: "overloaded",
    LOST_SESSION: "lost_session",
    UNUSABLE: "lasting",
}


class Acp(StreamHost):
    """Where the command is a program that has an adapter of its own, its folders and needs are that adapter's."""

    name = program = "acp"
    abilities = Abilities(resumes=True)

    def __init__(self, command: str | None = None) -> None:
        self._native = _adapter_of(command) if command else None
        self.needs = getattr(self._native, "needs", ANY_MODEL)
        # The protocol does not say beforehand whether an agent will report its usage, so only its files can promise it.
        self.meters_tokens = self.meters_usd = getattr(self._native, "records_each_request", False)

    def for_command(self, command: str | None) -> "Acp":
        return Acp(command)

    def require(self, env: Mapping[str, str], workspace: Path, command: str | None) -> None:
        if find_spec("acp") is None:
            raise extras.missing("acp", "The host acp")
        if not command or not command.strip():
            raise BadInput("host_missing", "The acp host has no command.", 'Name the agent: --command "gemini --acp"')
        require_command(self.name, command, env, workspace)

    def version(self, env: Mapping[str, str]) -> str | None:
        return None

    def home(self, env: Mapping[str, str]) -> Home | None:
        return self._native.home(env) if self._native else None

    def replay(self, assignment: Assignment, session: str | None, meter: UsageMeter) -> None:
        if self.meters_tokens and self._native:
            self._native.replay(assignment, session, meter)

    def launch(self, assignment: Assignment, scratch: Path) -> Launch:
        orders = Orders(
            assignment.command or "",
            str(assignment.exchange),
            assignment.session,
            assignment.model,
            allowed_kinds=[] if assignment.has_no_tools else _READING if assignment.needs_holding else None,
            tool_variables=tools.server_variables(assignment) if assignment.relay else None,
        )
        (file := assignment.exchange / "acp.json").write_bytes(msgspec.json.encode(orders))
        variables = self._native.variables(assignment.env) if self._native else {}
        argv = (sys.executable, "-E", "-P", "-m", f"{__package__}.bridge", str(file))
        return Launch(argv, {**assignment.env, **variables})

    def follow(self, assignment: Assignment, log: Capture) -> Follower:
        return _Follower(self, assignment, log)

    def describe(self, line: str) -> str | None:
        match told := parse(line, Line):
            case Line(type="text" | "tool"):
                return told.text
            case Line(type="output"):
                return indented(told.text)
            case Line(type="failed"):
                return f"failed: {told.text}"
        return "" if told else None


def _adapter_of(command: str) -> StreamHost | None:
    with suppress(ValueError, IndexError):
        program = os.path.basename(shlex.split(command)[0])
        hosts = (host for host in registry.loadable() if isinstance(host, StreamHost))
        return next((host for host in hosts if host.program == program), None)
    return None


class _Follower(StreamFollower[Line]):
    title = "The agent"
    shape = Line

    def __init__(self, host: Acp, assignment: Assignment, log: Capture) -> None:
        super().__init__(assignment, log)
        self._host = host
        self._end: Line | None = None
        self._total = Usage()
        self._read_at_s = 0.0

    def take(self, event: Line) -> None:
        match event.type:
            case "session":
                self.session = event.text[:200]
                if self.session == self.assignment.session and (file := self._totals_file()) and file.exists():
                    self._total = parse(file.read_bytes(), Usage) or Usage()
            case "text":
                self.doing = self.answer = self.answer + event.text
            case "tool":
                self.doing, self.answer = event.text, ""
            case "usage":
                self.meter.context, self.meter.window = event.context, event.window or None
                if event.total and not self._host.meters_tokens:
                    self._charge_up_to(event.total)
            case "ended" | "failed":
                self._end, self.closed = event, event.type == "ended" and event.text != "cancelled"

    def poll(self) -> Progress:
        if time.monotonic() > self._read_at_s + REREAD_S:
            self.settle()
        return super().poll()

    def settle(self) -> None:
        self._read_at_s = time.monotonic()
        if self._host.meters_tokens and self.session:
            self.meter.restate(self._host.spends_on_disk(self.assignment, self.session))

    def failure(self, exit_code: int, stderr: str) -> Failure | None:
        match self._end:
            case Line(type="ended", text="refusal"):
                return Failure("lasting", "The model refused to go on")
            case Line(type="failed", code=code, text=text) if 400 <= code < 600:
                return Failure(kind_of_status(code, text), text)
            case Line(type="failed", code=code, text=text) if code:
                return Failure(_KINDS.get(code, "overflow" if kind_of_status(0, text) == "overflow" else "crash"), text)
        return None

    def _charge_up_to(self, total: Usage) -> None:
        """An agent reports a session's totals, so those of the last turn are kept for the one that resumes it."""
        more = total - self._total
        more = total if min(*more.counts, more.usd) < 0 else more  # it has begun to count anew
        if min(*more.counts, more.usd) >= 0:
            self.meter.charge(more, model=self.assignment.model or "", priced=more.usd > 0)
            self._total = total
            if file := self._totals_file():
                file.parent.mkdir(exist_ok=True)
                write_whole(file, msgspec.json.encode(total), durable=False)

    def _totals_file(self) -> Path | None:
        state = self.assignment.env.get(INSIDE)
        return Path(state, "acp", sha256(self.session.encode()).hexdigest()[:32]) if state and self.session else None
