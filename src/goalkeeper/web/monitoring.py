"""For those who run the server: whether it is up, and figures for Prometheus."""

import time
from collections import Counter as Tally
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import get_args

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import generate_latest
from prometheus_client.registry import Collector
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.should_run import GoalState, should_run
from goalkeeper.web.call import Call, store_is_away
from goalkeeper.web.replies import as_json
from goalkeeper.web.routing import Routes

READY_WITHIN_S = 3

routes = Routes()
_PROCESS = CollectorRegistry()
ProcessCollector(registry=_PROCESS)
_REQUESTS = Counter("goalkeeper_requests", "Requests answered.", ["method", "route", "status"], registry=_PROCESS)
_SECONDS = Histogram("goalkeeper_request_seconds", "Time until a reply began.", ["method", "route"], registry=_PROCESS)
_OF_PROJECTS = {
    "gates_open": (GaugeMetricFamily, "Questions that wait for an owner."),
    "gate_wait_seconds": (GaugeMetricFamily, "How long the oldest of them has waited."),
    "leases": (GaugeMetricFamily, "Turns that are being worked on."),
    "turns": (CounterMetricFamily, "Starts of a host."),
    "slots": (CounterMetricFamily, "Accepted turns."),
    "tokens": (CounterMetricFamily, "Tokens, as a budget counts them."),
    "usd": (CounterMetricFamily, "Dollars, as far as prices are known."),
}


@routes.get("/healthz", "anyone")
async def is_alive(call: Call) -> Response:
    return as_json({"status": "ok"})


@routes.get("/readyz", "anyone")
async def is_ready(call: Call) -> Response:
    if not await call.service.store_answers(READY_WITHIN_S):
        raise store_is_away()
    return as_json({"status": "ok"})


@routes.get("/metrics", "viewer")
def read_figures(call: Call) -> Response:
    return Response(generate_latest(_PROCESS) + generate_latest(_OfGoals(call)), media_type=CONTENT_TYPE_LATEST)


class Measured:
    """Counts requests by their route's pattern, so that no client can add a series."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def measuring(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = scope.get("route")
                labels = (route.method, route.path) if route else ("", "")
                _REQUESTS.labels(*labels, message["status"]).inc()
                _SECONDS.labels(*labels).observe(time.perf_counter() - began)
            await send(message)

        await self.app(scope, receive, measuring)


class _OfGoals(Collector):
    """The figures of the caller's projects, worked out from their goals' current state."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def collect(self) -> Iterator[Metric]:
        store, now = self._call.store, datetime.now(UTC)
        goals: dict[str, list[Goal]] = {project: [] for project in self._call.projects()}
        for ref, _, goal in store.many([each.ref for each in store.rows.standings() if each.ref.project in goals]):
            goals[ref.project].append(goal)
        states = GaugeMetricFamily("goalkeeper_goals", "Goals in each state.", labels=["project", "state"])
        families = {
            name: kind(f"goalkeeper_{name}", text, labels=["project"]) for name, (kind, text) in _OF_PROJECTS.items()
        }
        for project, own in goals.items():
            tally = Tally(should_run(goal, now).state for goal in own)
            for state in get_args(GoalState):
                states.add_metric([project, state], tally[state])
            for name, value in _figures(own, now).items():
                families[name].add_metric([project], value)
        yield states
        yield from families.values()


def _figures(goals: list[Goal], now: datetime) -> dict[str, float]:
    waits = [(now - (gate.opened_at or now)).total_seconds() for g in goals if not g.finished for gate in g.open_gates]
    books = [goal.books.ledger for goal in goals]
    return {
        "gates_open": len(waits),
        "gate_wait_seconds": max(waits, default=0),
        "leases": sum(bool(turn.lease and turn.lease.expires_at > now) for g in goals for turn in g.turns.values()),
        "turns": sum(book.turns for book in books),
        "slots": sum(book.slots for book in books),
        "tokens": sum(book.usage.tokens for book in books),
        "usd": sum(book.usage.usd for book in books),
    }
