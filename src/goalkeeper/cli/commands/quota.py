"""`goalkeeper quota should-run`, which has a module to itself because it must start fast."""

import argparse

from goalkeeper.api.quota import Advice, advise
from goalkeeper.cli.verb import Verb, add_capabilities, exit_code_for
from goalkeeper.views.words import moment


class ShouldRun(Verb):
    """Whether to run now, and if not, when to look again."""

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        add_capabilities(parser)

    def execute(self) -> int:
        advice = advise(self.session, self.args.goal_id, tuple(self.args.can))
        self.show(advice, [advice_line(advice)])
        return 0 if advice.decision == "run" else exit_code_for(advice.state)


def advice_line(advice: Advice) -> str:
    again = f" Look again at {moment(advice.next_check_at)}." if advice.next_check_at else ""
    chore = " Run `goalkeeper tend`." if advice.decision == "monitor" else ""
    return f"{advice.decision} ({advice.goal}): {advice.reason}{again}{chore}"
