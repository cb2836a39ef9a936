"""`goalkeeper run`."""

import argparse

from goalkeeper.cli import goal_flags
from goalkeeper.cli.status_screen import screen
from goalkeeper.cli.verb import Verb
from goalkeeper.errors import Interrupted
from goalkeeper.views.status import Status

_EXIT_CODES = {"complete": 0, "needs_owner": 3, "paused": 3, "out_of_budget": 4}
NOTHING_TO_DO_NOW = 5


class Run(Verb):
    writes = True
    narrates = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("objective", nargs="?", help="what to achieve; leave it out to go on with a goal")
        parser.add_argument("--once", action="store_true", help="start the host at most once, and do not wait")
        goal_flags.add_goal_flags(parser)

    def execute(self) -> int:
        args, settings = self.args, goal_flags.settings_from(self.args)
        if args.objective is None:
            goal_flags.refuse_check_flags(args, "without an objective", 'Write: goalkeeper run "OBJECTIVE" --check CMD')
            status = self.goal.run(settings, once=args.once, key=args.key)
        else:
            spec = goal_flags.spec_from(args.objective, args)
            status = self.project.run(spec, settings, once=args.once, key=args.key)
        return self.report(status)

    def report(self, status: Status) -> int:
        self.show(status, ["", *screen(status)])
        if self.observer.stop.is_set() and status.state in ("active", "waiting"):
            return Interrupted.exit_code
        return _EXIT_CODES.get(status.state, NOTHING_TO_DO_NOW)
