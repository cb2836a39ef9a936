"""`goalkeeper serve`."""

import argparse
import ipaddress
import os
import signal
import stat
import sys
import time
from importlib.util import find_spec
from pathlib import Path

from goalkeeper import extras
from goalkeeper.cli.chat import relayed
from goalkeeper.cli.commands.tokens import DEFAULT_PORT, origin, sign_in_link
from goalkeeper.cli.output import Output, Styled
from goalkeeper.cli.verb import Verb, parsed_by
from goalkeeper.errors import BadInput
from goalkeeper.goalfile import units
from goalkeeper.runner.session import Session


class Serve(Verb):
    """Serve the dashboard and the HTTP API."""

    of_goal = False

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("--port", type=parsed_by(port), default=DEFAULT_PORT, metavar="N", help="default: %(default)s; 0 is any")
        add("--listen", type=parsed_by(_address), default="127.0.0.1", metavar="ADDRESS", help="default: %(default)s")
        add("--url", type=parsed_by(origin), action="append", default=[], help="an address by which others reach it")
        add("--tls-cert", type=Path, metavar="FILE", help="serve HTTPS with this certificate chain")
        add("--tls-key", type=Path, metavar="FILE", help="its key, if that is in another file")
        add("--proxy", type=parsed_by(_network), action="append", default=[], metavar="ADDRESS", help="of a TLS proxy")
        add("--rate", type=parsed_by(units.count), default=500, metavar="N", help="requests a second for each token")

    def execute(self) -> int:
        if self.session.home.servers:
            hint = "Unset it. For that server's dashboard, `goalkeeper token link` signs you in."
            raise BadInput("usage", "GOALKEEPER_URL is set, and a server needs the store itself.", hint)
        self.session.require_owner()
        self._require_safe_flags()
        require_web()
        from goalkeeper.web.server import Listening, serving
        from goalkeeper.web.service import Options

        args = self.args
        listening = Listening(args.listen, args.port, args.tls_cert, args.tls_key, tuple(args.proxy))
        with serving(self.session.env, listening, Options(tuple(args.url), args.rate)) as url, relayed(self.session):
            announce_and_wait(self.session, url, self.output)
        return 0

    def _require_safe_flags(self) -> None:
        args = self.args
        if args.tls_key and not args.tls_cert:
            raise BadInput("usage", "--tls-key needs a certificate.", "Add --tls-cert FILE.")
        if args.tls_key and not os.access(args.tls_key, os.R_OK):
            hint = "Give --tls-key a PEM file that this account may read."
            raise BadInput("bad_certificate", f"The key {args.tls_key} cannot be read.", hint)
        add_tls = "Add --tls-cert and --tls-key, or name the proxy that ends TLS with --proxy ADDRESS."
        for url in () if args.proxy else args.url:
            if url.startswith("https:") and not args.tls_cert:  # its cookie would not be marked as for TLS only
                raise BadInput("usage", f"{url} needs TLS, and the server would speak in the clear.", add_tls)
            if url.startswith("http:") and args.tls_cert:
                raise BadInput("usage", f"With a certificate nothing answers at {url}.", "Begin --url with https://")
        if ipaddress.ip_address(args.listen).is_loopback:
            return
        if not args.url:
            hint = "Add the address that they will use, such as --url https://goals.example.com"
            raise BadInput("usage", f"On {args.listen} other machines can reach the server.", hint)
        if not (args.tls_cert or args.proxy):
            raise BadInput("usage", f"On {args.listen} tokens would cross the network in the clear.", add_tls)


def require_web() -> None:
    if not all(map(find_spec, ("starlette", "uvicorn", "jinja2", "prometheus_client"))):
        raise extras.missing("web", "The server")


def announce_and_wait(session: Session, url: str, output: Output) -> None:
    """Prints where the server is and how to sign in, and then waits for Ctrl-C or SIGTERM."""
    link = None if _output_is_kept(session) else sign_in_link(session, url)
    how = f"Sign in, once, within an hour: {link}" if link else f"To sign in, run: goalkeeper token link --url {url}"
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        output.show({"url": url, "link": link}, [Styled(f"Goalkeeper is serving at {url}", "bold"), how])
        sys.stdout.flush()
        while True:
            time.sleep(0.5)  # not `signal.pause`, which misses a signal that another thread was given
    except KeyboardInterrupt:
        pass
    finally:
        signal.signal(signal.SIGTERM, before)


def _output_is_kept(session: Session) -> bool:
    """Whether standard output goes to a file or the system's journal, where an agent could read the link."""
    out = os.fstat(sys.stdout.fileno())
    return stat.S_ISREG(out.st_mode) or session.env.get("JOURNAL_STREAM") == f"{out.st_dev}:{out.st_ino}"


def port(value: object) -> int:
    if not (str(value).isdecimal() and int(str(value)) < 65_536):
        raise ValueError("a port from 0 to 65535")
    return int(str(value))


def _address(value: object) -> str:
    try:
        return str(ipaddress.ip_address("127.0.0.1" if value == "localhost" else str(value)))
    except ValueError:
        raise ValueError("an IP address, such as 0.0.0.0") from None


def _network(value: object) -> str:
    try:
        return str(ipaddress.ip_network(str(value)))
    except ValueError:
        raise ValueError("an IP address or a network, such as 10.0.0.0/24") from None
