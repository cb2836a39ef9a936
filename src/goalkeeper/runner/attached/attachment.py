"""Which host sessions are attached to which goals. Every hook reads this, so it loads next to nothing."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec

from goalkeeper.store.codec import digest
from goalkeeper.store.home import Home
from goalkeeper.store.records import GoalRef
from goalkeeper.whole_files import write_whole

if TYPE_CHECKING:
    from goalkeeper.runner.session import Session

_IF_GONE = "If it has died, a new session takes over at once, and `run` within 30 minutes."


class OpenTurn(msgspec.Struct):
    lease: str
    number: int
    todo: str
    start: int  # its attempt's place among the goal's starts of a host
    since: datetime  # requests from this moment on are its own
    expires_at: datetime
    version: int  # of the goal, as the agent last heard it
    wrapping_up: bool = False
    halt: str = ""  # why it must end, on a host that a hook cannot stop
    untold: str = ""  # its brief, on a host that takes none with a prompt


class Binding(msgspec.Struct):
    """One host session's attachment. It outlasts its turns."""

    host: str
    session: str
    project: str
    goal: str
    workspace: str
    exchange: str  # a folder outside the workspace and the state folder, which the agent may write
    wall: Literal["enforced", "off"] = "off"
    turn: OpenTurn | None = None
    notes_told: list[str] = []
    closed: bool = False  # it is attached again if the user resumes it

    @property
    def ref(self) -> GoalRef:
        return GoalRef(self.project, self.goal)

    @property
    def result_file(self) -> Path:
        return Path(self.exchange, "result.json")

    @property
    def notes_file(self) -> Path:
        return Path(self.exchange, "notes.txt")


class Slot:
    """Where one session's binding is kept, if it has one."""

    def __init__(self, home: Home, host: str, session: str) -> None:
        name = digest(f"{host} {session}".encode(errors="replace"))[:32]
        self._file = _folder(home) / f"{name}.json"
        self._heartbeat = self._file.with_suffix(".heartbeat")  # its time is when the agent was last seen at work
        self.tool_unmetered = self._file.with_suffix(".tool")  # a tool was asked for, and nothing was charged since

    def read(self) -> Binding | None:
        return _read(self._file)

    def write(self, binding: Binding) -> None:
        self._file.parent.mkdir(mode=0o700, exist_ok=True)
        write_whole(self._file, msgspec.json.encode(binding), durable=False)

    def remove(self) -> None:
        for path in (self._file, self._heartbeat, self.tool_unmetered):
            path.unlink(missing_ok=True)

    def beat(self) -> None:
        self._heartbeat.touch()

    def last_beat(self) -> float:
        return self._heartbeat.stat().st_mtime if self._heartbeat.exists() else time.time()


class AttachedTurn(NamedTuple):
    ref: GoalRef
    lease: str
    result_file: Path


def bindings_of(home: Home, project: str | None, goal: str | None = None) -> Iterator[Binding]:
    for file in sorted(_folder(home).glob("*.json")):
        if (binding := _read(file)) and binding.project == project and goal in (None, binding.goal):
            yield binding


def attached_turn(session: Session) -> AttachedTurn | None:
    """The turn that an attached session has under way in this workspace."""
    from goalkeeper.kernel.turns.attempts import turn_held_with

    for binding in bindings_of(session.home, session.known_project()):
        if binding.turn and Path(binding.workspace) == session.place.workspace:
            turn = turn_held_with(session.reader.goal(binding.ref), binding.turn.lease)
            if turn and turn.running and turn.lease and turn.lease.expires_at > session.clock.now():
                return AttachedTurn(binding.ref, binding.turn.lease, binding.result_file)
    return None


def attachment_note(session: Session, ref: GoalRef) -> str | None:
    """For the status: the host that is attached, and how well it is held."""
    binding = next(bindings_of(session.home, *ref), None)
    if binding is None or binding.closed or session.reader.goal(ref).finished:
        return None
    if binding.wall == "enforced":
        return f"A {binding.host} session is attached, inside the wall. {_IF_GONE}"
    return (
        f"A {binding.host} session is attached by hooks alone, which guard against accident, not intent."
        f" {_IF_GONE} For the wall: goalkeeper attach {binding.host}"
    )


def _folder(home: Home) -> Path:
    return home.path / "attached"


def _read(file: Path) -> Binding | None:
    with suppress(FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=Binding)
    return None
