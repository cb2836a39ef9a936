"""One real store, the clock, and a network between them and the agents that is as bad as the seed says.

An agent is a generator. It yields a `Request` and is given the events or thrown the refusal, or it yields a
number of ticks to rest. A step is one request arriving at the store.
"""

import heapq
import random
from collections import Counter, defaultdict, deque
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from typing import NamedTuple

import apsw

from goalkeeper.errors import BadInput, Refused, StoreError
from goalkeeper.kernel.base import Actor
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.store import codec
from goalkeeper.store.audit import audit
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.store.records import GoalRef, Key
from stress.simulation.model.facts import Violation, Write
from stress.simulation.model.model import Model

PROJECT = "p"
CONNECTIONS = 2  # each keeps the goals that it has loaded, so each can be behind
FAULTS = (
    "request lost", "reply lost", "repeated", "repeated under a new key", "late", "crash before commit",
    "crash after commit", "clock ahead", "clock back",
)  # fmt: skip


class Request(NamedTuple):
    goal: str
    command: object
    actor: Actor


@dataclass(eq=False)
class Process:
    """Runs its script again and again. After a crash it starts from the top, and remembers nothing."""

    script: object
    running: object = None
    awaits: str | None = None  # the key of its request


class World(Clock):
    def __init__(self, seed, folder):
        self.random = random.Random(seed)
        self.time = datetime(2030, 1, 1, tzinfo=UTC)
        self.rates = {fault: self.random.choice((0, 0.005, 0.02, 0.06)) for fault in FAULTS}
        self.model, self.reached, self.trace = Model(), Counter(), deque(maxlen=25)
        self.steps, self.serial, self.home = 0, count(1), Home(folder)
        self.goals, self.is_calm = {}, False  # as the store last gave them
        self.tokens, self.alive = defaultdict(list), set()  # all that were made, and those of living processes
        self.pushed = {}  # the trees that custom runners have handed in, by their ids
        self.outside = set()  # the writes that have reached another system
        self._queue, self._tick, self._read_to = [], 0, 0
        self._stores = [self._connect() for _ in range(CONNECTIONS)]
        self._log = apsw.Connection(str(self.home.database))
        self.store.rows.save_project(PROJECT, folder)
        self.store.put(b"")

    @property
    def store(self):
        return self._stores[0]

    def now(self):
        return self.time

    def chance(self, probability):
        return self.random.random() < probability

    def spawn(self, script):
        self._later(self.random.randint(1, 5), self._restart, Process(script))

    def run(self, steps):
        """Ticks are bounded too, since all agents may have come to rest."""
        while self._queue and self.steps < steps and self._tick < 20 * steps:
            self._tick, _, happen = heapq.heappop(self._queue)
            happen()

    def calm(self):
        """The faults stop, every process dies, and what was still on its way arrives."""
        self.is_calm = True
        for *_, happen in sorted(self._queue):
            if happen.func == self._arrive:
                self._arrive(Process(None), *happen.args[1:])
        self._queue.clear()
        self.alive.clear()

    def run_alone(self, script):
        process = Process(None, script)
        self._resume(process, script.send, None)
        while self._queue:
            heapq.heappop(self._queue)[2]()

    def require_replay(self):
        """From a new connection, which has nothing in memory."""
        with closing(open_store(self.home)) as fresh:
            try:
                audit(fresh)
            except StoreError as error:
                raise Violation("replay", error.message) from None
            self.digest = " ".join(fresh.rows.head(GoalRef(PROJECT, name)).hash for name in self.model.goals)
            for ref in (GoalRef(PROJECT, name) for name in self.model.goals):
                if any(store.goal(ref) != fresh.goal(ref) for store in self._stores):
                    raise Violation("replay", f"a connection remembers another state of {ref.goal} than is stored")

    def close(self):
        for each in (self._log, *self._stores):
            each.close()

    def _connect(self):
        store = open_store(self.home)
        store.rows.connection.pragma("synchronous", "off")  # no process really dies here
        return store

    def _later(self, ticks, function, *args):
        heapq.heappush(self._queue, (self._tick + ticks, next(self.serial), partial(function, *args)))

    def _suffers(self, fault):
        if suffered := not self.is_calm and self.chance(self.rates[fault]):
            self.reached["fault", fault] += 1
        return suffered

    def _restart(self, process):
        process.running = process.script()
        self._resume(process, process.running.send, None)

    def _resume(self, process, how, value):
        try:
            wish = how(value)
        except (StopIteration, BadInput, Refused) as end:
            if self.is_calm and not isinstance(end, StopIteration):
                raise Violation("liveness", f"honest work was refused: {end}") from None
            self._end(process)
            return
        if isinstance(wish, Request):
            process.awaits = f"k{next(self.serial)}"
            self._send(process, wish, process.awaits)
        else:
            self._later(wish, self._resume, process, process.running.send, None)

    def _end(self, process):
        process.running.close()
        process.awaits = None
        if process.script:
            self._later(self.random.randint(1, 20), self._restart, process)

    def _send(self, process, request, key):
        if process.awaits != key:
            return
        lost, late = self._suffers("request lost"), self._suffers("late")
        if not lost:
            self._later(self.random.randint(20, 300) if late else 1, self._arrive, process, request, key)
        if self._suffers("repeated"):
            self._later(self.random.randint(1, 100), self._arrive, process, request, key)
        if self._suffers("repeated under a new key"):
            self._later(self.random.choice((1, 1, 5)), self._arrive, process, request, f"{key}+")
        if lost or late:
            self._time_out(process, request, key)

    def _time_out(self, process, request, key):
        """Most send it again under the same key. Some die, and the request may arrive after all."""
        if self.chance(0.7):
            self._later(self.random.randint(2, 15), self._send, process, request, key)
        else:
            self._end(process)

    def _arrive(self, process, request, key):
        self.steps += 1
        self._move_the_clock()
        crash = next((each for each in ("crash before commit", "crash after commit") if self._suffers(each)), None)
        place = self.random.randrange(CONNECTIONS)
        events, refusal = self._execute(self._stores[place], request, key, crash)
        if crash and self.chance(0.3):  # else it was a worker that died, and the server's connection lives on
            self._stores[place].close()
            self._stores[place] = self._connect()
        if process.awaits != key:
            return
        if crash:
            self._end(process)
        elif self._suffers("reply lost"):
            self._time_out(process, request, key)
        else:
            process.awaits = None
            self._resume(process, *((process.running.throw, refusal) if refusal else (process.running.send, events)))

    def _move_the_clock(self):
        if self.is_calm:
            return
        jump_s = 10 ** self.random.uniform(1, 5)
        self.time += timedelta(seconds=self.random.randint(0, 3))
        self.time += timedelta(seconds=round(jump_s * (self._suffers("clock ahead") - self._suffers("clock back"))))

    def _execute(self, store, request, key, crash):
        write = Write(request.goal, request.command, request.actor.role, request.actor.name, self.time)
        journal = Journal(store, GoalRef(PROJECT, write.goal), request.actor, self, Observer())
        self.trace.append(line := [self.steps, write, key, crash, None])
        if write.goal in self.goals and journal.goal != self.goals[write.goal]:
            raise Violation("replay", "this connection has another state than the last write left")
        events, refusal = [], None
        store.rows.connection.set_commit_hook((lambda: True) if crash == "crash before commit" else None)
        try:
            events = journal.write_as(request.actor, request.command, Key.of(key, write.name)).events
        except (BadInput, Refused) as error:
            refusal = error
        except StoreError:
            if crash != "crash before commit":
                raise
            refusal = Refused("rolled_back", "", "")
        finally:
            store.rows.connection.set_commit_hook(None)
        logged = self._news()
        line[-1] = refusal.code if refusal else " ".join(kind for _, kind, _ in logged)
        if not (refusal and refusal.code == "rolled_back" and key in self.model.replies):
            self.model.hear(write, key, logged, [codec.encode(event) for event in events], refusal and refusal.code)
        for name in sorted({name for name, _, _ in logged}):
            self.goals[name] = store.goal(GoalRef(PROJECT, name))
            self.model.goals[name].compare(self.goals[name])
        self._count(write.name, logged, refusal, crash)
        return events, refusal

    def _news(self):
        rows = self._log.execute("SELECT rowid, goal, type, body FROM events WHERE rowid > ?", [self._read_to])
        found = rows.fetchall()
        self._read_to = found[-1][0] if found else self._read_to
        return [row[1:] for row in found]

    def _count(self, command, logged, refusal, crash):
        self.reached.update(("event", kind) for _, kind, _ in logged)
        if logged or (refusal and refusal.code == "rolled_back"):
            self.reached[crash or "command", command] += 1
        elif refusal:
            self.reached["refusal", refusal.code] += 1
