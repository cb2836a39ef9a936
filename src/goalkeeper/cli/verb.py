"""What all commands have in common."""

import argparse
import os
import signal
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self, TypeVar

from goalkeeper.api.goal import GoalHandle
from goalkeeper.api.project import Project
from goalkeeper.api.session import Session
from goalkeeper.cli.output import Line, Output
from goalkeeper.kernel.events.base import Event
from goalkeeper.runner.watching import Clock, Observer

T = TypeVar("T")


class Verb:
    of_goal: ClassVar[bool] = True  # takes --goal-id
    writes: ClassVar[bool] = False  # takes --key
    narrates: ClassVar[bool] = False  # takes a while: shows what happens, and stops cleanly on Ctrl-C
    tells_itself: ClassVar[tuple[type[Event], ...]] = ()  # events that its result shows, so the narration need not

    def __init__(self, args: argparse.Namespace, output: Output) -> None:
        self.args = args
        self.output = output
        self.observer = Observer()
        self._cleanup = ExitStack()

    @classmethod
    def configure(cls, parser: argparse.ArgumentParser) -> None:
        cls.arguments(parser)
        common = parser.add_argument_group("common options")
        if cls.of_goal:
            common.add_argument("-g", "--goal-id", metavar="ID", help="needed only if several goals are unfinished")
        if cls.writes:
            common.add_argument("--key", metavar="K", help="the same key again repeats the reply, not the write")
        common.add_argument("--project", metavar="DIR", default=".", help="a folder of the project (default: this one)")
        common.add_argument("--json", action="store_true", help="print JSON")

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        """Add this command's own."""

    def execute(self) -> int:
        raise NotImplementedError

    def show(self, document: object, lines: Iterable[Line]) -> None:
        self.observer.working(None, "")
        self.output.show(document, lines)

    def __enter__(self) -> Self:
        if self.narrates:
            from goalkeeper.cli.narrator import Narrator

            self.observer = self._cleanup.enter_context(Narrator(silent_on=self.tells_itself))
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup means it
                    self._cleanup.callback(signal.signal, number, signal.signal(number, self._stop))
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def project(self) -> Project:
        return self._cleanup.enter_context(Project(self.args.project, observer=self.observer))

    @cached_property
    def session(self) -> Session:
        session = Session(Path(self.args.project), os.environ, Clock(), self.observer)
        self._cleanup.callback(session.close)
        return session

    @cached_property
    def goal(self) -> GoalHandle:
        return self.project.goal(self.args.goal_id)

    def _stop(self, number: int, _frame: object) -> None:
        if self.observer.stop.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt  # a second Ctrl-C does not wait
        self.observer.stop.set()


def parsed_by(parse: Callable[[object], T]) -> Callable[[str], T]:
    """An argparse type that says what was expected."""

    def convert(text: str) -> T:
        try:
            return parse(text)
        except ValueError as expected:
            raise argparse.ArgumentTypeError(f"{text!r} is not {expected}") from None

    return convert
