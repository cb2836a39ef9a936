"""Raising gates, and answering them."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec.structs import asdict, replace

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.acceptance.standing import JUDGES
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.events import (
    GateAnswered,
    GateDeclared,
    GateDeferred,
    GateLapsed,
    GateOpened,
    GateProbed,
    GateWithdrawn,
    MonitorStopped,
    NoteSent,
)
from goalkeeper.kernel.gates.kinds import GateKind
from goalkeeper.kernel.gates.monitor import Observation, pause_after
from goalkeeper.kernel.gates.network import PUSH
from goalkeeper.kernel.gates.state import Direction, Gate
from goalkeeper.kernel.lifecycle.events import GoalPaused, HostChanged
from goalkeeper.kernel.spec import GateSpec, OnReject
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.todos.commands import drop_with_dependents, known_todo, unused_id
from goalkeeper.kernel.todos.events import ActionReadBack, TodoReopened
from goalkeeper.kernel.validate import OBJECTIVE_BYTES, choices_hint, validate_gate, validate_ids, validate_text

PROBE_SAYS_NO = 77  # EX_NOPERM: ordinary failures exit 1 or 2, and must not pass for a rejection
REJECTIONS_UNWATCHED = 3  # by a probe or a deadline, before the owner is asked
KEEP_WAITING, GO_ON = "keep waiting", "go on"


class AddGate(Command, frozen=True):
    role = "owner"
    gate: GateSpec  # with an empty id it is given one

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        gate = replace(self.gate, id=self.gate.id or unused_id("gate", write.goal.gates))
        validate_ids("gate", [*write.goal.gates, gate.id])
        validate_gate(gate, write.goal.todos)
        for name in (name for name in gate.blocks if write.goal.todos[name].duty in JUDGES):
            problem = f"{name!r} is a judge's turn, which comes only once no gate is open."
            raise BadInput("bad_gate", problem, "Block a todo, or name none to hold the whole goal.")
        declare_gate(write, gate)


class AnswerGate(Command, frozen=True):
    role = "owner"
    gate: str
    approve: bool
    note: str = ""
    choice: str | None = None
    on_reject: OnReject | None = None  # none: as the gate was declared
    opened_at: datetime | None = None  # of the question that the owner read; a gate that changes opens anew

    def decide(self, write: PendingWrite) -> None:
        gate = answerable(write, self.gate, self.note, self.opened_at)
        gate = replace(gate, on_reject=self.on_reject or gate.on_reject)
        if (
            not self.approve
            and self.on_reject == "send_back"
            and not (gate.kind in ("step", "acceptance") or _work_before(write, gate))
        ):
            raise BadInput(
                "nothing_before",
                f"Gate {gate.id!r} has no agent's work just before it to send back.",
                "Use --drop, or defer it.",
            )
        settle_gate(write, gate, GateAnswered(gate.id, self.approve, self.note.strip(), self._choice(gate)))

    def _choice(self, gate: Gate) -> str | None:
        if self.choice is None and not (self.approve and gate.options and gate.kind == "declared"):
            return None
        if self.choice not in gate.options:
            hint = choices_hint(self.choice or "", gate.options, "options")
            raise BadInput("bad_option", f"Gate {gate.id!r} needs one of its options, given with --option.", hint)
        return self.choice


class DeferGate(Command, frozen=True):
    role = "owner"
    gate: str
    for_s: float
    note: str = ""
    opened_at: datetime | None = None

    def decide(self, write: PendingWrite) -> None:
        gate = answerable(write, self.gate, self.note, self.opened_at)
        until = write.now + timedelta(seconds=self.for_s)
        if gate.expires_at and until >= gate.expires_at:
            hint = f"Defer it to before {gate.expires_at:%Y-%m-%d %H:%M} UTC."
            raise BadInput("past_deadline", f"Gate {gate.id!r} would count as rejected before then.", hint)
        write.emit(GateDeferred(gate.id, until, self.note.strip()))


class RecordApproval(Command, frozen=True):
    """What the pinned probe of an outside approval system said."""

    role = "runner"
    gate: str
    subject: str
    observation: Observation

    def decide(self, write: PendingWrite) -> None:
        gate, seen = write.goal.gates.get(self.gate), self.observation
        if gate is None or gate.probe is None or (gate.state, gate.subject) != ("open", self.subject):
            return
        if seen.met or seen.code == PROBE_SAYS_NO:
            settle_gate(write, gate, GateAnswered(gate.id, seen.met, seen.text.strip(), by="probe"))
        else:
            write.emit(GateProbed(gate.id, write.now + pause_after(gate.probes, gate.every_s)))


class SendNote(Command, frozen=True):
    role = "owner"
    text: str
    todo: str | None = None

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        validate_text("The note", self.text, OBJECTIVE_BYTES)
        write.emit(NoteSent(self.text.strip(), (known_todo(write.goal, self.todo).root,) if self.todo else ()))


class ReportTrouble(Command, frozen=True):
    """A runner that nobody watches cannot go on, so the owner is asked."""

    role = "runner"
    trouble: str

    def decide(self, write: PendingWrite) -> None:
        if not any(gate.unanswered for gate in gates_of(write, "host")):
            raise_gate(write, "host", self.trouble)


def declare_gate(write: PendingWrite, gate: GateSpec) -> None:
    write.emit(GateDeclared(Gate(**asdict(gate), state="pending")))


def raise_gate(
    write: PendingWrite,
    kind: GateKind,
    question: str,
    *,
    blocks: tuple[str, ...] = (),
    subject: str = "",
    options: tuple[str, ...] = (),
    context: str = "",
    exhibit: BlobId | None = None,
    direction: Direction | None = None,
    paths: tuple[str, ...] = (),
) -> None:
    if not write.goal.finished:
        gate_id = unused_id(kind, write.goal.gates, first=write.goal.inbox.gates_raised + 1)
        gate = Gate(gate_id, question, blocks, context, options, kind=kind, subject=subject, exhibit=exhibit)
        write.emit(GateOpened(replace(gate, direction=direction, paths=paths, opened_at=write.now)))


def withdraw_gates(write: PendingWrite, gates: Iterable[Gate], reason: str) -> None:
    for gate in list(gates):
        write.emit(GateWithdrawn(gate.id, reason))


def gates_of(write: PendingWrite, kind: GateKind) -> list[Gate]:
    return [gate for gate in write.goal.gates.values() if gate.kind == kind]


def settle_gate(write: PendingWrite, gate: Gate, answer: GateAnswered) -> None:
    sent_back = _work_before(write, gate) if not answer.approved and gate.on_reject == "send_back" else []
    # A planner's todo ends with its plan, so what it was told is for everyone.
    asker = gate.blocks if gate.rules.tells_asker_only and write.goal.todos[gate.blocks[0]].origin != "role" else ()
    write.emit(replace(answer, todos=tuple(sent_back) or asker, actor=str(write.actor)))
    if answer.approved:
        _try_again(write, gate, answer.choice)
    elif sent_back:
        _send_back(write, gate, sent_back, answer)
    elif gate.blocks and gate.rules.no == "drops":
        drop_with_dependents(write, gate.blocks, f"gate {gate.id!r} was rejected")
    elif gate.rules.no != "goes on":
        if write.goal.lifecycle == "open":
            write.emit(GoalPaused())
        if gate.kind == "declared":
            write.emit(GateLapsed(gate.id, "resuming the goal is no approval"))
        if gate.kind == "monitor":
            write.emit(MonitorStopped(gate.subject, "pending"))


def _send_back(write: PendingWrite, gate: Gate, todos: list[str], answer: GateAnswered) -> None:
    for todo in todos:
        write.emit(TodoReopened(todo, f"it was sent back at gate {gate.id!r}"))
    if gate.kind != "declared":
        _try_again(write, gate, None)
        return
    write.emit(GateLapsed(gate.id, "the work before it was sent back"))
    rejections = write.goal.gates[gate.id].rejections
    if answer.by != "owner" and rejections % REJECTIONS_UNWATCHED == 0:
        question = f"Gate {gate.id!r} has sent the work back {rejections} times. Go on?"
        raise_gate(write, "stall", question, blocks=tuple(todos))


def _try_again(write: PendingWrite, gate: Gate, choice: str | None) -> None:
    if gate.kind == "wall" and gate.subject != PUSH:
        spec = write.goal.spec
        write.emit(HostChanged(spec.host.opening([gate.subject]), spec.wall, spec.agents, spec.race))
    if gate.kind == "monitor":
        write.emit(MonitorStopped(gate.subject, "ended" if choice == GO_ON else "pending"))
    if gate.kind == "action" and (act := write.goal.todos[gate.subject].act):
        write.emit(ActionReadBack(gate.subject, False, replace(act, read_at=write.now, may_repeat=True)))


def _work_before(write: PendingWrite, gate: Gate) -> list[str]:
    """The finished todos that lead straight to what the gate blocks. An action cannot be taken back."""
    if not gate.rules.can_send_back:
        return []
    todos, agenda = write.goal.todos, Agenda(write.goal)
    earlier = (todos[name] for blocked in gate.blocks for each in agenda.lineage(todos[blocked]) for name in each.after)
    return list(dict.fromkeys(todo.id for todo in earlier if todo.state == "done" and todo.action is None))


def answerable(write: PendingWrite, gate_id: str, note: str, opened_at: datetime | None) -> Gate:
    gate = write.goal.gates.get(gate_id)
    if gate is None:
        hint = choices_hint(
            gate_id, [gate.id for gate in (*write.goal.open_gates, *write.goal.optional_gates)], "open gates"
        )
        if gate_id.startswith("acceptance-") and (newer := write.goal.gate_of("acceptance")):
            hint = f"A newer question, {newer.id}, has taken its place. Read it first: goalkeeper gate list"
        raise BadInput("unknown_id", f"Goal {write.goal.id!r} has no gate {gate_id!r}.", hint)
    if note.strip():
        validate_text("The note", note, OBJECTIVE_BYTES)
    if gate.probe:
        hint = f"Answer it there. Goalkeeper asks with: {gate.probe}"
        raise Refused("no_authority", f"Gate {gate.id!r} takes its answer only from an outside system.", hint)
    if gate.approvers and write.actor.name not in gate.approvers:
        hint = f"Ask {' or '.join(gate.approvers)}."
        raise Refused("no_authority", f"{write.actor.name} may not answer gate {gate.id!r}.", hint)
    if gate.state == "pending":
        hint = "Go on with `goalkeeper run`, which stops when it opens."
        raise Refused("gate_not_open", f"Gate {gate.id!r} is not open yet: the work before it is unfinished.", hint)
    if not gate.unanswered:
        raise Refused("gate_answered", f"Gate {gate.id!r} is already {gate.state}.", "See `goalkeeper status`.")
    if opened_at and opened_at != gate.opened_at:
        hint = "Nothing was recorded. Read it as it is now, and answer again."
        raise Refused("gate_changed", f"Gate {gate.id!r} has changed since you read it.", hint)
    return gate
