"""Any program as the agent. It reports through the files named in its environment."""

import os
import re
import shlex
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec

from goalkeeper.errors import BadInput
from goalkeeper.hosts import prices
from goalkeeper.hosts.base import Abilities, Assignment, Ending, Follower, Launch, Progress
from goalkeeper.hosts.metering import UsageMeter
from goalkeeper.hosts.records import Count, Dollars, SessionId, Tail
from goalkeeper.hosts.streaming import StreamHost
from goalkeeper.hosts.wording import crash
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.words import listed
from goalkeeper.sandbox.capture import KIB, MIB, Capture

_USAGE_FILE_BYTES = 32 * MIB  # about 200,000 requests
_MOST_UNKNOWN_KEYS = 20
_RECENT_BYTES = 4 * KIB
_PLAIN_WORD = re.compile(r"[\w ./+-]+")
_SHELL_WORD = re.compile(
    r"\.|alias|case|cd|command|echo|eval|exec|exit|export|false|for|function|getopts|hash|if|kill|local|printf|pwd|read"
    r"|readonly|set|shift|source|test|time|trap|true|type|ulimit|umask|unset|until|wait|while"
)
_FUNCTION = re.compile(r"\s*\w+\s*\(")


class Shell(StreamHost):
    name = program = "shell"
    uses_model = False
    abilities = Abilities(resumes=True, meters_mid_turn=True)
    meters_usd = True

    def require(self, env: Mapping[str, str], workspace: Path, command: str | None) -> None:
        if not command or not command.strip():
            hint = 'Name the agent\'s program: --command "python agent.py", or in a goal file `command` under [host].'
            raise BadInput("host_missing", "The shell host has no command.", hint)
        require_command(self.name, command, env, workspace)

    def version(self, env: Mapping[str, str]) -> str | None:
        return None

    def replay(self, assignment: Assignment, session: str | None, meter: UsageMeter) -> None:
        _UsageFile(assignment, meter).tail.finish()

    def launch(self, assignment: Assignment, scratch: Path) -> Launch:
        env = {**assignment.env, "GOALKEEPER_USAGE": str(assignment.usage_file)}
        for name, value in {"GOALKEEPER_SESSION": assignment.session, "GOALKEEPER_MODEL": assignment.model}.items():
            env.pop(name, None)
            if value:
                env[name] = value
        return Launch(("/bin/sh", "-c", assignment.command or ""), env)

    def follow(self, assignment: Assignment, log: Capture) -> Follower:
        return _Follower(assignment, log)


def require_command(host: str, command: str, env: Mapping[str, str], workspace: Path) -> None:
    program = _program_of(command)
    if program and not _exists(program, env, workspace):
        hint = "Install it, or correct the command. It runs from the project's root."
        raise BadInput("host_missing", f"The {host} host's program `{program}` does not exist.", hint)
    prices.require_readable(env)


def _program_of(command: str) -> str | None:
    """The command's first word, unless only the shell can tell what that means."""
    try:
        word = shlex.split(command)[0]
    except (ValueError, IndexError):
        return None
    plain = _PLAIN_WORD.fullmatch(word) and not _SHELL_WORD.fullmatch(word) and not _FUNCTION.match(command)
    return word if plain else None


def _exists(program: str, env: Mapping[str, str], workspace: Path) -> bool:
    folders = [""] if "/" in program else os.get_exec_path(env)
    return any(os.path.isfile(workspace / folder / program) for folder in folders)


class _Line(msgspec.Struct):
    input: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    output: Count = 0
    reasoning: Count = 0
    usd: Dollars | None = None
    model: object = None
    agent: object = None  # names a sub-agent or a side request
    window: Count | None = None
    compacted: bool = False
    session: SessionId | None = None
    error: Literal["overloaded", "usage_limit", "auth", "overflow", "lost_session", "lasting"] | None = None
    resets_at: str | float | None = None
    message: str = ""


class _UsageFile:
    """What the usage file has said so far."""

    def __init__(self, assignment: Assignment, meter: UsageMeter) -> None:
        self.meter = meter
        self._model = assignment.model or ""
        self.session: str | None = None
        self.failure: Failure | None = None
        self.unread = 0  # lines with a bad value, or with no key that is known
        self.unknown_keys: set[str] = set()
        self.tail = Tail(assignment.usage_file, dict, self._read, _USAGE_FILE_BYTES)

    def _read(self, fields: dict[str, object]) -> None:
        unknown = fields.keys() - set(_Line.__struct_fields__)
        if len(self.unknown_keys) < _MOST_UNKNOWN_KEYS:
            self.unknown_keys.update(key[:40] for key in unknown)
        self.unread += len(unknown) == len(fields)
        try:
            self._add(msgspec.convert(fields, _Line))
        except msgspec.ValidationError:
            self.unread += 1

    def _add(self, line: _Line) -> None:
        counts = (line.input, line.cache_read, line.cache_write, line.output, line.reasoning)
        model, agent = str(line.model or self._model), str(line.agent or "")
        self.meter.charge(Usage(*counts, usd=line.usd or 0.0), model=model, agent=agent, priced=line.usd is not None)
        self.session = line.session or self.session
        if not line.agent:
            self.meter.context = sum(counts) or self.meter.context
            self.meter.window = line.window or self.meter.window
            self.meter.compactions += line.compacted
        if line.error:
            self.failure = Failure(line.error, line.message, _moment(line.resets_at))


def _moment(value: str | float | None) -> datetime | None:
    if value is None:
        return None
    try:
        moment = datetime.fromisoformat(value) if isinstance(value, str) else datetime.fromtimestamp(value, UTC)
        return moment.astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return None


class _Follower:
    def __init__(self, assignment: Assignment, log: Capture) -> None:
        self._log = log
        self._report = _UsageFile(assignment, UsageMeter(assignment.env))
        self._recent = b""
        # One byte more, for the newline that ends a program's output.
        self._answer = Capture(head_bytes=0, tail_bytes=assignment.answer_bytes + 1) if assignment.reads_only else None

    def feed(self, chunk: bytes) -> None:
        self._log.write(chunk)
        self._recent = (self._recent + chunk)[-_RECENT_BYTES:]
        if self._answer:
            self._answer.write(chunk)

    def poll(self) -> Progress:
        report = self._report
        report.tail.read()
        doing = self._recent_text().rpartition("\n")[2]
        return report.meter.progress(report.session, doing)

    def hopeless(self) -> Failure | None:
        return None

    def finish(self, exit_code: int, stderr: str) -> Ending:
        self._report.tail.finish()
        unread = self._report.tail.passed_over + self._report.unread
        failure = self._report.failure or (crash("The agent", exit_code, stderr) if exit_code else None)
        answer = self._answer.text().strip() if self._answer else self._recent_text()
        warning = f"{unread} line(s) of $GOALKEEPER_USAGE could not be read, and were not charged." if unread else ""
        if unknown := sorted(self._report.unknown_keys):
            warning += f" These keys of $GOALKEEPER_USAGE are not known, and were not charged: {listed(unknown, 5)}."
        return Ending(self.poll(), failure, answer, warning.strip())

    def _recent_text(self) -> str:
        return self._recent.decode(errors="ignore").strip()
