"""A custom runner's commands: claiming a todo, keeping or passing on its lease, and handing in the work."""

import argparse
from functools import cached_property
from typing import get_args

from goalkeeper.api.custom_runner import DEFAULT_TTL_S, Claim, CustomRunner, goal_of_lease
from goalkeeper.cli.commands.quota import ShouldRun
from goalkeeper.cli.verb import Verb, add_capabilities, parsed_by
from goalkeeper.errors import Refused
from goalkeeper.goalfile import units
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.turns.result import Explanation, Outcome, Result
from goalkeeper.views.words import assured, moment


class Tend(ShouldRun):
    narrates = True

    def execute(self) -> int:
        self.report(self.goal.custom_runner("tend", can=tuple(self.args.can)).tend())
        return 0


class ClaimTodo(Verb):
    writes = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("id", nargs="?", help="default: the next one")
        parser.add_argument("--agent-id", required=True, metavar="NAME", help="a label, which grants nothing")
        parser.add_argument(
            "--ttl", type=parsed_by(units.duration_s), metavar="TIME", default=DEFAULT_TTL_S, help="default: 45m"
        )
        add_capabilities(parser)

    def execute(self) -> int:
        runner = CustomRunner(
            self.session, self.session.ref_of(self.args.goal_id), self.args.agent_id, tuple(self.args.can)
        )
        return _show_claim(self, runner.claim(self.args.id, ttl_s=self.args.ttl, key=self.args.key))


class WithLease(Verb):
    writes = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("id", nargs="?", help="the todo; the lease names it anyway")
        parser.add_argument("--lease", required=True, metavar="TOKEN", help="from `todo claim`")

    @cached_property
    def runner(self) -> CustomRunner:
        named = goal_of_lease(self.args.lease)
        is_known = named in self.session.rows.goals(self.session.known_project() or "")
        ref = self.session.ref_of(self.args.goal_id or (named if is_known else None))
        return CustomRunner(self.session, ref, "holder")


class Renew(WithLease):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        parser.add_argument(
            "--ttl", type=parsed_by(units.duration_s), metavar="TIME", help="from now; default: as it was claimed"
        )

    def execute(self) -> int:
        return _show_claim(self, self.runner.renew(self.args.lease, ttl_s=self.args.ttl, key=self.args.key))


class Note(WithLease):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        parser.add_argument("--text", required=True, help="what is done or learnt")

    def execute(self) -> int:
        self.runner.note(self.args.lease, self.args.text, key=self.args.key)
        self.show({"noted": True}, ["Noted."])
        return 0


class Release(WithLease):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        parser.add_argument("--note", default="", metavar="TEXT", help="for whoever goes on with it")

    def execute(self) -> int:
        self.runner.release(self.args.lease, note=self.args.note, key=self.args.key)
        self.show({"released": True}, ["The todo is free again."])
        return 0


class HandOver(Release):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        to = parser.add_mutually_exclusive_group(required=True)
        to.add_argument("--to", metavar="AGENT", help="another custom agent, who gets a new token")
        to.add_argument("--host", metavar="NAME", help="a host, which `goalkeeper run` or the daemon then starts")

    def execute(self) -> int:
        args = self.args
        if args.to:
            return _show_claim(self, self.runner.hand_over(args.lease, args.to, note=args.note, key=args.key))
        self.runner.release(args.lease, note=args.note, host=args.host, key=args.key)
        self.show({"released": True, "host": args.host}, [f"The todo is now for the {args.host} host."])
        return 0


class Update(WithLease):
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
        usage = Usage(input=args.tokens, usd=args.usd or 0, unpriced=bool(args.tokens and not args.usd))
        delivery = self.runner.update(args.lease, result, todo=args.id, usage=usage)
        state = (
            f"done, {assured(delivery.assurance)}"
            if delivery.assurance
            else "handed in"
            if delivery.closed
            else "not done"
        )
        self.show(delivery, [f"Todo {delivery.todo} is {state}.", delivery.reason])
        return Refused.exit_code if delivery.refused else 0


class SpendSlot(WithLease):
    def execute(self) -> int:
        delivery = self.runner.spend_slot(self.args.lease)
        self.show(delivery, [f"Turn {delivery.turn} spent its one slot."])
        return 0


def _show_claim(verb: Verb, claim: Claim) -> int:
    verb.show(claim, [f"Todo {claim.todo} is held until {moment(claim.expires_at)}.", f"lease: {claim.lease}"])
    return 0
