"""`goalkeeper follow` and `goalkeeper maintain`."""

import argparse
import os
from typing import Any, get_args

from msgspec.structs import replace

from goalkeeper.api.shipping import Preflight
from goalkeeper.capabilities.findings import sensor_check
from goalkeeper.capabilities.registry import spec_of
from goalkeeper.capabilities.shipping.state import Route
from goalkeeper.cli import goal_flags
from goalkeeper.cli.ready_made import ReadyMade, add_schedule_flags, schedule_from
from goalkeeper.cli.verb import parsed_by
from goalkeeper.errors import BadInput
from goalkeeper.goalfile import units
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.providers.github.address import parse_issue, parse_repository
from goalkeeper.providers.github.values import MergeMethod
from goalkeeper.runner.declaring.found_check import folder_of
from goalkeeper.store.codec import digest
from goalkeeper.verify.finding.commands import commands_for_tests
from goalkeeper.verify.finding.folder import Folder
from goalkeeper.views.status import Status

WEEKDAYS = "0 6 * * 1-5"


class Shipping(ReadyMade):
    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        cls.add_run_flags(parser)
        pull = parser.add_argument_group("the pull request")
        pull.add_argument("--base", metavar="BRANCH", help="default: the repository's default branch")
        pull.add_argument("--remote", metavar="NAME", help="the git remote that is this repository")
        pull.add_argument("--merge-method", choices=get_args(MergeMethod), help="default: the first that is allowed")
        pull.add_argument(
            "--settle",
            dest="settle_s",
            type=parsed_by(units.duration_s),
            metavar="TIME",
            help="for which CI must stay green (default: 60s)",
        )
        goal_flags.add_goal_flags(parser)

    def spec(self, objective: str, goal_id: str, capability: str, settings: dict[str, Any]) -> GoalSpec:
        args = self.args
        if args.planner:
            raise BadInput("usage", "--planner cannot be used here: the goal brings its own todos.", "Leave it out.")
        if args.no_check:
            raise BadInput("usage", "--no-check cannot be used here: nothing unchecked is pushed.", "Leave it out.")
        folder = folder_of(self.session)
        if is_found := not args.check:
            args.check = [self._suggested_check(folder)]
            folder = folder._replace(path=folder.root)  # it is written from the root already
        spec = goal_flags.spec_from(objective, args, folder)
        spec = replace(spec, checks=tuple(replace(check, found=is_found) for check in spec.checks))
        return replace(spec, id=self.free_id(goal_id), agents=1, capability=spec_of(capability, settings, args.every))

    def _suggested_check(self, folder: Folder) -> str:
        if (check := next(iter(commands_for_tests(folder)), None)) is None:
            hint = 'Name it: --check "COMMAND". Nothing is pushed unless it passes.'
            raise BadInput("no_check", "The project's test command could not be told from its files.", hint)
        self.observer.notice(f"The check is `{check}`. To use another, cancel the goal and add --check.")
        return check


class FollowIssue(Shipping):
    """Take a GitHub issue to a merged pull request."""

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("issue", metavar="ISSUE_URL", help="such as https://github.com/OWNER/NAME/issues/12")
        super().arguments(parser)

    def run_goal(self) -> Status:
        args, given = self.args, self.given(*Route.__struct_fields__)
        repository, number = parse_issue(args.issue)
        url = f"{repository.url}/issues/{number}"
        objective = f"Resolve the issue {url.lower()}."
        if earlier := self.earlier(objective, given):
            return self.drive(earlier)
        preflight = Preflight(self.session)
        remote = preflight.remote_for(repository, args.remote)
        preflight.require_issue(repository, number)
        preflight.require_way(repository, remote, args.base, args.merge_method)
        return self.drive(self.spec(objective, f"issue-{number}", "follow", given | {"issue": url, "remote": remote}))


class MaintainRepository(Shipping):
    """Mend a linter's findings, one small pull request at a time."""

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("sensor", metavar="SENSOR", help="a command that prints findings as PATH:LINE: MESSAGE")
        add_schedule_flags(parser, WEEKDAYS)
        parser.add_argument("--max-lines", type=parsed_by(units.count), metavar="N", help="of a change (default: 100)")
        parser.add_argument("--push-unasked", action="store_true", help="open pull requests without a gate")
        parser.add_argument("--repo", metavar="OWNER/NAME", help="default: as the remote's URL says")
        super().arguments(parser)

    def run_goal(self) -> Status:
        args, given = self.args, self.given(*Route.__struct_fields__, "max_lines", "push_unasked")
        if not args.sensor.strip():
            raise BadInput("usage", "The sensor is empty.", "Give a command that lists findings, such as a linter.")
        # A script that the objective named would count as the thing to change, and not be pinned.
        objective = (
            f"Mend what sensor {digest(os.fsencode(args.sensor.strip()))[:6]} finds, one small change at a time."
        )
        if earlier := self.earlier(objective, given):
            return self.drive(earlier)
        preflight = Preflight(self.session)
        repository = parse_repository(args.repo) if args.repo else preflight.repository_of(args.remote or "origin")
        remote = preflight.remote_for(repository, args.remote or (None if args.repo else "origin"))
        preflight.require_way(repository, remote, args.base, args.merge_method)
        spec = self.spec(objective, "maintain", "maintain", given | {"repository": repository.url, "remote": remote})
        checks = (*spec.checks, sensor_check(args.sensor.strip()))
        return self.drive(replace(spec, checks=checks, schedule=schedule_from(args, WEEKDAYS)))
