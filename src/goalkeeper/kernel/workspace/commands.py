"""Between turns: the owner's edits, fresh verdicts, new pins and rollbacks."""

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.acceptance.checks import Check, Verdict
from goalkeeper.kernel.acceptance.events import DraftChanged, ProofRenewed
from goalkeeper.kernel.acceptance.proofs import take_verdicts
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.commands import gates_of, raise_gate, withdraw_gates
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.events import GoalReopened
from goalkeeper.kernel.roles.events import DutyChanged
from goalkeeper.kernel.todos.events import TodoReopened
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.events import ChecksRepinned, ChecksRun, OwnerEdited, RollbackBegun, RolledBack
from goalkeeper.kernel.workspace.state import TRUNK, Rollback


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


class BeginRollback(Command, frozen=True):
    """Recorded first, so that a rollback that is cut off is finished and not taken for the owner's edit."""

    role = "owner"
    lane: str
    rollback: Rollback

    def is_approved(self, goal: Goal) -> bool:
        """A runner rolls back by the owner's rules for a regression, or at the owner's request."""
        return True

    def decide(self, write: PendingWrite) -> None:
        write.require_between_turns(self.lane)
        if self.rollback.current != write.goal.lanes[self.lane].checkpoint:
            raise Refused("conflict", "The workspace changed while the rollback was planned.", "Try again.")
        write.emit(RollbackBegun(self.lane, self.rollback))


class FinishRollback(Command, frozen=True):
    role = "runner"
    lane: str

    def decide(self, write: PendingWrite) -> None:
        goal = write.goal
        if self.lane not in goal.lanes or (rollback := goal.lanes[self.lane].rolling_back) is None:
            return
        write.emit(RolledBack(self.lane, rollback))
        if self.lane == TRUNK:
            withdraw_gates(write, gates_of(write, "signoff"), "the work was rolled back")
            if goal.lifecycle == "complete" and rollback.target.tree != goal.closing.tree:
                write.emit(GoalReopened())
        for todo in [
            todo for todo in goal.open_todos() if todo.duty == "review" and goal.lane_of(todo.id) == self.lane
        ]:
            write.emit(DutyChanged(todo.id))
        for drafted in goal.live_drafts if not goal.finished else ():
            if (drafted.passed_in or 0) > rollback.to_turn and self.lane in (TRUNK, drafted.todo):
                write.emit(DraftChanged("rolled_back", replace(drafted, passed_in=None, run=None, most_passing=0)))
        # What an action did is outside the workspace, so it stays done. So does a plan.
        undone = [t for t in goal.todos.values() if (t.closed_in or 0) > rollback.to_turn and not (t.action or t.duty)]
        for todo in undone if not goal.finished else ():
            if self.lane in (TRUNK, todo.root) and goal.todos[todo.root].state != "dropped":
                write.emit(TodoReopened(todo.id, f"the work of turn {todo.closed_in} was rolled back"))
