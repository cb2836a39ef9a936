"""A real server on a free port of loopback, over an owner's store."""

import json
import socket
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from itertools import count

import httpx

from goalkeeper.kernel.base import Actor
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.team.access import TOKEN_S, StoredTokens
from goalkeeper.web import server
from goalkeeper.web.service import Options

_numbers = count(1)


class Server:
    def __init__(self, env, url, cleanup):
        self.env = env
        self.url = url
        self._cleanup = cleanup

    @contextmanager
    def tokens(self):
        with closing(open_store(Home.from_environment(self.env))) as store:
            yield StoredTokens(store.rows, datetime.now(UTC))

    def token(self, role, name=None, projects=None, lasts_s=TOKEN_S):
        with self.tokens() as tokens:
            return tokens.create(name or f"{role}-{next(_numbers)}", role, projects, lasts_s, Actor("owner", "o")).token

    def link(self, name="olive"):
        with self.tokens() as tokens:
            return f"{self.url}/sign-in?code={tokens.link(Actor('owner', name))}"

    def client(self, role=None, **token):
        """With a new token of that role, or with none."""
        headers = {"Authorization": f"Bearer {self.token(role, **token)}"} if role else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)
        return self._cleanup.enter_context(client)

    def sign_in(self, page, name="olive"):
        """Signs a Playwright page in as an owner, and gives the address at which its cookie holds."""
        page.goto(self.link(name))
        return page.evaluate("location.origin")


@contextmanager
def serving(env, port=0, proxies=(), **options):
    """In this process. It is reached on loopback, whatever other `urls` it answers to."""
    if "urls" in options and not port:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
    with (
        server.serving(env, server.Listening(port=port, proxies=proxies), Options(**options)) as url,
        ExitStack() as cleanup,
    ):
        yield Server(env, f"http://127.0.0.1:{port}" if port else url, cleanup)


@contextmanager
def spawned(owner, *flags, env=()):
    """`goalkeeper serve` in a process of its own, which is its `process`. `printed` is what it said."""
    process = owner.spawn("serve", "--port", 0, "--json", *flags, env=env)
    with ExitStack() as cleanup:
        cleanup.callback(process.terminate)
        printed = json.loads(process.stdout.readline())
        assert "url" in printed, printed
        started = Server(owner.env | dict(env), printed["url"], cleanup)
        started.process, started.printed = process, printed
        yield started
