"""The base classes of an adapter, for a program that takes its prompt on standard input and prints JSON lines."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Generic, TypeVar

from goalkeeper.errors import BadInput
from goalkeeper.hosts import prices
from goalkeeper.hosts.base import Abilities, Assignment, Ending, Follower, Home, Launch, Progress
from goalkeeper.hosts.metering import SpendTotals, UsageMeter
from goalkeeper.hosts.program import ask, find_program
from goalkeeper.hosts.records import parse
from goalkeeper.hosts.wording import crash
from goalkeeper.kernel.budget.usage import Spend, Usage
from goalkeeper.kernel.turns.failure import Failure, FailureKind
from goalkeeper.sandbox.capture import Capture, Lines

Event = TypeVar("Event")

# Providers give an overflow no status of its own.
_OVERFLOW = re.compile(r"prompt is too long|context[ _](length|window)|exceeds the maximum number of tokens", re.I)


class StreamHost(ABC):
    """A subclass may also state `needs` and `versions`. `base.Host` describes the other members."""

    name: str
    program: str
    install: str  # the command that installs it
    uses_model = True
    abilities = Abilities()
    meters_usd = False
    fast_model: str | None = None
    project_settings: tuple[str, ...] = ()
    mount_points: tuple[str, ...] = ()

    def require(self, env: Mapping[str, str], workspace: Path, command: str | None) -> None:
        if not find_program(self.program, env):
            hint = f"Install it with `{self.install}`, or choose another with --host."
            raise BadInput("host_missing", f"The host `{self.program}` is not installed, or not on PATH.", hint)
        prices.require_readable(env)

    def version(self, env: Mapping[str, str]) -> str | None:
        found = re.search(r"\d+\.\d+\S*", ask([self.program, "--version"], env, Path("/")))
        return found[0] if found else None

    def own_sandbox_works(self, env: Mapping[str, str], workspace: Path, forbidden: Path) -> bool:
        return False

    def usage_on_disk(self, assignment: Assignment, session: str | None) -> Usage:
        return SpendTotals(self.spends_on_disk(assignment, session)).usage

    def spends_on_disk(self, assignment: Assignment, session: str | None) -> tuple[Spend, ...]:
        self.replay(assignment, session, meter := UsageMeter(assignment.env))
        return meter.spends

    def replay(self, assignment: Assignment, session: str | None, meter: UsageMeter) -> None:
        """Charges what the host's files tell of an attempt that nobody followed to its end."""
        return

    def home(self, env: Mapping[str, str]) -> Home | None:
        return None

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """What the program must be told to work inside the wall, however it is started."""
        return {}

    def describe(self, line: str) -> str | None:
        return None

    @abstractmethod
    def launch(self, assignment: Assignment, scratch: Path) -> Launch: ...

    @abstractmethod
    def follow(self, assignment: Assignment, log: Capture) -> Follower: ...


class StreamFollower(ABC, Generic[Event]):
    """A turn succeeds only if `take` has set `closed`, no failure was found, and the program exits with 0."""

    title: str  # the host's name in messages
    shape: type[Event]  # lines of another shape are only logged

    def __init__(self, assignment: Assignment, log: Capture) -> None:
        self.assignment = assignment
        self.meter = UsageMeter(assignment.env)
        self.session: str | None = None
        self.closed = False
        self.doing = ""
        self.answer = ""
        self._log = log
        self._lines = Lines(self._on_line)

    @abstractmethod
    def take(self, event: Event) -> None: ...

    def failure(self, exit_code: int, stderr: str) -> Failure | None:
        """The reason that the host gave for failing, if it gave one."""
        return None

    def settle(self) -> None:
        """Charges what is known only once the host has ended."""

    def is_worth_logging(self, event: Event) -> bool:
        return True

    def feed(self, chunk: bytes) -> None:
        self._lines.write(chunk)

    def poll(self) -> Progress:
        return self.meter.progress(self.session, self.doing)

    def hopeless(self) -> Failure | None:
        return None

    def finish(self, exit_code: int, stderr: str) -> Ending:
        self._lines.close()
        self.settle()
        failure = self.failure(exit_code, stderr)
        if failure is None and (exit_code or not self.closed):
            failure = crash(self.title, exit_code, stderr)
        return Ending(self.poll(), failure, self.answer)

    def _on_line(self, line: bytes) -> None:
        event = parse(line, self.shape)
        if event is None or self.is_worth_logging(event):
            self._log.write(line + b"\n")
        if event is not None:
            self.take(event)


def kind_of_status(status: int, message: str) -> FailureKind:
    """What a provider's HTTP error means. `message` is the provider's own, never the model's."""
    if status == 401:
        return "auth"
    if status in (408, 409, 429) or status >= 500:
        return "overloaded"
    return "overflow" if _OVERFLOW.search(message) else "lasting"


def kind_by_words(kinds: Iterable[tuple[str, FailureKind]], message: str) -> FailureKind | None:
    """For a host that gives a failure no type. The first pattern that matches decides."""
    return next((kind for pattern, kind in kinds if re.search(pattern, message, re.IGNORECASE)), None)


def tool_headline(tool: str, arguments: object) -> str:
    """A tool call in a line. The hosts agree on little but the names of these arguments."""
    known = arguments if isinstance(arguments, dict) else {}
    if isinstance(command := known.get("command"), str):
        return f"$ {command}"
    subject = next((known[key] for key in ("file_path", "filePath", "path", "pattern") if key in known), "")
    return f"{'edit' if tool in ('write', 'write_file', 'replace') else tool} {subject}".rstrip()
