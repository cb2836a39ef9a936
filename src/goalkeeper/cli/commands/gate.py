"""`goalkeeper gate`."""

import argparse
from collections.abc import Iterator

from goalkeeper.cli.commands.steer import Steer
from goalkeeper.cli.output import Line, Styled
from goalkeeper.cli.verb import Verb
from goalkeeper.views.todos import GateView


class ListGates(Verb):
    def execute(self) -> int:
        gates = self.goal.gates()
        self.show(gates, [line for gate in gates for line in _lines(gate)] or ["No gate waits for you."])
        return 0


class Approve(Steer):
    narrates = True
    approves = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("id", help="see `goalkeeper gate list`")
        parser.add_argument("--note", default="", metavar="TEXT", help="goes into the agent's next prompt")

    def change(self) -> None:
        self.goal.answer(self.args.id, approve=self.approves, note=self.args.note, key=self.args.key)


class Reject(Approve):
    approves = False


def _lines(gate: GateView) -> Iterator[Line]:
    state = "open" if gate.state == "open" else "opens when the work before it is done"
    yield [Styled(gate.id, "bold"), f" ({state}; blocks {', '.join(gate.blocks[:8]) or 'the whole goal'})"]
    yield from (f"  {text}" for text in gate.question.splitlines())
