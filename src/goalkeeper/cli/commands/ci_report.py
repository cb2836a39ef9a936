"""`goalkeeper ci-report`."""

import argparse

from goalkeeper.api.shipping import Preflight
from goalkeeper.capabilities.ci_report.state import ReportSettings
from goalkeeper.capabilities.registry import spec_of
from goalkeeper.cli import goal_flags
from goalkeeper.cli.ready_made import ReadyMade, add_schedule_flags, schedule_from
from goalkeeper.cli.verb import parsed_by
from goalkeeper.errors import BadInput
from goalkeeper.goalfile import units
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.providers.github.address import parse_repository
from goalkeeper.providers.notify import Destinations
from goalkeeper.views.status import Status

DAILY = "0 9 * * *"


class ReportOnCi(ReadyMade):
    """Report each day on failed CI runs, grouped by root cause."""

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("repositories", nargs="*", metavar="REPO", help="OWNER/NAME or a URL (default: origin)")
        parser.add_argument(
            "--window",
            dest="window_s",
            type=parsed_by(units.duration_s),
            metavar="TIME",
            help="how far back to look (default: 24h)",
        )
        parser.add_argument("--branch", metavar="NAME", help="only this branch's runs")
        parser.add_argument("--folder", metavar="DIR", help="for the reports, in the project (default: ci-reports)")
        parser.add_argument("--file-issues", action="store_true", help="offer an issue for each new cause, at a gate")
        parser.add_argument("--notify", action="store_true", help="offer a notice to your destinations, at a gate")
        add_schedule_flags(parser, DAILY)
        cls.add_run_flags(parser)
        goal_flags.add_host_flags(parser)
        parser.set_defaults(check=[], reviewer=None)

    def run_goal(self) -> Status:
        args, preflight = self.args, Preflight(self.session)
        origin = self._origin(preflight)
        urls = sorted({parse_repository(text).url.lower() for text in args.repositories or [origin or ""]})
        given = self.given("window_s", "branch", "folder", "file_issues", "notify")
        objective = f"Explain the failed CI runs of {', '.join(urls)}."
        if earlier := self.earlier(objective, given):
            return self.drive(earlier)
        settings = ReportSettings(
            tuple(urls), **given, origin=origin if origin in urls and preflight.has_commits else None
        )
        if args.notify and not Destinations(self.session.home.destinations).urls():
            raise BadInput("no_destination", "--notify has nowhere to send to.", "Run: goalkeeper notify add URL")
        for url in urls:
            preflight.require_readable(parse_repository(url))
        spec = GoalSpec(
            objective,
            self.free_id("ci-report"),
            schedule=schedule_from(args, DAILY),
            agents=int(preflight.has_commits),  # in place, what the owner edits during a turn would be rolled back
            capability=spec_of("ci-report", settings, args.every),
        )
        return self.drive(spec)

    def _origin(self, preflight: Preflight) -> str | None:
        try:
            return preflight.repository_of("origin").url.lower()
        except BadInput:
            if self.args.repositories:
                return None
            hint = "Name one: goalkeeper ci-report OWNER/NAME"
            raise BadInput("no_remote", "This folder's `origin` is no repository on GitHub.", hint) from None
