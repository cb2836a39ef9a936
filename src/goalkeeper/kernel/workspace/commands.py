"""Between turns: the owner's edits, fresh verdicts and new pins."""

from goalkeeper.errors import Refused
from goalkeeper.kernel.acceptance.checks import Check, Verdict
from goalkeeper.kernel.acceptance.events import ProofRenewed
from goalkeeper.kernel.acceptance.proofs import take_verdicts
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.commands import gates_of, raise_gate, withdraw_gates
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.events import ChecksRepinned, ChecksRun, OwnerEdited
from goalkeeper.kernel.workspace.state import TRUNK


class ObserveBranch(Command, frozen=True):
    """Stops the goal while the workspace is on another branch, until the owner allows that or switches back."""

    role = "runner"
    branch: str | None

    def decide(self, write: PendingWrite) -> None:
        expected = write.goal.work.checkpoint.branch
        found = self.branch or "a detached HEAD"
        asked = [g for g in gates_of(write, "branch") if g.subject == found and g.state != "rejected"]
        if self.branch == expected or expected is None:
            withdraw_gates(write, gates_of(write, "branch"), "the workspace is on the goal's branch")
        elif not asked:
            withdraw_gates(write, gates_of(write, "branch"), "the workspace is on yet another branch")
            question = f"The goal worked on {expected}, and the workspace is now on {found}. Go on there?"
            raise_gate(write, "branch", question, subject=found)


class RecordOwnerEdit(Command, frozen=True):
    role = "runner"
    lane: str
    checkpoint: Checkpoint
    content_digest: str
    paths: tuple[str, ...]
    protected: tuple[str, ...] = ()  # those of the paths that the pins cover
    altered: tuple[str, ...] = ()  # those in which pinned tests were changed or removed
    replaced: dict[str, str] = {}
    by_goalkeeper: bool = False

    def decide(self, write: PendingWrite) -> None:
        write.require_between_turns(self.lane)
        strays = tuple(path for path in self.paths if path in write.goal.lanes[self.lane].strays)
        write.emit(
            OwnerEdited(
                self.lane,
                self.checkpoint,
                self.content_digest,
                len(self.paths),
                self.protected,
                strays,
                self.replaced,
                self.by_goalkeeper,
            )
        )
        if self.lane != TRUNK:
            return
        withdraw_gates(write, gates_of(write, "signoff"), "the work changed after it was shown")
        if self.altered:
            # Turns spent on tests that the owner has just replaced would be wasted.
            withdraw_gates(write, gates_of(write, "repin"), "more pinned files changed")
            question = f"You changed pinned files: {listed(self.altered)}. Pin them again as they are now?"
            raise_gate(write, "repin", question)


class RecordVerdicts(Command, frozen=True):
    role = "runner"
    lane: str
    verdicts: tuple[Verdict, ...]

    def decide(self, write: PendingWrite) -> None:
        write.require_between_turns(self.lane)
        work = write.goal.lanes[self.lane]
        take_verdicts(write, work.checkpoint.tree, self.verdicts)
        for verdict in self.verdicts if work.recheck == "period" else ():
            if not verdict.passed:
                write.emit(ProofRenewed(verdict.check, verdict.tree))
        write.emit(ChecksRun(self.lane, self.verdicts))


class Repin(Command, frozen=True):
    role = "owner"
    checks: dict[str, Check]
    scripts: dict[str, BlobId] = {}
    edit: str | None = None  # the gate whose approved edit these pins hold

    def is_approved(self, goal: Goal) -> bool:
        gate = goal.gates.get(self.edit) if self.edit else goal.gate_of("repin")
        return gate is not None and (gate.kind, gate.state) == ("edit" if self.edit else "repin", "approved")

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        write.require_between_turns()
        pinned = {name: check.baseline.goal_version for name, check in self.checks.items()}
        if pinned != dict.fromkeys(write.goal.checks, write.goal.version):
            raise Refused("stale_evidence", "The goal was revised while its files were pinned.", "Try again.")
        edits = [gate for gate in gates_of(write, "edit") if (gate.id, gate.state) == (self.edit, "approved")]
        write.emit(ChecksRepinned(self.checks, self.scripts, int(edits[0].subject) if edits else None))
        withdraw_gates(write, [*gates_of(write, "repin"), *edits], "the files were pinned again")
