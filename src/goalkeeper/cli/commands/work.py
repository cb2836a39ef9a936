"""The commands that take the workspace for a moment."""

import argparse
import shlex
from collections.abc import Iterator

from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.status_screen import check_line
from goalkeeper.cli.verb import Verb
from goalkeeper.errors import Refused
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.events import ChecksRun, RolledBack
from goalkeeper.views.checks import Verification
from goalkeeper.views.narration import rolled_back

OUTPUT_LINES = 25


class Verify(Verb):
    writes = True
    narrates = True
    tells_itself = (ChecksRun,)

    def execute(self) -> int:
        verification = self.goal.verify(key=self.args.key)
        self.show(verification, _verdicts(verification))
        return 0 if verification.passed else Refused.exit_code


class RollBack(Verb):
    writes = True
    narrates = True
    tells_itself = (RolledBack,)

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--to", type=int, required=True, metavar="TURN", help="0 is the start")

    def execute(self) -> int:
        rollback = self.goal.rollback(self.args.to, key=self.args.key)
        self.show(rollback, rolled_back(rollback))
        return 0


class Take(Verb):
    narrates = True

    def execute(self) -> int:
        lines = ["The branch's work is in your checkout."]
        if conflicts := self.goal.take():
            compare = shlex.join(["git", "diff", self.goal.status().branch or "", "--", *conflicts[:8]])
            lines = [
                f"The branch's work is in your checkout, except for {listed(conflicts)}, which would undo your own.",
                f"To compare yours with the branch's: {compare}",
            ]
        self.show({"conflicts": conflicts}, lines)
        return 0


class Repin(Verb):
    writes = True
    narrates = True

    def execute(self) -> int:
        self.goal.repin(key=self.args.key)
        pins = self.goal.pins()
        self.show(pins, (f"{check}: {len(paths):,} pinned" for check, paths in pins.items()))
        return 0


def _verdicts(verification: Verification) -> Iterator[Line]:
    for check, output in verification.outputs.items():
        yield Styled(f"The end of what {check} printed:", "bold")
        yield from (f"  {text}" for text in output.rstrip().split("\n")[-OUTPUT_LINES:])
    for view in verification.checks:
        yield check_line(view, 200)
    yield f"wall: {verification.checks[0].wall}" if verification.checks else "This goal has no check."
