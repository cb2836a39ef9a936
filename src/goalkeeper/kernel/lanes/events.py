"""Parallel lanes and the merge queue. Each change of a worktree is recorded first, and its files follow."""

from msgspec import field
from msgspec.structs import replace

from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.events import LaneEvent, by_check
from goalkeeper.kernel.workspace.state import SEEN_TREES, TRUNK, LaneState, Merge


class MovedToWorktrees(Event, frozen=True):
    """From here on the trunk is a worktree that follows the branch, and the owner's checkout is left alone."""

    type = "moved_to_worktrees"
    branch: str
    checkpoint: Checkpoint

    def apply(self, goal: Goal) -> None:
        goal.branch = self.branch
        goal.branch_has_uncommitted = self.checkpoint.head != goal.work.checkpoint.head
        goal.lanes[TRUNK] = replace(
            goal.work, checkpoint=self.checkpoint, owners={}, wipes=(), last_rollback=None, tree_of=None
        )


class LaneOpened(LaneEvent, frozen=True):
    type = "lane_opened"
    checkpoint: Checkpoint
    content_digest: str = field(name="essence")

    def apply(self, goal: Goal) -> None:
        goal.lanes[self.lane] = LaneState(
            start=self.checkpoint,
            checkpoint=self.checkpoint,
            seen=(self.content_digest,),
            verdicts=goal.work.verdicts,
            at_turn=goal.turns_begun,
            best_turn=goal.turns_begun,
            merge=Merge(base=self.checkpoint.tree),
        )


class MergeChanged(LaneEvent, frozen=True):
    merge: Merge


class LaneOffered(MergeChanged, frozen=True):
    type = "lane_offered"

    def apply(self, goal: Goal) -> None:
        self.change(goal, merge=self.merge)


class LaneRebased(MergeChanged, frozen=True):
    type = "lane_rebased"
    checkpoint: Checkpoint
    content_digest: str = field(name="essence")

    def apply(self, goal: Goal) -> None:
        work = goal.lanes[self.lane]
        seen = (*work.seen, self.content_digest)[-SEEN_TREES:]
        self.change(goal, merge=self.merge, checkpoint=self.checkpoint, unmoved=work.checkpoint, seen=seen)


class LaneSentBack(MergeChanged, frozen=True):
    type = "lane_sent_back"
    verdicts: tuple[Verdict, ...] = ()

    def apply(self, goal: Goal) -> None:
        self.change(goal, merge=self.merge, verdicts=goal.lanes[self.lane].verdicts | by_check(self.verdicts))


class LaneLanded(LaneEvent, frozen=True):
    type = "lane_landed"
    checkpoint: Checkpoint
    verdicts: tuple[Verdict, ...]
    after_turn: int  # the one that offered it

    def apply(self, goal: Goal) -> None:
        landed = {"verdicts": by_check(self.verdicts), "at_turn": self.after_turn, "best_turn": self.after_turn}
        goal.lanes[TRUNK] = replace(goal.work, checkpoint=self.checkpoint, unmoved=goal.work.checkpoint, **landed)
        if goal.evidence.ignored_changed:  # they do not land, and the lane's verdicts may rest on them
            goal.lanes[TRUNK] = replace(goal.work, recheck="landing")
        self.change(goal, merge=Merge(base=self.checkpoint.tree))


class LaneClosed(LaneEvent, frozen=True):
    type = "lane_closed"

    def apply(self, goal: Goal) -> None:
        del goal.lanes[self.lane]


class FilesMoved(LaneEvent, frozen=True):
    type = "files_moved"

    def apply(self, goal: Goal) -> None:
        self.change(goal, unmoved=None)
