"""`goalkeeper gate` and `goalkeeper note`."""

import argparse

from goalkeeper.cli.commands.steer import Steer
from goalkeeper.cli.gate_card import card, ways_to_answer
from goalkeeper.cli.output import Line
from goalkeeper.cli.verb import Verb, parsed_by
from goalkeeper.goalfile import units
from goalkeeper.kernel.spec import GateSpec
from goalkeeper.views.status import Status


class ListGates(Verb):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--full", action="store_true", help="show every test and diff, however long")

    def execute(self) -> int:
        gates = self.goal.gates()
        lines = [line for gate in gates for line in (*card(gate, whole=self.args.full), *ways_to_answer(gate))]
        self.show(gates, lines or ["No gate waits for you."])
        return 0


class AddGate(Verb):
    writes = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("question", help="what you will be asked")
        parser.add_argument("--id", default="", help="default: gate-1, gate-2, …")
        parser.add_argument("--blocks", action="append", default=[], metavar="TODO", help="default: the whole goal")
        parser.add_argument("--context", default="", metavar="TEXT", help="shown with the question")
        parser.add_argument("--option", action="append", default=[], metavar="TEXT", help="an approval picks one")
        parser.add_argument("--deadline", type=parsed_by(units.duration_s), metavar="TIME", help="then it is rejected")
        parser.add_argument("--approver", action="append", default=[], metavar="USER", help="who may answer")

    def execute(self) -> int:
        args = self.args
        options, approvers = tuple(args.option), tuple(args.approver)
        gate = GateSpec(
            args.id, args.question, tuple(args.blocks), args.context, options, args.deadline, approvers=approvers
        )
        added = self.goal.add_gate(gate, key=args.key)
        self.show(added, card(added))
        return 0


class Answering(Steer):
    narrates = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("id", help="see `goalkeeper gate list`")
        parser.add_argument("--note", default="", metavar="TEXT", help="goes into the agent's next prompt")


class Approve(Answering):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        parser.add_argument("--option", metavar="TEXT", help="where the gate has options")

    def details(self, status: Status) -> list[Line]:
        return list(status.notes) if status.state == "complete" else []

    def change(self) -> None:
        self.goal.answer(self.args.id, approve=True, note=self.args.note, option=self.args.option, key=self.args.key)


class Reject(Answering):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        then = parser.add_mutually_exclusive_group()
        then.add_argument("--drop", dest="then", action="store_const", const="drop", help="drop what it blocks")
        then.add_argument(
            "--send-back", dest="then", action="store_const", const="send_back", help="redo the work before it"
        )

    def change(self) -> None:
        self.goal.answer(self.args.id, approve=False, note=self.args.note, on_reject=self.args.then, key=self.args.key)


class Strike(Steer):
    narrates = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("id", help="see `goalkeeper gate list`")
        parser.add_argument("requirement", help="one of the drafted requirements that it shows")

    def change(self) -> None:
        self.goal.strike(self.args.id, self.args.requirement, key=self.args.key)


class Correct(Strike):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        parser.add_argument("--note", required=True, metavar="TEXT", help="what the requirement should be")

    def change(self) -> None:
        self.goal.correct(self.args.id, self.args.requirement, self.args.note, key=self.args.key)


class Defer(Answering):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        parser.add_argument(
            "--for", dest="for_s", type=parsed_by(units.duration_s), default="1d", metavar="TIME", help="default: 1d"
        )

    def change(self) -> None:
        self.goal.defer(self.args.id, self.args.for_s, note=self.args.note, key=self.args.key)


class SendNote(Verb):
    writes = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("text", help="what to tell it")
        parser.add_argument("--todo", metavar="ID", help="default: the next turn, whatever its todo")

    def execute(self) -> int:
        self.goal.send_note(self.args.text, todo=self.args.todo, key=self.args.key)
        self.show({"sent": True}, ["The next turn gets the note, once."])
        return 0
