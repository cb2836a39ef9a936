"""One server on PostgreSQL under load, beside a bare commit of one row. See docs/measurements.md."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from typing import Any

import psycopg
from long_history import lengthen

from goalkeeper import Budget, GoalSpec, Project
from goalkeeper.kernel.base import Actor
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.store.records import GoalRef
from goalkeeper.team.access import StoredTokens

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.postgres import Postgres

LONG_GOALS = 10
Step = Callable[[], object]


class Client:
    """A custom runner with a token and a checkout of its own. Any reply but 200 ends the benchmark."""

    def __init__(self, env: dict[str, str], folder: Path, goals: int) -> None:
        self.folder = folder
        folder.mkdir()
        with Project(folder, env=env) as project:
            specs = (GoalSpec("Keep going.", f"g{n}", wall="off", budget=Budget(turns=100)) for n in range(goals))
            self.refs = [project.start_goal(spec)._ref for spec in specs]
        self.token = token(env, folder.name, "agent")
        self.leases: dict[GoalRef, str] = {}

    def connect(self, address: str) -> None:
        self.connection = HTTPConnection(address, timeout=600)

    def ask(self, ref: GoalRef, verb: str, body: object = None) -> Any:
        path = f"/api/projects/{ref.project}/goals/{ref.goal}/{verb}"
        return json.loads(request(self.connection, self.token, path, body))

    def take_a_turn(self, ref: GoalRef) -> None:
        self.ask(ref, "should-run")
        lease = self.ask(ref, "claim", {})["lease"]
        (self.folder / f"{ref.goal}.py").write_text(f"step = {time.time_ns()}\n")
        self.ask(ref, "update", {"lease": lease, "result": {"outcome": "progress"}})
        self.ask(ref, "spend-slot", {"lease": lease})

    def claim(self, ref: GoalRef) -> None:
        self.leases[ref] = self.ask(ref, "claim", {})["lease"]

    def keep_lease(self, ref: GoalRef) -> None:
        self.ask(ref, "should-run")
        self.ask(ref, "renew", {"lease": self.leases[ref]})


def request(connection: HTTPConnection, secret: str, path: str, body: object = None) -> bytes:
    content = None if body is None else json.dumps(body).encode()
    connection.request("POST" if content else "GET", path, content, {"Authorization": f"Bearer {secret}"})
    reply = connection.getresponse()
    if reply.status != 200:
        raise RuntimeError(f"{path} gave {reply.status}: {reply.read().decode()}")
    return reply.read()


def token(env: dict[str, str], name: str, role: Any) -> str:
    with closing(open_store(Home.from_environment(env))) as store:
        return (
            StoredTokens(store.rows, datetime.now(UTC)).create(name, role, None, 86_400, Actor("owner", "bench")).token
        )


def timed(steps: Iterable[Step], for_s: float = float("inf")) -> list[float]:
    times, deadline = [], time.perf_counter() + for_s
    for step in steps:
        if (began := time.perf_counter()) > deadline:
            break
        step()
        times.append(time.perf_counter() - began)
    return times


def together(clients: list[Iterable[Step]], for_s: float = float("inf")) -> tuple[float, list[float]]:
    """Steps a second, and the time that each took."""
    began = time.perf_counter()
    with ThreadPoolExecutor(len(clients)) as pool:
        times = [each for own in pool.map(partial(timed, for_s=for_s), clients) for each in own]
    return len(times) / (time.perf_counter() - began), times


def bare_commits(url: str, clients: int, for_s: float) -> tuple[float, list[float]]:
    connections = [psycopg.connect(url, autocommit=True) for _ in range(clients)]
    connections[0].execute("CREATE TABLE bare (id bigserial PRIMARY KEY, body text)")
    found = together([cycle([partial(c.execute, "INSERT INTO bare (body) VALUES ('x')")]) for c in connections], for_s)
    for connection in connections:
        connection.close()
    return found


@contextmanager
def server(env: dict[str, str]) -> Iterator[str]:
    command = [sys.executable, "-m", "goalkeeper", "serve", "--port=0", "--json"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"].removeprefix("http://")
        finally:
            process.terminate()


def row(name: str, measured: tuple[float, list[float]], bare_rate: float) -> None:
    rate, times = measured
    median, worst = statistics.median(times) * 1000, statistics.quantiles(times, n=100, method="inclusive")[-1] * 1000
    print(f"| {name} | {len(times):,} | {rate:,.0f} | {median:,.0f} ms | {worst:,.0f} ms | {bare_rate / rate:,.0f} |")


def control_cycles(env: dict[str, str], clients: list[Client], for_s: float) -> None:
    print("| Cycle | Count | A second | Median | 99th percentile | Costs, in bare commits |\n|---|---|---|---|---|---|")
    bare = bare_commits(env["GOALKEEPER_STORE"], len(clients), min(for_s, 5))
    row("A bare commit of one row", bare, bare[0])
    with server(env) as address:
        for client in clients:
            client.connect(address)
        turns = together([[partial(client.take_a_turn, ref) for ref in client.refs] for client in clients])
        row("A turn: `should-run`, `claim`, `update`, `spend-slot`", turns, bare[0])
        together([[partial(client.claim, ref) for ref in client.refs] for client in clients])
        held = together([cycle([partial(client.keep_lease, ref) for ref in client.refs]) for client in clients], for_s)
        row("Keeping a lease: `should-run`, `renew`", held, bare[0])
    with closing(open_store(Home.from_environment(env))) as store:
        books = {
            (goal.books.ledger.turns, goal.books.ledger.slots) for c in clients for goal in map(store.goal, c.refs)
        }
    if books != {(2, 1)}:
        raise RuntimeError(f"each goal had two claims and one delivery, and was charged {books}")


def home_page(env: dict[str, str], folder: Path, events: int) -> None:
    with closing(open_store(Home.from_environment(env))) as store:
        for ref in Client(env, folder, LONG_GOALS).refs:
            lengthen(store, ref, events // LONG_GOALS)
        standings = store.rows.standings()
    with server(env) as address:
        connection, secret = HTTPConnection(address), token(env, "reader", "owner")
        first, *later = timed([partial(request, connection, secret, "/")] * 21)
    print("\n| The home page, with | First after a start | Median of 20 more | Slowest of them |\n|---|---|---|---|")
    times = " | ".join(f"{each * 1000:.0f} ms" for each in (first, statistics.median(later), max(later)))
    print(f"| {sum(each.head.seq for each in standings):,} events in {len(standings):,} open goals | {times} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--goals", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=15, help="of keeping leases")
    parser.add_argument("--events", type=int, default=1_000_000, help="for the home page; 0 leaves it out")
    args = parser.parse_args()
    with closing(Postgres(durable=True)) as postgres, tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        env = {"PATH": os.environ["PATH"], "HOME": temporary, "LANG": "C.UTF-8", "GOALKEEPER_HOME": f"{folder}/state"}
        env["GOALKEEPER_STORE"] = postgres.new_database()
        shares = [len(range(number, args.goals, args.clients)) for number in range(args.clients)]
        clients = [Client(env, folder / f"client-{number}", goals) for number, goals in enumerate(shares)]
        print(f"{args.clients} clients, {args.goals:,} goals, {os.cpu_count()} cores\n")
        control_cycles(env, clients, args.seconds)
        if args.events:
            home_page(env, folder / "long", args.events)


if __name__ == "__main__":
    main()
