"""`goalkeeper goal pause | resume | cancel | budget`."""

import argparse

from msgspec.structs import asdict

from goalkeeper.cli import goal_flags
from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.status_screen import book_line, headline
from goalkeeper.cli.verb import Verb, parsed_by
from goalkeeper.goalfile import units
from goalkeeper.kernel.spec import Budget
from goalkeeper.views.spending import spent_line
from goalkeeper.views.status import Status
from goalkeeper.views.words import counted, duration


class Steer(Verb):
    """Makes one change, then says where the goal stands."""

    writes = True

    def change(self) -> None:
        raise NotImplementedError

    def details(self, status: Status) -> list[Line]:
        return []

    def execute(self) -> int:
        self.change()
        status = self.goal.status()
        lines: list[Line] = [headline(status), f"{status.reason} Spent: {spent_line(status.charged, status.budget)}"]
        self.show(status, [*lines, *self.details(status), *(Styled(f"  {command}", "bold") for command in status.next)])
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
        whose = parser.add_mutually_exclusive_group()
        whose.add_argument("--todo", metavar="ID", help="limit this todo and all under it, not the goal")
        whose.add_argument("--agent", metavar="NAME", help="or a role, a host, or a custom runner's agent id")

    def change(self) -> None:
        if (limits := goal_flags.budget_from(self.args)) != Budget():
            self.goal.set_budget(limits, todo=self.args.todo, agent=self.args.agent, key=self.args.key)

    def details(self, status: Status) -> list[Line]:
        return [f"  {book_line(book)}" for book in status.budgets]


class SetQuota(Verb):
    writes = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--turns", type=parsed_by(units.count_or_zero), metavar="N", help="in any window; 0 lifts it"
        )
        parser.add_argument("--per", type=parsed_by(units.duration_s), metavar="TIME", help="the window; default: 1d")
        parser.add_argument(
            "--share", type=parsed_by(units.weight), metavar="X", help="against other goals; default: 1"
        )

    def execute(self) -> int:
        args = self.args
        quota = self.goal.set_quota(turns=args.turns, per_s=args.per, share=args.share, key=args.key)
        window = f"At most {counted(quota.turns, 'turn')} in any {duration(quota.per_s)}" if quota.turns else "No quota"
        self.show(asdict(quota), [f"{window}, and a share of {quota.share:g}."])
        return 0
