"""Gates, monitors and the owner's notes: what a goal waits for, and what it hears."""

from datetime import datetime
from typing import Any, Literal

from msgspec.structs import replace

from goalkeeper.kernel.event import Event
from goalkeeper.kernel.gates.monitor import Monitor, Observation
from goalkeeper.kernel.gates.state import Answer, Gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.todos.state import Stall

HEARD_ANSWERS_KEPT = 10


class GateDeclared(Event, frozen=True):
    type = "gate_declared"
    gate: Gate

    def apply(self, goal: Goal) -> None:
        goal.gates[self.gate.id] = self.gate


class GateOpened(Event, frozen=True):
    type = "gate_opened"
    gate: Gate

    def apply(self, goal: Goal) -> None:
        if self.gate.id not in goal.gates:
            goal.inbox.gates_raised += 1
            goal.gates = {name: g for name, g in goal.gates.items() if not _is_superseded(g, self.gate)}
        goal.gates[self.gate.id] = self.gate


class GateEvent(Event, frozen=True):
    gate: str

    def change(self, goal: Goal, **fields: Any) -> None:
        goal.gates[self.gate] = replace(goal.gates[self.gate], **fields)


class GateAnswered(GateEvent, frozen=True):
    type = "gate_answered"
    approved: bool
    note: str = ""
    choice: str | None = None
    by: Literal["owner", "probe", "deadline"] = "owner"
    todos: tuple[str, ...] = ()  # whose prompts it goes into
    actor: str | None = None

    def apply(self, goal: Goal) -> None:
        gate = goal.gates[self.gate]
        state, rejections = ("approved", 0) if self.approved else ("rejected", gate.rejections + 1)
        self.change(goal, state=state, choice=self.choice, rejections=rejections, answered_by=self.actor)
        if self.note or gate.rules.tells_agent or (gate.asking and not self.approved):
            note = "\n".join(filter(None, [self.choice, self.note]))
            _tell(goal, Answer(note, goal.books.ledger.turns, gate.question, self.approved, self.todos))
        if gate.rules.resets_stall:
            goal.todos.update((name, replace(goal.todos[name], stall=Stall(), blocker="")) for name in gate.blocks)
        if gate.kind == "host":
            goal.hosts.failures = 0
        if (gate.kind == "signoff" or gate.asking) and not self.approved:
            goal.reports.claim = "progress"  # the agent's `complete` has had its answer


class GateDeferred(GateEvent, frozen=True):
    type = "gate_deferred"
    until: datetime
    note: str = ""

    def apply(self, goal: Goal) -> None:
        self.change(goal, state="deferred", wakes_at=self.until)
        if self.note:
            _tell(goal, Answer(self.note, goal.books.ledger.turns))


class GateProbed(GateEvent, frozen=True):
    type = "gate_probed"
    next_at: datetime

    def apply(self, goal: Goal) -> None:
        self.change(goal, wakes_at=self.next_at, probes=goal.gates[self.gate].probes + 1)


class GateLapsed(GateEvent, frozen=True):
    type = "gate_lapsed"
    reason: str

    def apply(self, goal: Goal) -> None:
        self.change(goal, state="pending", choice=None)


class GateWithdrawn(GateEvent, frozen=True):
    type = "gate_withdrawn"
    reason: str

    def apply(self, goal: Goal) -> None:
        if goal.gates[self.gate].kind == "declared":
            self.change(goal, state="withdrawn")  # a later period asks it again
        else:
            del goal.gates[self.gate]


class NoteSent(Event, frozen=True):
    type = "note_sent"
    text: str
    todos: tuple[str, ...] = ()

    def apply(self, goal: Goal) -> None:
        _tell(goal, Answer(self.text, goal.books.ledger.turns, todos=self.todos))


class MonitorDeclared(Event, frozen=True):
    type = "monitor_declared"
    monitor: Monitor

    def apply(self, goal: Goal) -> None:
        goal.monitors[self.monitor.id] = self.monitor


class MonitorEvent(Event, frozen=True):
    monitor: str

    def change(self, goal: Goal, **fields: Any) -> None:
        goal.monitors[self.monitor] = replace(goal.monitors[self.monitor], **fields)


class MonitorStarted(MonitorEvent, frozen=True):
    type = "monitor_started"
    probe_at: datetime
    expires_at: datetime | None = None
    comes_at: datetime | None = None

    def apply(self, goal: Goal) -> None:
        times = {"probe_at": self.probe_at, "expires_at": self.expires_at, "comes_at": self.comes_at}
        self.change(goal, state="watching", unchanged=0, last=None, **times)


class MonitorObserved(MonitorEvent, frozen=True):
    type = "monitor_observed"
    probe_at: datetime
    news: Observation | None = None  # none: the same as last time

    def apply(self, goal: Goal) -> None:
        monitor = goal.monitors[self.monitor]
        unchanged = 0 if self.news else monitor.unchanged + 1
        self.change(goal, probe_at=self.probe_at, unchanged=unchanged, last=self.news or monitor.last)


class MonitorGivenDeadline(MonitorEvent, frozen=True):
    type = "monitor_given_deadline"
    expires_at: datetime

    def apply(self, goal: Goal) -> None:
        self.change(goal, expires_at=self.expires_at)


class MonitorFired(MonitorEvent, frozen=True):
    type = "monitor_fired"
    successor: str

    def apply(self, goal: Goal) -> None:
        self.change(goal, successor=self.successor)


class MonitorStopped(MonitorEvent, frozen=True):
    type = "monitor_stopped"
    state: Literal["met", "overdue", "ended", "pending"]

    def apply(self, goal: Goal) -> None:
        self.change(goal, state=self.state, tree=goal.work.checkpoint.tree)


def _tell(goal: Goal, answer: Answer) -> None:
    """Keeps an answer for the agent's prompts. One that no agent has heard yet is never dropped."""
    stale = [each for each in goal.inbox.answers if each.heard][:-HEARD_ANSWERS_KEPT]
    goal.inbox.answers = (*(each for each in goal.inbox.answers if each not in stale), answer)


def _is_superseded(old: Gate, new: Gate) -> bool:
    """An approved proposal stays until it has been put in force, and an answer about the wall for good."""
    return old.kind == new.kind != "wall" and not old.unanswered and not old.awaits_carrying_out
