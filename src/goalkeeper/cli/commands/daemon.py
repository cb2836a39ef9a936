"""`goalkeeper daemon`."""

import argparse
import sys

from goalkeeper.cli import warm_server
from goalkeeper.cli.chat import relayed
from goalkeeper.cli.verb import Verb, add_capabilities, parsed_by
from goalkeeper.goalfile import units
from goalkeeper.providers import service
from goalkeeper.runner.daemon import Daemon
from goalkeeper.store import opening
from goalkeeper.store.redact import without_password
from goalkeeper.team.worker import Worker

_OF_A_WORKER = ("GOALKEEPER_URL", "GOALKEEPER_REMOTE", "GOALKEEPER_LEASE_S", "SSL_CERT_FILE")


class RunDaemon(Verb):
    """Drive every goal of every project."""

    of_goal = False
    narrates = True

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--jobs", type=parsed_by(units.count), default=2, metavar="N", help="goals at once; default: 2"
        )
        parser.add_argument(
            "--agents",
            type=parsed_by(units.count),
            default=1,
            metavar="N",
            help="as a team's worker: turns of one goal at once; default: 1",
        )
        parser.add_argument("--unit", choices=("systemd", "launchd"), help="print a service definition, and do not run")
        add_capabilities(parser)

    def execute(self) -> int:
        if self.args.unit:
            unit = self._unit()
            self.output.show_verbatim({"unit": unit}, unit)
            return 0
        session, jobs, can = self.session, self.args.jobs, tuple(self.args.can)
        with relayed(session), warm_server.serving(session.home.path):
            if servers := session.home.servers:
                Worker(session, servers, jobs, can, self.args.agents).run()
            else:
                Daemon(session, jobs, can).run()
        self.show({"stopped": True}, [])
        return 0

    def _unit(self) -> str:
        """A service has no login shell, so it is given the PATH on which the hosts are found. No secret goes in."""
        flags = ["--jobs", str(self.args.jobs), *(f"--can={name}" for name in self.args.can)]
        env = {"PATH": self.session.env.get("PATH", ""), "GOALKEEPER_HOME": str(self.session.home.path)}
        if self.session.home.servers:  # its token is read from the state folder
            flags += ["--agents", str(self.args.agents)]
            env |= {name: self.session.env[name] for name in _OF_A_WORKER if name in self.session.env}
        if url := self.session.home.store_url:
            name = opening.name(self.session.home)  # which refuses a URL whose password cannot be told apart
            env["GOALKEEPER_STORE"] = without_password(url)
            if env["GOALKEEPER_STORE"] != url or "PGPASSWORD" in self.session.env:
                self.session.observer.notice(f"The password for {name} is left out. Put it in ~/.pgpass.")
        write = service.systemd_unit if self.args.unit == "systemd" else service.launchd_plist
        return write([sys.executable, "-P", "-m", "goalkeeper", "daemon", *flags], env)
