"""What all commands have in common. A command is a `Verb`, whose docstring is its help."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar

from goalkeeper.api.sessions import open_session
from goalkeeper.cli.output import Line, Output
from goalkeeper.errors import NeedsOwner, NothingToDo, OutOfBudget
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef

if TYPE_CHECKING:  # loaded on first use, so that `quota should-run` starts fast
    from goalkeeper.api.goal import GoalHandle
    from goalkeeper.api.project import Project
    from goalkeeper.kernel.event import Event

T = TypeVar("T")


class Verb:
    of_goal: ClassVar[bool] = True  # takes --goal-id
    goal_help: ClassVar[str] = "needed only if several goals are unfinished"
    writes: ClassVar[bool] = False  # takes --key
    narrates: ClassVar[bool] = False  # takes a while: shows what happens, and stops cleanly on Ctrl-C
    tells_itself: ClassVar[tuple[type[Event], ...]] = ()  # events that its result shows, so the narration need not

    def __init__(self, args: argparse.Namespace, output: Output) -> None:
        self.args = args
        self.output = output
        self.observer = Observer()
        self._cleanup = ExitStack()
        self._told: set[type[Event]] = set()

    @classmethod
    def configure(cls, parser: argparse.ArgumentParser) -> None:
        cls.arguments(parser)
        common = parser.add_argument_group("common options")
        if cls.of_goal:
            common.add_argument("-g", "--goal-id", metavar="ID", help=cls.goal_help)
        if cls.writes:
            common.add_argument("--key", metavar="K", help="the same key again repeats the reply, not the write")
        common.add_argument("--project", metavar="DIR", default=".", help="a folder of the project (default: this one)")
        common.add_argument("--json", action="store_true", help="print JSON")

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        """Adds the arguments that only this command has."""

    def execute(self) -> int:
        raise NotImplementedError

    def show(self, document: object, lines: Iterable[Line]) -> None:
        self.observer.working(None, "")
        self.output.show(document, lines)

    def has_just_told(self, kind: type[Event]) -> bool:
        """Whether the narration has told of such an event, on the terminal that the result goes to."""
        return kind in self._told and sys.stdout.isatty() and sys.stderr.isatty()

    def __enter__(self) -> Self:
        if self.narrates:
            from goalkeeper.cli.narrator import Narrator

            self.observer = self._cleanup.enter_context(Narrator(silent_on=self.tells_itself))
            self._told = self.observer.told
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def project(self) -> Project:
        from goalkeeper.api.project import Project

        return self._cleanup.enter_context(Project(self.args.project, observer=self.observer))

    @cached_property
    def session(self) -> Session:
        session = open_session(Path(self.args.project), os.environ, Clock(), self.observer)
        self._cleanup.callback(session.close)
        return session

    @cached_property
    def ref(self) -> GoalRef:
        """The goal that the command is about. It is found once, since the command may finish it."""
        ref = self.session.ref_of(self.args.goal_id)
        self.session.store.goal(ref)  # which refuses an unknown id
        return ref

    @cached_property
    def goal(self) -> GoalHandle:
        from goalkeeper.api.goal import GoalHandle

        return GoalHandle(self.session, self.ref)


def exit_code_for(state: str) -> int:
    """The exit code that says why a goal in this state is not to be run now."""
    errors = {"needs_owner": NeedsOwner, "paused": NeedsOwner, "out_of_budget": OutOfBudget}
    return errors.get(state, NothingToDo).exit_code


def add_capabilities(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--can", action="append", default=[], metavar="NAME", help="a capability that todos may need")


def parsed_by(parse: Callable[[object], T]) -> Callable[[str], T]:
    """An argparse type that says what was expected."""

    def convert(text: str) -> T:
        try:
            return parse(text)
        except ValueError as expected:
            raise argparse.ArgumentTypeError(f"{text!r} is not {expected}") from None

    return convert
