"""What a task must provide, and the wall in which its grader runs the agent's code."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from goalkeeper.errors import BadInput, Interrupted
from goalkeeper.sandbox.capture import KIB, Capture
from goalkeeper.sandbox.confinement import marker_of
from goalkeeper.sandbox.process import Command, run
from goalkeeper.sandbox.wall import Wall
from goalkeeper.workspace import disk
from goalkeeper.workspace.git.command import Git


class Score(NamedTuple):
    reward: float  # from 0 to 1, where only 1 is a pass
    output: str


class ExperimentTask(Protocol):
    """A task has been seen to fail untouched, and to pass with its reference solution if it has one."""

    objective: str
    check: str | None  # the command that every arm is told of, and that Goalkeeper holds the work to
    check_is_proof: bool  # it fails untouched, so passing it shows that work was done
    protect: tuple[str, ...] | None
    variables: Mapping[str, str]
    reference: frozenset[str] | None  # the files that the reference solution changes
    evidence: str  # what was seen, for people

    def set_up(self, workspace: Path) -> None: ...

    def grade(self, workspace: Path) -> Score: ...


class Lab(NamedTuple):
    """Where tasks are made and trials are run."""

    private_folder: Path  # what no agent may see: releases, graders and earlier trials
    trial_folder: Path  # the running trial's folder
    hidden: tuple[Path, ...]
    walled: bool
    env: Mapping[str, str]  # the owner's
    stopped: Callable[[], bool]

    @property
    def workspace(self) -> Path:
        return self.trial_folder / "workspace"

    @property
    def state(self) -> Path:
        """The trial's own state folder."""
        return self.trial_folder / "state"

    @property
    def loans(self) -> Path:
        """The list of the sign-ins that the trial has a copy of."""
        return self.private_folder / "loans.json"

    @property
    def marker(self) -> str:
        """Give the marker that Goalkeeper's own runner gives to the trial's processes."""
        return marker_of(self.state, self.workspace)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        folder = tempfile.mkdtemp(dir=self.trial_folder)
        try:
            yield Path(folder)
        finally:
            disk.destroy(folder)

    def run(
        self,
        argv: Sequence[str],
        writable: Sequence[Path],
        timeout_s: float,
        variables: Mapping[str, str] = {},
        *,
        network: bool = False,
        feed: Callable[[bytes], None] = lambda _: None,
    ) -> tuple[int, str]:
        """Run a command in the first writable folder, with a bare environment. Returns the exit code and the output.

        `feed` gets all of the standard output, of which only the two ends are returned.
        """
        output = Capture(head_bytes=32 * KIB, tail_bytes=32 * KIB)

        def on_stdout(chunk: bytes) -> None:
            output.write(chunk)
            feed(chunk)

        with self.scratch() as home, self.scratch() as tmp:
            env = {"PATH": self.env.get("PATH", ""), "HOME": str(home), "LANG": "C.UTF-8", "PYTHONHASHSEED": "0"}
            ended = run(
                Command(tuple(argv), writable[0], {**env, **variables}, self.marker),
                Wall(tmp, self.hidden, (home, *writable), network=network) if self.walled else None,
                on_stdout=on_stdout,
                on_stderr=output.write,
                should_stop=self.stopped,
                timeout_s=timeout_s,
            )
        if self.stopped():
            raise Interrupted
        return ended.code, output.text() + (f"\nIt was ended after {timeout_s:g} s." if ended.stopped else "")


class UnfitTask(BadInput):
    def __init__(self, task: str, why: str, output: str = "") -> None:
        problem = f"The task {task} cannot be used: {why}.{last_lines(output)}"
        super().__init__("unfit_task", problem, "Mend it, or leave it out.")
        self.why = why


def start_repository(folder: Path, *options_of_add: str) -> None:
    (folder / ".git").mkdir()
    git = Git(folder / ".git", folder, {"commit.gpgSign": "false", "gc.auto": "0", "maintenance.auto": "false"})
    git.run("init", "--template=", "--initial-branch=main")
    git.run("add", "--all", *options_of_add)
    git.run("commit", "--allow-empty", "--message=Start")


def last_lines(output: str) -> str:
    return "".join(f"\n  {line}" for line in output.strip().splitlines()[-8:])
