"""`goalkeeper run`."""

import argparse
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.cli import goal_flags, questions
from goalkeeper.cli.chat import has_chat, relayed
from goalkeeper.cli.status_screen import screen
from goalkeeper.cli.verb import Verb, add_capabilities, exit_code_for
from goalkeeper.errors import Interrupted
from goalkeeper.goalfile.plans.naming import is_a_path
from goalkeeper.kernel.lifecycle.events import GoalCompleted
from goalkeeper.runner.declaring.found_check import folder_of
from goalkeeper.views.status import Status


class Run(Verb):
    """Start a goal and drive it to a verified finish, or go on with one."""

    goal_help = "a name for a new goal, or the goal to go on with if several are unfinished"
    writes = True
    narrates = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "objective", nargs="?", help="a sentence, a plan's path, or - for standard input; none: go on with a goal"
        )
        parser.add_argument("--once", action="store_true", help="start each agent at most once, and do not wait")
        parser.add_argument(
            "--wait", action="store_true", help="also wait for you, at a gate, a pause or the budget's end"
        )
        goal_flags.add_pr_flag(parser)
        add_capabilities(parser)
        goal_flags.add_goal_flags(parser)

    def execute(self) -> int:
        args = self.args
        if has_chat(self.session) and questions.can_ask() and not args.once:
            args.wait, self.observer.asks_at_gates = True, False  # a prompt would not hear an answer from the chat
        with relayed(self.session):
            status = self.run_goal()
        return self.report(status)

    def run_goal(self) -> Status:
        args, settings = self.args, replace(goal_flags.settings_from(self.args), can=tuple(self.args.can))
        if args.objective is None:
            goal_flags.refuse_check_flags(args, "without an objective", 'Write: goalkeeper run "OBJECTIVE" --check CMD')
            return self.goal.run(settings, once=args.once, wait=args.wait, key=args.key)
        folder = folder_of(self.session)
        if is_a_path(args.objective):
            spec = goal_flags.spec_in(Path(args.objective), args, folder)
        else:
            spec = goal_flags.spec_from(args.objective, args, folder)
        return self.project.run(spec, settings, once=args.once, wait=args.wait, key=args.key)

    def report(self, status: Status) -> int:
        lines = screen(status, after_a_run=True)
        self.show(status, lines[1:] if self.has_just_told(GoalCompleted) else ["", *lines])
        if self.observer.stop.is_set() and status.state in ("active", "waiting"):
            return Interrupted.exit_code
        return 0 if status.state == "complete" else exit_code_for(status.state)
