"""Todos, gates and monitors, as lists."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal

import msgspec

from goalkeeper.kernel.base import Assurance, BlobId, Duty
from goalkeeper.kernel.gates.kinds import GateKind
from goalkeeper.kernel.gates.monitor import Monitor
from goalkeeper.kernel.gates.state import Gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.todos.state import Origin, Todo
from goalkeeper.views.acceptance import AcceptanceQuestion, as_text
from goalkeeper.views.base import View
from goalkeeper.views.words import visible

TodoState = Literal["open", "claimed", "blocked", "done", "stale", "dropped"]


class TodoView(View, frozen=True):
    id: str
    title: str
    state: TodoState
    assurance: Assurance | None
    holder: str | None
    origin: Origin
    priority: int
    parent: str | None
    after: tuple[str, ...]
    serves: tuple[str, ...]
    checks: tuple[str, ...]
    scope: tuple[str, ...]
    needs: tuple[str, ...]
    host: str | None
    action: str | None
    blocker: str | None
    evidence: tuple[str, ...]
    note: str
    duty: Duty | None  # its next turn is a planner's, a reviewer's or a judge's
    findings: list[str]  # of its latest review


class GateView(View, frozen=True):
    id: str
    question: str
    kind: GateKind
    state: str
    blocks: tuple[str, ...]
    context: str
    options: tuple[str, ...]
    approvers: tuple[str, ...]
    probe: str | None
    tree: str | None  # the one that is being asked about
    opened_at: datetime | None
    deadline: datetime | None
    holds_work: bool
    optional: bool  # a proposal, which holds nothing back
    acceptance: AcceptanceQuestion | None = None  # what `context` says, in parts and uncut


class MonitorView(View, frozen=True):
    id: str
    state: str
    standing: bool
    blocks: tuple[str, ...]
    unchanged: int
    last_seen: str | None
    next_probe_at: datetime | None
    deadline: datetime | None


def todo_views(goal: Goal, now: datetime, only: list[Todo] | None = None) -> list[TodoView]:
    agenda = Agenda(goal)
    holders = {
        turn.todo: turn.lease.holder for turn in goal.turns.values() if turn.lease and turn.lease.expires_at > now
    }
    return [_todo_view(agenda, todo, holders.get(todo.id)) for todo in only or listed_todos(goal)]


def listed_todos(goal: Goal) -> list[Todo]:
    """A planner's or a judge's own todo is no work, so it is shown only while it is due."""
    return [todo for todo in goal.todos.values() if todo.origin != "role" or todo.state == "open"]


def _todo_view(agenda: Agenda, todo: Todo, holder: str | None) -> TodoView:
    state: TodoState = todo.state
    if todo.state == "open":
        state = "claimed" if holder else "open" if agenda.is_ready(todo) else "blocked"
    return TodoView(
        id=todo.id,
        title=todo.title,
        state=state,
        assurance=todo.assurance,
        holder=holder if state == "claimed" else None,
        origin=todo.origin,
        priority=todo.priority,
        parent=todo.parent,
        after=todo.after,
        serves=todo.serves,
        checks=todo.checks,
        scope=todo.scope,
        needs=todo.needs,
        host=todo.host,
        action=todo.action.run if todo.action else None,
        blocker=todo.blocker or (f"It {agenda.obstacle(todo)}." if state == "blocked" else None),
        evidence=todo.evidence,
        note=todo.note,
        duty=todo.duty if todo.state == "open" else None,
        findings=list(map(str, todo.review.findings)) if todo.review else [],
    )


def gate_view(gate: Gate, read: Callable[[BlobId], str] | None = None) -> GateView:
    """Given a way to `read` blobs, the view also holds all that an approval would put in force."""
    shown, exhibit = gate.state != "pending", read(gate.exhibit) if read and gate.exhibit else ""
    question = msgspec.json.decode(exhibit, type=AcceptanceQuestion) if exhibit and gate.asking else None
    return GateView(
        id=gate.id,
        question=gate.question,
        kind=gate.kind,
        state=gate.state,
        blocks=gate.blocks,
        context=visible(as_text(question) if question else exhibit or gate.context),
        options=gate.options,
        approvers=gate.approvers,
        probe=gate.probe,
        tree=(gate.subject or None) if shown and gate.kind in ("declared", "signoff", "acceptance") else None,
        opened_at=gate.opened_at if shown else None,
        deadline=gate.expires_at if shown else None,
        holds_work=gate.holds_work,
        optional=gate.optional,
        acceptance=question,
    )


def monitor_view(monitor: Monitor) -> MonitorView:
    watching = monitor.state == "watching"
    return MonitorView(
        id=monitor.id,
        state=monitor.state,
        standing=monitor.standing,
        blocks=monitor.blocks,
        unchanged=monitor.unchanged,
        last_seen=monitor.last.text if monitor.last else None,
        next_probe_at=monitor.probe_at if watching else None,
        deadline=monitor.expires_at if watching else None,
    )
