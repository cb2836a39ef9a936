"""`goalkeeper token`: who may reach the server."""

import argparse
import re
import sys
from pathlib import Path

from goalkeeper.cli.output import table
from goalkeeper.cli.verb import Verb, parsed_by
from goalkeeper.errors import BadInput
from goalkeeper.goalfile import units
from goalkeeper.runner.session import Session
from goalkeeper.team.access import ROLES, TOKEN_S, RemoteTokens, Tokens, TokenView
from goalkeeper.views.words import moment

DEFAULT_PORT = 8741
DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}"


class CreateToken(Verb):
    """Make a token for the server, with a name and a role."""

    of_goal = False

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("--role", choices=ROLES, required=True, help="each may do all that those before it may")
        add("--name", required=True, help="what the log will call its holder")
        add("--only", action="append", metavar="PROJECT", help="a project's id or folder; default: every project")
        add("--expires", type=parsed_by(units.duration_s), default=TOKEN_S, metavar="T", help="default: 90d")

    def execute(self) -> int:
        args, tokens = self.args, _tokens(self.session)
        projects = tuple(map(self._project_id, args.only)) if args.only else None
        made = tokens.create(args.name, args.role, projects, args.expires, self.session.caller)
        self.show(made, [made.token])
        if not args.json:
            print(f"It is shown only now, and lasts until {moment(made.expires_at)}.", file=sys.stderr)
        return 0

    def _project_id(self, name: str) -> str:
        if name in self.session.rows.projects() or not Path(name).is_dir():
            return name
        session = self.session.at(Path(name), self.observer)
        self._cleanup.callback(session.close)
        if (project := session.known_project()) is None:
            raise BadInput("no_project", f"{name} is not a project yet.", "Run `goalkeeper connect` there.")
        return project


class ListTokens(Verb):
    """List the tokens, and the browsers that are signed in."""

    of_goal = False

    def execute(self) -> int:
        tokens = _tokens(self.session).listed()
        self.show(tokens, table(map(_row, tokens)) if tokens else ["There are no tokens."])
        return 0


class RevokeToken(Verb):
    """End a token at once."""

    of_goal = False

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", help="see `goalkeeper token list`")

    def execute(self) -> int:
        name = self.args.name
        _tokens(self.session).revoke(name, self.session.caller)
        self.show({"revoked": name}, [f"{name} is revoked, and signed out of every browser."])
        return 0


class PrintLink(Verb):
    """Print a link that signs you in to the dashboard, once."""

    of_goal = False

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--url", type=parsed_by(origin), help=f"default: $GOALKEEPER_URL, or {DEFAULT_URL}")

    def execute(self) -> int:
        servers = self.session.home.servers
        link = sign_in_link(self.session, self.args.url or (servers.urls[0] if servers else DEFAULT_URL))
        self.show({"link": link}, [link])
        return 0


def sign_in_link(session: Session, url: str) -> str:
    return f"{url}/sign-in?code={_tokens(session).link(session.caller)}"


def origin(value: object) -> str:
    """As a browser writes it in the Origin header."""
    url = str(value).lower().removesuffix("/")
    if not re.fullmatch(r"https?://([a-z0-9._-]+|\[[0-9a-f:.]+\])(:\d{1,5})?", url):
        raise ValueError("an address with no path, such as https://goals.example.com")
    return url.removesuffix(":443" if url.startswith("https") else ":80")


def _tokens(session: Session) -> Tokens | RemoteTokens:
    if session.home.servers:
        return RemoteTokens(session.home.servers)
    session.require_owner()
    return Tokens(session.rows, session.clock.now())


def _row(token: TokenView) -> list[str]:
    state = f"until {moment(token.expires_at)}" if token.state == "active" else token.state
    projects = ", ".join(token.projects) if token.projects else "every project"
    return [token.name, token.role, token.kind, projects, state]
