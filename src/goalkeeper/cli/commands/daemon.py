"""`goalkeeper daemon`."""

import argparse
import sys

from goalkeeper.api.daemon import Daemon
from goalkeeper.cli.verb import Verb, add_capabilities, parsed_by
from goalkeeper.goalfile import units
from goalkeeper.providers import service


class RunDaemon(Verb):
    of_goal = False
    narrates = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--jobs", type=parsed_by(units.count), default=2, metavar="N", help="goals at once; default: 2"
        )
        parser.add_argument("--unit", choices=("systemd", "launchd"), help="print a service definition, and do not run")
        add_capabilities(parser)

    def execute(self) -> int:
        if self.args.unit:
            unit = self._unit()
            self.output.show_verbatim({"unit": unit}, unit)
            return 0
        Daemon(self.session, self.args.jobs, tuple(self.args.can)).run()
        self.show({"stopped": True}, [])
        return 0

    def _unit(self) -> str:
        """A service has no login shell, so it is given the PATH on which the hosts are found. No secret goes in."""
        flags = ["--jobs", str(self.args.jobs), *(f"--can={name}" for name in self.args.can)]
        env = {"PATH": self.session.env.get("PATH", ""), "GOALKEEPER_HOME": str(self.session.home.path)}
        write = service.systemd_unit if self.args.unit == "systemd" else service.launchd_plist
        return write([sys.executable, "-P", "-m", "goalkeeper", "daemon", *flags], env)
