"""`goalkeeper token`: who may reach the server."""

import argparse
import re
import sys
from contextlib import closing
from functools import cached_property
from pathlib import Path

from goalkeeper.api.tokens import TokenAdmin, create_token, list_tokens, revoke_token
from goalkeeper.cli.binding import Bound, binds
from goalkeeper.cli.output import table
from goalkeeper.cli.verb import Verb, parsed_by
from goalkeeper.errors import BadInput
from goalkeeper.runner.session import Session
from goalkeeper.team.access import NewToken, RemoteTokens, StoredTokens, TokenView
from goalkeeper.views.words import moment

DEFAULT_PORT = 8741
DEFAULT_URL = f"http://127.0.0.1:{DEFAULT_PORT}"


class _OnTokens(Bound):
    @cached_property
    def subject(self) -> TokenAdmin:
        return TokenAdmin(_tokens(self.session), self.session.caller)


class _Creating(_OnTokens):
    def perform(self) -> object:
        self.args.projects = self.args.projects and list(map(self._project_id, self.args.projects))
        return super().perform()

    def _project_id(self, name: str) -> str:
        if not Path(name).is_dir() or name in self.session.rows.projects():
            return name
        with closing(self.session.at(Path(name), self.observer)) as session:
            if (project := session.known_project()) is None:
                raise BadInput("no_project", f"{name} is not a project yet.", "Run `goalkeeper connect` there.")
        return project


@binds(create_token, _Creating)
def create(cli: Bound, made: NewToken) -> None:
    cli.show(made, [made.token])
    if not cli.args.json:
        print(f"It is shown only now, and lasts until {moment(made.expires_at)}.", file=sys.stderr)


@binds(list_tokens, _OnTokens)
def show(cli: Bound, tokens: list[TokenView]) -> None:
    cli.show(tokens, table(map(_row, tokens)) if tokens else ["There are no tokens."])


@binds(revoke_token, _OnTokens)
def revoke(cli: Bound, name: str) -> None:
    cli.show({"revoked": name}, [f"{name} is revoked, and signed out of every browser."])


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
    """The address as a browser writes it in the Origin header."""
    url = str(value).lower().removesuffix("/")
    if not re.fullmatch(r"https?://([a-z0-9._-]+|\[[0-9a-f:.]+\])(:\d{1,5})?", url):
        raise ValueError("an address with no path, such as https://goals.example.com")
    return url.removesuffix(":443" if url.startswith("https") else ":80")


def _tokens(session: Session) -> StoredTokens | RemoteTokens:
    if session.home.servers:
        return RemoteTokens(session.home.servers)
    session.require_owner()
    return StoredTokens(session.rows, session.clock.now())


def _row(token: TokenView) -> list[str]:
    state = f"until {moment(token.expires_at)}" if token.state == "active" else token.state
    projects = ", ".join(token.projects) if token.projects else "every project"
    return [token.name, token.role, token.kind, projects, state]
