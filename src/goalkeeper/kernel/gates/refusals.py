"""Asking the owner about what the wall has refused."""

from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.commands import gates_of, raise_gate
from goalkeeper.kernel.gates.network import PUSH, validate_address

MOST_WAITING = 10  # the turn's log has the rest


class ReportRefusals(Command, frozen=True):
    """Each is asked about once in a goal's life."""

    role = "runner"
    addresses: tuple[str, ...]

    def decide(self, write: PendingWrite) -> None:
        for address in self.addresses:
            validate_address(address)
            asked = gates_of(write, "wall")
            if all(gate.subject != address for gate in asked) and sum(g.unanswered for g in asked) < MOST_WAITING:
                raise_gate(write, "wall", _question(address), subject=address)


def _question(address: str) -> str:
    if address == PUSH:
        return 'The agent tried to push, and was refused. To have the work pushed, add a todo with action = "git push".'
    return f"The wall refused a connection to {address}. Open it? Approve, or: goalkeeper run --allow {address}"
