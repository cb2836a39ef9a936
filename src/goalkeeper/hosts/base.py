"""What the runner hands to a host, what it gets back, and what an adapter must provide."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from goalkeeper.kernel.base import DUTIES, TurnKind, Value, WallLevel
from goalkeeper.kernel.budget.usage import Spend, Usage
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.sandbox.capture import KIB, Capture

JUDGE_INSTRUCTIONS = "You judge from the text that you are given. Use no tools. Answer in the form that it asks for."
_KINDS_WITHOUT_TOOLS = ("judge", "drift")


class Assignment(Value, frozen=True):
    """One start of a host."""

    goal: str
    todo: str
    turn: int
    attempt: int
    kind: TurnKind
    prompt: str
    workspace: Path
    exchange: Path  # a folder for this attempt only, outside the workspace, which the agent may write
    marker: str
    started_at: datetime
    env: Mapping[str, str]  # the user's environment, already less credentials
    level: WallLevel
    writable: tuple[Path, ...] = ()  # beyond the workspace: its git directory, package caches, what the owner listed
    session: str | None = None  # the session to resume
    model: str | None = None
    command: str | None = None  # of the shell host and of acp
    usd_left: float | None = None
    reminder: str = ""  # the goal, to be given again after a compaction
    relay: Mapping[str, str] = {}  # the variables by which `goalkeeper mcp` reaches the runner
    withheld: Mapping[str, str] = {}  # the user's secret variables, of which a host gets back its own

    @property
    def reads_only(self) -> bool:
        return self.kind in DUTIES and self.kind != "draft"  # a drafter writes, in a copy of the workspace

    @property
    def needs_holding(self) -> bool:
        """Say whether this turn may only read, and only the host's own settings can hold it to that."""
        return self.reads_only and self.level != "enforced"

    @property
    def has_no_tools(self) -> bool:
        """Say whether this kind of turn is answered by a fast model from the prompt alone."""
        return self.kind in _KINDS_WITHOUT_TOOLS

    @property
    def answer_bytes(self) -> int:
        """How much of the last message is kept. For a reader it is the whole result."""
        return (256 if self.kind in DUTIES else 16) * KIB

    @property
    def result_file(self) -> Path:
        return self.exchange / "result.json"

    @property
    def notes_file(self) -> Path:
        return self.exchange / "notes.txt"

    @property
    def news_file(self) -> Path:
        return self.exchange / "news.txt"

    @property
    def push_file(self) -> Path:
        """This file appears once a push has been refused."""
        return self.exchange / "push-refused"

    @property
    def usage_file(self) -> Path:
        return self.exchange / "usage.jsonl"

    @property
    def variables(self) -> dict[str, str]:
        """What every host, and every command of its model, finds in the environment."""
        return {
            "GOALKEEPER_GOAL": self.goal,
            "GOALKEEPER_TODO": self.todo,
            "GOALKEEPER_TURN": str(self.turn),
            "GOALKEEPER_ATTEMPT": str(self.attempt),
            "GOALKEEPER_KIND": self.kind,
            "GOALKEEPER_RESULT": str(self.result_file),
            "GOALKEEPER_NOTES": str(self.notes_file),
            "GOALKEEPER_NEWS": str(self.news_file),
        }


class Progress(Value, frozen=True):
    session: str | None = None  # set once the host could resume it
    usage: Usage = Usage()  # the total for this attempt so far
    doing: str = ""  # one short line
    context: int = 0  # the tokens of the main conversation's latest request, with cached ones and its output
    window: int | None = None  # the model's context window, if the host has told it
    compactions: int = 0  # of the main conversation, in this attempt
    spends: tuple[Spend, ...] = ()  # they add up to `usage`


class Ending(Value, frozen=True):
    progress: Progress
    failure: Failure | None
    answer: str = ""  # the agent's last message
    warning: str = ""  # for the owner
    refused: tuple[str, ...] = ()  # by the wall


class Launch(Value, frozen=True):
    argv: tuple[str, ...]
    env: Mapping[str, str]


