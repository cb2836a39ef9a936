"""What counts as a check's proof: taking in its retrial, and setting red tests aside."""

from collections.abc import Collection

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.acceptance.events import ProofRetried, TestsSetAside
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.commands import gates_of, settle_gate
from goalkeeper.kernel.gates.events import GateAnswered


class SetAside(Command, frozen=True):
    """Those tests count neither way from now on. What is left of the proof is given beside them."""

    role = "owner"

    check: str
    version: int
    aside: BlobId
    aside_sample: tuple[str, ...]
    aside_size: int
    proof_names: BlobId | None = None
    proof_tests: tuple[str, ...] = ()
    proof_size: int = 0

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        old = write.goal.checks.get(self.check)
        if old is None or old.version != self.version:
            raise Refused("conflict", f"The check {self.check!r} changed meanwhile.", "Try again.")
        check = replace(
            old,
            version=old.version + 1,
            aside=self.aside,
            aside_sample=self.aside_sample,
            aside_size=self.aside_size,
            proof=old.proof and self.proof_names is not None,
            proof_names=self.proof_names,
            proof_tests=self.proof_tests,
            proof_size=self.proof_size,
        )
        write.emit(TestsSetAside(self.check, check))
        for gate in [gate for gate in gates_of(write, "stall") if gate.unanswered]:
            settle_gate(write, gate, GateAnswered(gate.id, True))


def take_verdicts(write: PendingWrite, tree: str, verdicts: Collection[Verdict], *, may_shorten: bool = False) -> None:
    """Refuses verdicts that are for anything else, and records what they found out about a proof."""
    goal = write.goal
    given = {(v.check, v.tree, v.check_version, v.goal_version) for v in verdicts}
    if given != {(check_id, tree, check.version, goal.version) for check_id, check in goal.checks.items()}:
        raise Refused(
            "stale_evidence",
            "These verdicts are not for this tree and this version of every check.",
            "Run `goalkeeper verify`.",
        )
    if any(v.shortened for v in verdicts) and (not may_shorten or any(v.lost for v in verdicts)):
        raise Refused("stale_evidence", "The whole of every check has to run here.", "Run `goalkeeper verify`.")
    for verdict in verdicts:
        if verdict.retrial and not goal.checks[verdict.check].retried:
            write.emit(ProofRetried(verdict.check, verdict.retrial))
