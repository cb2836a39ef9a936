"""Opening and answering gates."""

from collections.abc import Iterable

from msgspec.structs import replace

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.commands.base import Command, Draft
from goalkeeper.kernel.commands.todos import drop_with_dependents, unused_id
from goalkeeper.kernel.events.lifecycle import GoalPaused
from goalkeeper.kernel.events.plan import GateAnswered, GateLapsed, GateOpened, GateWithdrawn
from goalkeeper.kernel.gate import Gate, GateKind
from goalkeeper.kernel.validate import OBJECTIVE_BYTES, choices_hint, validate_text

# At these gates "no" is an answer that work can go on with. At the others it means "do not go on".
_NO_IS_AN_ANSWER = ("ask", "repin", "signoff")


class AnswerGate(Command, frozen=True):
    role = "owner"
    gate: str
    approve: bool
    note: str = ""

    def decide(self, draft: Draft) -> None:
        gate = self._open_gate(draft)
        if self.note.strip():
            validate_text("The note", self.note, OBJECTIVE_BYTES)
        draft.emit(GateAnswered(gate.id, self.approve, self.note.strip()))
        if self.approve or gate.kind in _NO_IS_AN_ANSWER:
            return
        if gate.kind == "declared" and gate.blocks:
            drop_with_dependents(draft, gate.blocks, f"the owner rejected gate {gate.id!r}")
            open_due_gates(draft)
        elif draft.goal.lifecycle == "open":
            draft.emit(GoalPaused())

    def _open_gate(self, draft: Draft) -> Gate:
        gate = draft.goal.gates.get(self.gate)
        if gate is None:
            hint = choices_hint(self.gate, [gate.id for gate in draft.goal.open_gates], "open gates")
            raise BadInput("unknown_id", f"Goal {draft.goal.id!r} has no gate {self.gate!r}.", hint)
        if gate.state == "pending":
            raise Refused(
                "gate_not_open",
                f"Gate {gate.id!r} is not open yet: the work before it is unfinished.",
                "Go on with `goalkeeper run`, which stops when it opens.",
            )
        if gate.state != "open":
            raise Refused("gate_answered", f"Gate {gate.id!r} is already {gate.state}.", "See `goalkeeper status`.")
        return gate


def raise_gate(draft: Draft, kind: GateKind, question: str, *, blocks: tuple[str, ...] = (), subject: str = "") -> None:
    if not draft.goal.finished:
        gate_id = unused_id(kind, draft.goal.gates, first=draft.goal.gates_raised + 1)
        draft.emit(GateOpened(Gate(gate_id, kind, question, blocks, subject)))


def withdraw_gates(draft: Draft, gates: Iterable[Gate], reason: str) -> None:
    for gate in list(gates):
        draft.emit(GateWithdrawn(gate.id, reason))


def gates_of(draft: Draft, kind: GateKind) -> list[Gate]:
    return [gate for gate in draft.goal.gates.values() if gate.kind == kind]


def open_due_gates(draft: Draft) -> None:
    """A declared gate opens when what it blocks is otherwise ready, so that the owner is not asked too early."""
    goal = draft.goal
    for gate in [gate for gate in gates_of(draft, "declared") if gate.unanswered]:
        blocked = [goal.todos[todo] for todo in gate.blocks]
        if blocked and all(todo.state == "dropped" for todo in blocked):
            draft.emit(GateWithdrawn(gate.id, "all that it blocks was dropped"))
        elif gate.state == "pending" and (not blocked or any(map(goal.is_due, blocked))):
            draft.emit(GateOpened(replace(gate, state="open")))


def lapse_gates_not_due(draft: Draft) -> None:
    """A question about work that has to be done again is asked again, and so is one that was answered."""
    goal = draft.goal
    for gate in gates_of(draft, "declared"):
        waiting = [goal.todos[todo] for todo in gate.blocks if goal.todos[todo].state == "open"]
        if gate.state in ("open", "approved") and waiting and not any(map(goal.is_due, waiting)):
            draft.emit(GateLapsed(gate.id, "the work before it is open again"))