class SharedFile(Value, frozen=True):
    """A JSON object that mixes a host's state with settings that run code."""

    path: Path
    settings: frozenset[str]


class Home(Value, frozen=True):
    """The folder in which a host keeps its sign-in and sessions. A turn may write all of it but what is named here."""

    folder: Path
    settings: tuple[str, ...]  # glob patterns of what runs code, or instructs a model, in later sessions
    blanks: Mapping[str, str | None]  # more settings, made with this text if missing; None makes a folder
    private: tuple[
        str, ...
    ] = ()  # folders of the turn's own: other sessions run code from them, listen or read in them
    shared: tuple[SharedFile, ...] = ()
    state: tuple[Path, ...] = ()  # more folders that a turn may write
    growing: tuple[Path, ...] = ()  # folders of code: a turn may add to them for its own length, and change nothing
    copied: tuple[Path, ...] = ()  # folders of code that the host rewrites as it starts: a turn gets a copy


class Follower(Protocol):
    """Follows one running attempt."""

    def feed(self, chunk: bytes) -> None:
        """Takes standard output, and logs it."""

    def poll(self) -> Progress: ...

    def hopeless(self) -> Failure | None:
        """A reason to end the host that it will not act on by itself."""

    def finish(self, exit_code: int, stderr: str) -> Ending: ...


@runtime_checkable
class Paced(Protocol):
    """A follower whose host has hooks that wait at the metering barrier before a request."""

    def has_caught_up(self, waited_s: float) -> bool:
        """Whether it has read the usage of every request that ended before a hook began to wait, this long ago."""


@runtime_checkable
class Itemising(Protocol):
    """A host whose files tell models and agents apart."""

    def spends_on_disk(self, assignment: Assignment, session: str | None) -> tuple[Spend, ...]:
        """The parts of `usage_on_disk`."""


@runtime_checkable
class Sandboxing(Protocol):
    """A host whose own sandbox can hold a command that no model asked for."""

    def sandboxed(self, argv: Sequence[str], writable: Sequence[Path]) -> tuple[str, ...]:
        """The command line for a command that may write only its folder, $TMPDIR and these."""


class Abilities(Value, frozen=True, omit_defaults=False):
    resumes: bool = False
    meters_mid_turn: bool = False
    hooks: bool = False
    steering: bool = False  # news reaches the model within a turn


class Host(Protocol):
    name: str  # for a model's host, also the name of its program
    uses_model: bool
    abilities: Abilities
    meters_usd: bool
    fast_model: str | None  # `launch` gives it to a judge that names no model, unless the provider may not have it
    project_settings: tuple[str, ...]  # the entries of a workspace from which it runs code
    mount_points: tuple[str, ...]  # glob patterns of what its own sandbox makes in a workspace

    def require(self, env: Mapping[str, str], workspace: Path, command: str | None) -> None:
        """Raises BadInput if the host plainly cannot start. Starts nothing."""

    def version(self, env: Mapping[str, str]) -> str | None: ...

    def own_sandbox_works(self, env: Mapping[str, str], workspace: Path, forbidden: Path) -> bool:
        """Whether its sandbox was seen to run a command that could write the workspace and not `forbidden`."""

    def usage_on_disk(self, assignment: Assignment, session: str | None) -> Usage:
        """What an attempt used that nobody followed to its end."""

    def home(self, env: Mapping[str, str]) -> Home | None: ...

    def launch(self, assignment: Assignment, scratch: Path) -> Launch:
        """`scratch` is an empty folder that lasts as long as the attempt. The prompt is given on standard input."""

    def follow(self, assignment: Assignment, log: Capture) -> Follower: ...

    def describe(self, line: str) -> str | None:
        """A line of the log as people should read it: empty if it tells them nothing, None if it is unknown."""


class Known(NamedTuple):
    oldest: str
    tested: str | None  # the newest that was tried. None: the real program never was
    help: tuple[str, ...] = ("--help",)  # the arguments that make it list its options
    options: tuple[str, ...] = ()  # that a turn needs. A later major version may run if it still has them
