"""`goalkeeper goal pause | resume | cancel | budget`."""

import argparse

from goalkeeper.cli import goal_flags
from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.status_screen import headline
from goalkeeper.cli.verb import Verb
from goalkeeper.kernel.spec import Budget
from goalkeeper.views.spending import spent_line


class Steer(Verb):
    """Makes one change, then says where the goal stands."""

    writes = True

    def change(self) -> None:
        raise NotImplementedError

    def execute(self) -> int:
        self.change()
        status = self.goal.status()
        lines: list[Line] = [headline(status), f"{status.reason} Spent: {spent_line(status.spent, status.budget)}"]
        self.show(status, [*lines, *(Styled(f"  {command}", "bold") for command in status.next)])
        return 0


class Pause(Steer):
    def change(self) -> None:
        self.goal.pause(key=self.args.key)


class Resume(Steer):
    def change(self) -> None:
        self.goal.resume(key=self.args.key)


class Cancel(Steer):
    def change(self) -> None:
        self.goal.cancel(key=self.args.key)


class SetBudget(Steer):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        goal_flags.add_budget_flags(parser)

    def change(self) -> None:
        if (limits := goal_flags.budget_from(self.args)) != Budget():
            self.goal.set_budget(limits, key=self.args.key)
