"""What the commands for ready-made goals share: the same line again resumes the goal that it started."""

import argparse
import os
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from goalkeeper.capabilities import registry
from goalkeeper.cli import goal_flags
from goalkeeper.cli.commands.run import Run
from goalkeeper.cli.verb import add_capabilities, parsed_by
from goalkeeper.errors import BadInput
from goalkeeper.goalfile import units
from goalkeeper.kernel.spec import GoalSpec, Schedule
from goalkeeper.kernel.todos.commands import unused_id
from goalkeeper.store.records import GoalRef
from goalkeeper.views.status import Status


class ReadyMade(Run):
    @classmethod
    def add_run_flags(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--once", action="store_true", help="do what can be done now, and do not wait")
        parser.add_argument("--wait", action="store_true", help="also wait for you, at a gate")
        parser.add_argument(
            "--every", type=parsed_by(units.duration_s), metavar="TIME", help="between looks at GitHub (default: 2m)"
        )
        add_capabilities(parser)

    def given(self, *names: str) -> dict[str, Any]:
        """The capability's settings that flags of these names give."""
        return {name: value for name in names if (value := getattr(self.args, name))}

    def earlier(self, objective: str, given: dict[str, object]) -> str | None:
        """The goal that these words started, unless it was cancelled."""
        session = self.session
        if (project := session.known_project()) is None:
            return None
        for name, lifecycle in reversed(session.rows.goals(project).items()):
            spec = session.reader.goal(GoalRef(project, name)).spec
            if lifecycle != "cancelled" and spec.objective == objective and self.args.goal_id in (None, name):
                self._require_same(name, spec, given)
                return name
        return None

    def free_id(self, wanted: str) -> str:
        taken = self.session.lifecycles()
        return self.args.goal_id or (unused_id(wanted, taken, first=2) if wanted in taken else wanted)

    def drive(self, goal: str | GoalSpec) -> Status:
        args, settings = self.args, replace(goal_flags.settings_from(self.args), can=tuple(self.args.can))
        if isinstance(goal, GoalSpec):
            return self.project.run(goal, settings, once=args.once, wait=args.wait, key=args.key)
        handle = self.project.goal(goal)
        settings = settings.without_limits_of(handle.spec(1).budget)
        return handle.run(settings, once=args.once, wait=args.wait, key=args.key)

    def _require_same(self, name: str, spec: GoalSpec, given: dict[str, object]) -> None:
        if spec.capability is None:
            return
        _, settings = registry.load(spec.capability)
        differing = [key.removesuffix("_s") for key, value in given.items() if getattr(settings, key) != value]
        differing += ["check"] * (not set(self.args.check) <= {check.run for check in spec.checks})
        differing += ["every"] * (self.args.every not in (None, spec.capability.every_s))
        differing += ["reviewer"] * (self.args.reviewer not in (None, spec.reviewer))
        cron, zone = getattr(self.args, "schedule", None), getattr(self.args, "timezone", None)
        differing += ["schedule"] * bool(cron and spec.schedule and cron != spec.schedule.cron)
        differing += ["timezone"] * bool(zone and spec.schedule and zone != spec.schedule.timezone)
        if differing:
            raise BadInput(
                "settings_differ",
                f"Goal {name!r} was started with another --{differing[0].replace('_', '-')}, or none.",
                f"Leave it out to resume, or change it with `goalkeeper goal show` and `goal revise -g {name}`.",
            )


def add_schedule_flags(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--schedule", metavar="CRON", help=f'now, and then at these times (default: "{default}")')
    parser.add_argument("--timezone", metavar="ZONE", help="such as Europe/Berlin (default: this machine's)")


def schedule_from(args: argparse.Namespace, default: str) -> Schedule:
    linked = str(Path("/etc/localtime").resolve()).partition("zoneinfo/")[2]
    local = os.environ.get("TZ", "").lstrip(":") or linked or "UTC"
    return Schedule(args.schedule or default, args.timezone or local, at_once=True)
