"""`goalkeeper start-goal`."""

import argparse
from pathlib import Path

from goalkeeper.cli import goal_flags, questions
from goalkeeper.cli.status_screen import screen
from goalkeeper.cli.verb import Verb
from goalkeeper.errors import BadInput
from goalkeeper.goalfile import units
from goalkeeper.hosts import registry
from goalkeeper.kernel.spec import DEFAULT_TURNS, GoalSpec
from goalkeeper.runner.declaring.found_check import folder_of
from goalkeeper.verify.finding.commands import commands_for_tests


class DeclareGoal(Verb):
    """Declare a goal from a file or a text, without running an agent."""

    goal_help = "a name for it (default: the file's `id`, or from the objective)"
    writes = True
    narrates = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group()
        source.add_argument("--file", type=Path, help="a plan, or a goal file in TOML; it is read once")
        source.add_argument("--goal-text", metavar="TEXT", help="the objective")
        parser.add_argument("--guided", action="store_true", help="ask a few questions, and suggest a test command")
        goal_flags.add_pr_flag(parser)
        goal_flags.add_goal_flags(parser)

    def execute(self) -> int:
        spec = self._spec()
        goal = self.project.start_goal(goal_flags.settings_from(self.args).applied_to(spec), key=self.args.key)
        status = goal.status()
        self.show(status, ["", *screen(status)])
        return 0

    def _spec(self) -> GoalSpec:
        args, folder = self.args, folder_of(self.session)
        if args.file:
            if args.guided:
                raise BadInput("usage", "--guided cannot be used with --file.", "Use it with --goal-text.")
            return goal_flags.spec_in(args.file, args, folder)
        if args.guided:
            suggested = next(iter(commands_for_tests(folder)), None)
            self._interview(suggested)
            if args.check == [suggested]:  # it is written from the root already
                folder = folder._replace(path=folder.root)
        if args.goal_text is None:
            raise BadInput("usage", "start-goal needs a goal.", 'Give --file FILE, --goal-text "TEXT" or --guided.')
        return goal_flags.spec_from(args.goal_text, args, folder)

    def _interview(self, suggested: str | None) -> None:
        """Fills in the flags that were not given."""
        args = self.args
        if not questions.can_ask():
            flag = f'--check "{suggested or "COMMAND"}"'
            raise BadInput("no_terminal", "--guided asks questions, and there is no terminal.", f"Use {flag} instead.")
        while not args.goal_text:
            args.goal_text = questions.ask("What should the agent achieve?")
        if not (args.check or args.no_check):
            check = questions.ask("Which command shows that it is done? (`none`: you sign it off)", suggested or "none")
            args.no_check = check.lower() == "none"
            args.check = [] if args.no_check else [check]
        installed = registry.installed(self.session.env)
        while not args.command and args.host not in registry.names():
            args.host = questions.ask(f"Which agent? ({', '.join(registry.names())})", [*installed, "shell"][0]).lower()
        while args.host == "shell" and not args.command:
            args.command = questions.ask("Which command starts it?")
        while not args.turns:
            try:
                args.turns = units.count(questions.ask("How many turns at most?", str(DEFAULT_TURNS)))
            except ValueError:
                continue
