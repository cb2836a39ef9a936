"""`goalkeeper attach`, and the help of `goalkeeper hook`, which `cli.main` starts without a parser."""

import argparse
import sys

from goalkeeper.attached.protocol import EVENTS, HOSTS
from goalkeeper.cli.status_screen import screen
from goalkeeper.cli.verb import Verb, exit_code_for
from goalkeeper.runner.observer import Observer


class Attach(Verb):
    """Start an interactive host on the goal, inside the wall."""

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("host", choices=HOSTS, help="the agent's program")
        parser.add_argument("passed_on", nargs="*", metavar="-- ARGS", default=[], help="the host's own arguments")

    def execute(self) -> int:
        from goalkeeper.attached import walled

        self.observer = _Teller()
        ref = self.session.ref_of(self.args.goal_id)
        walled.run(self.session, ref, self.args.host, self.args.passed_on)
        status = self.project.goal(ref.goal).status()
        self.show(status, ["", *screen(status)])
        return 0 if status.state == "complete" else exit_code_for(status.state)


class Hook(Verb):
    """What an attached host's hooks call."""

    of_goal = False

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("host", choices=HOSTS, help="the agent's program")
        parser.add_argument("event", choices=EVENTS, help="the host's JSON is read from standard input")
        parser.add_argument("--given", action="store_true", help="the hook was given by `attach`, for one run")

    def execute(self) -> int:
        from goalkeeper.attached import hook

        return hook.main(self.args.host, self.args.event, given=self.args.given)


class _Teller(Observer):
    """The screen is the host's, so nothing is narrated."""

    def notice(self, text: str) -> None:
        print(text, file=sys.stderr)
