"""Lanes in worktrees, and the merge queue, which lands only what passes once it is merged."""

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.acceptance.known_tests import WHOLE_CHECK
from goalkeeper.kernel.acceptance.proofs import take_verdicts
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.course.events import LookPlanned
from goalkeeper.kernel.gates.commands import raise_gate
from goalkeeper.kernel.lanes.events import (
    FilesMoved,
    LaneLanded,
    LaneOpened,
    LaneRebased,
    LaneSentBack,
    MovedToWorktrees,
)
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.todos.commands import close_todo, unmet_checks
from goalkeeper.kernel.words import for_todo, listed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.state import TRUNK, Merge

BOUNCES = 3  # in a row, before the owner is asked


class MoveToWorktrees(Command, frozen=True):
    role = "runner"
    branch: str
    commit: str

    def decide(self, write: PendingWrite) -> None:
        write.require_between_turns()
        move_to_worktrees(write, self.branch, Checkpoint(write.goal.work.checkpoint.tree, self.commit))
        if write.goal.spec.pr:  # it has been waiting for a branch to push
            write.emit(LookPlanned())


class OpenLane(Command, frozen=True):
    role = "runner"
    lane: str
    content_digest: str

    def decide(self, write: PendingWrite) -> None:
        trunk = write.goal.work.checkpoint
        write.emit(LaneOpened(self.lane, Checkpoint(trunk.tree, trunk.head), self.content_digest))


class LaneCommand(Command, frozen=True):
    role = "runner"
    lane: str

    def merge_state(self, write: PendingWrite) -> Merge:
        write.require_between_turns(self.lane)
        if (merge := write.goal.lanes[self.lane].merge) is None:
            raise Refused("lane_closed", "The trunk is no lane.", "See `goalkeeper status`.")
        return merge


class RebaseLane(LaneCommand, frozen=True):
    tree: str  # the lane's work merged with the trunk's
    content_digest: str
    conflicts: tuple[str, ...] = ()
    head: str | None = None  # the lane's own commits, on top of the trunk's

    def decide(self, write: PendingWrite) -> None:
        trunk, merge = write.goal.work.checkpoint, self.merge_state(write)
        merge = replace(merge, base=trunk.tree, conflicts=tuple(sorted({*merge.conflicts, *self.conflicts})))
        write.emit(LaneRebased(self.lane, merge, Checkpoint(self.tree, self.head or trunk.head), self.content_digest))
        if self.conflicts:
            problem = f"it conflicts with the branch in {listed(self.conflicts, 10)}"
            _send_back(write, self.lane, replace(merge, resolving=True), problem)


class ReportUnresolved(LaneCommand, frozen=True):
    paths: tuple[str, ...]

    def decide(self, write: PendingWrite) -> None:
        _send_back(write, self.lane, self.merge_state(write), f"conflict markers are left in {listed(self.paths, 10)}")


class Land(LaneCommand, frozen=True):
    """`verdicts` are for the merged tree, measured against what passes on the trunk."""

    commit: str
    verdicts: tuple[Verdict, ...]

    def decide(self, write: PendingWrite) -> None:
        goal, merge = write.goal, self.merge_state(write)
        tree, todo = goal.lanes[self.lane].checkpoint.tree, goal.todos[self.lane]
        if merge.offered is None or merge.base != goal.work.checkpoint.tree:
            raise Refused("conflict", f"The lane of {self.lane!r} is not up to date in the queue.", "Run again.")
        take_verdicts(write, tree, self.verdicts)
        lost = [v.check if name == WHOLE_CHECK else name for v in self.verdicts for name in v.lost]
        failing = unmet_checks(goal, todo, [v.check for v in self.verdicts if v.passed]) if merge.closes_as else []
        if lost or failing:
            problem = f"merged with the branch, it fails {listed(lost or failing)}"
            _send_back(write, self.lane, replace(merge, resolving=False), problem, self.verdicts)
            return
        write.emit(LaneLanded(self.lane, Checkpoint(tree, self.commit), self.verdicts, merge.offered))
        if merge.closes_as and not Agenda(goal).is_gated(todo):
            close_todo(write, todo, merge.closes_as, (f"tree:{tree}", f"commit:{self.commit}"))


class ConfirmFilesMoved(Command, frozen=True):
    role = "runner"
    lane: str

    def decide(self, write: PendingWrite) -> None:
        if self.lane in write.goal.lanes:
            write.emit(FilesMoved(self.lane))


def move_to_worktrees(write: PendingWrite, branch: str, checkpoint: Checkpoint) -> None:
    """Refuses while there is or may yet be a regression, because no turn works on the trunk afterwards to mend it."""
    for turn in write.goal.turns_in(TRUNK):
        if turn.released:
            problem = f"Turn {turn.number} was cut off, and what it left in your checkout has not been judged."
            raise Refused("turn_open", problem, "Let the goal run on in place until that turn is settled.")
    if (work := write.goal.work).regression:
        problem = f"Turn {work.regression.since} regressed, and the goal cannot move to worktrees until that is mended."
        hint = f"Let it run on in place, or go back with `goalkeeper rollback --to {work.best_turn}`."
        raise Refused("regressed", problem, hint)
    if work.is_shortened:
        raise Refused("stale_evidence", "The last turn's checks were shortened.", "Run `goalkeeper verify` first.")
    write.emit(MovedToWorktrees(branch, checkpoint))


def _send_back(write: PendingWrite, lane: str, merge: Merge, problem: str, verdicts: tuple[Verdict, ...] = ()) -> None:
    bounces = merge.bounces + 1
    write.emit(
        LaneSentBack(lane, replace(merge, offered=None, closes_as=None, problem=problem, bounces=bounces), verdicts)
    )
    if bounces % BOUNCES == 0:
        question = f"The work{for_todo(lane)} was sent back {bounces} times: {problem}. Try again?"
        raise_gate(write, "merge", question, blocks=(lane,))
