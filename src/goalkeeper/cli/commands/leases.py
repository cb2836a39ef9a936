"""A custom runner's commands: claiming a todo, keeping or passing on its lease, and handing in the work."""

import argparse
from functools import cached_property
from typing import get_args

from goalkeeper.api.custom_runner import Claim, goal_of_lease
from goalkeeper.api.leases import Leases, Used
from goalkeeper.api.quota import Advice
from goalkeeper.cli.binding import Bound, binds
from goalkeeper.cli.commands.quota import advice_line
from goalkeeper.cli.verb import parsed_by
from goalkeeper.errors import Refused
from goalkeeper.goalfile import units
from goalkeeper.kernel.turns.result import Explanation, Outcome, Result
from goalkeeper.views.delivery import Delivery
from goalkeeper.views.words import assured, moment


class _AsAgent(Bound):
    @cached_property
    def subject(self) -> Leases:
        return Leases(self.session, self.ref, getattr(self.args, "agent_id", self.operation.name))


class _WithLease(Bound):
    """The lease names its goal and its holder, so neither has to be given."""

    writes = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("id", nargs="?", help="the todo; the lease names it anyway")
        super().arguments(parser)

    @cached_property
    def subject(self) -> Leases:
        named = goal_of_lease(self.args.lease)
        is_known = any(ref.goal == named for ref in self.session.refs())
        return Leases(self.session, self.session.ref_of(self.args.goal_id or (named if is_known else None)), "holder")


def _agent_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent-id", required=True, metavar="NAME", help="a label, which grants nothing")


def _show_claim(cli: Bound, claim: Claim) -> None:
    cli.show(claim, [f"Todo {claim.todo} is held until {moment(claim.expires_at)}.", f"lease: {claim.lease}"])


claim = binds(Leases.claim, _AsAgent, flags=_agent_flag, narrates=False)(_show_claim)
renew = binds(Leases.renew, _WithLease)(_show_claim)


@binds(Leases.tend, _AsAgent)
def tend(cli: Bound, advice: Advice) -> None:
    cli.show(advice, [advice_line(advice)])


@binds(Leases.note_progress, _WithLease)
def note(cli: Bound, noted: bool) -> None:
    cli.show({"noted": noted}, ["Noted."])


@binds(Leases.release, _WithLease)
def release(cli: Bound, released: bool) -> None:
    cli.show({"released": released}, ["The todo is free again."])


@binds(Leases.spend_slot, _WithLease)
def spend_slot(cli: Bound, delivery: Delivery) -> None:
    cli.show(delivery, [f"Turn {delivery.turn} was accepted, so it counts as one turn of the quota."])


class HandTodoOver(_WithLease):
    """Pass a todo to another agent or to a host."""

    operation = release.operation  # for its arguments

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        to = parser.add_mutually_exclusive_group(required=True)
        to.add_argument("--to", metavar="AGENT", help="another custom agent, who gets a new token")
        to.add_argument("--host", metavar="NAME", help="a host, which `goalkeeper run` or the daemon then starts")

    def execute(self) -> int:
        args = self.args
        if args.to:
            _show_claim(self, self.subject.hand_over(lease=args.lease, to=args.to, note=args.note or "", key=args.key))
        else:
            self.show({"released": self.perform(), "host": args.host}, [f"The todo is now for the {args.host} host."])
        return 0


class Update(_WithLease):
    """Hand the work in. Goalkeeper runs the checks, grades the turn and spends its slot."""

    operation = spend_slot.operation  # for its arguments

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        parser.add_argument("--outcome", required=True, choices=get_args(Outcome), help="what the agent says")
        parser.add_argument("--summary", default="", metavar="TEXT", help="also the note for whoever goes on")
        parser.add_argument("--reason", default="", metavar="TEXT", help="why it is blocked")
        parser.add_argument("--question", default="", metavar="TEXT", help="for the outcome `ask`")
        parser.add_argument(
            "--evidence", action="append", default=[], metavar="REF", help="such as file:PATH:LINE; it must exist"
        )
        parser.add_argument(
            "--amend", nargs=2, action="append", default=[], metavar=("TEST", "REASON"), help="why it changed a test"
        )
        parser.add_argument(
            "--tokens", type=parsed_by(units.count_or_zero), default=0, metavar="N", help="what it used"
        )
        parser.add_argument("--usd", type=parsed_by(units.dollars), metavar="X", help="what it cost")

    def execute(self) -> int:
        args = self.args
        amendments = tuple(Explanation(*each) for each in args.amend)
        result = Result(
            args.outcome, args.summary, args.reason, tuple(args.evidence), args.question, amendments=amendments
        )
        usage = Used(input=args.tokens, usd=args.usd or 0).as_usage()
        delivery = self.subject.holder_of(args.lease).update(args.lease, result, todo=args.id, usage=usage)
        unproven = "handed in" if delivery.closed else "not done"
        state = f"done, {assured(delivery.assurance)}" if delivery.assurance else unproven
        self.show(delivery, [f"Todo {delivery.todo} is {state}.", delivery.reason])
        return Refused.exit_code if delivery.refused else 0
