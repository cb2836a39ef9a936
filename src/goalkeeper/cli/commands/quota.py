"""`goalkeeper quota should-run`, which has a module to itself because it must start fast."""

import argparse

from goalkeeper.api.quota import Advice, advise
from goalkeeper.cli.verb import Verb, add_capabilities, exit_code_for


class ShouldRun(Verb):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        add_capabilities(parser)

    def execute(self) -> int:
        return self.report(advise(self.session, self.args.goal_id, tuple(self.args.can)))

    def report(self, advice: Advice) -> int:
        again = (
            f" Look again at {advice.next_check_at.astimezone():%Y-%m-%d %H:%M:%S %Z}." if advice.next_check_at else ""
        )
        chore = " Run `goalkeeper tend`." if advice.decision == "monitor" else ""
        self.show(advice, [f"{advice.decision} ({advice.goal}): {advice.reason}{again}{chore}"])
        return 0 if advice.decision == "run" else exit_code_for(advice.state)
