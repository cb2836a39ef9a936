"""What the kernel knows of a workspace: the goal's own, which is called the trunk, or a parallel lane's."""

from typing import Literal

from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.base import Assurance, Value
from goalkeeper.kernel.turns.state import Conflict, Wipe
from goalkeeper.kernel.workspace.checkpoint import Checkpoint

RollbackCause = Literal["owner", "regression", "budget", "stall"]

TRUNK = ""  # any other lane is named after the todo that it is for
SEEN_TREES = 64
OWNERS_FILES = 200


class Regression(Value, frozen=True):
    since: int
    mend_turns: int = 0


class Rollback(Value, frozen=True, omit_defaults=False):
    to_turn: int
    from_turn: int  # rolling back to this one undoes it
    after_turn: int  # the latest turn by then
    cause: RollbackCause
    current: Checkpoint
    target: Checkpoint
    file_count: int
    files: tuple[str, ...] = ()  # the first of them
    conflicts: tuple[str, ...] = ()  # files in which the owner's version was kept whole
    dropped: tuple[str, ...] = ()  # commits taken off the branch
    reverted: tuple[str, ...] = ()  # commits undone by a new commit


class Merge(Value, frozen=True):
    """Where a lane stands with the merge queue."""

    base: str  # the trunk's tree when the lane last took it in
    offered: int | None = None  # the turn that put it in the queue
    closes_as: Assurance | None = None  # its todo, once it has landed
    conflicts: tuple[str, ...] = ()
    problem: str | None = None  # why it was sent back
    bounces: int = 0
    resolving: bool = False  # it was sent back with a conflict, and so is the next to land


class LaneState(Value, frozen=True):
    start: Checkpoint
    checkpoint: Checkpoint  # anything that differs from this between turns is the owner's
    worktree: str | None = None  # the linked worktree that the goal was started in
    lent: tuple[str, ...] = ()  # what was ignored at the start
    lent_digests: dict[str, str] = {}  # of the small ones, as they were then
    seen: tuple[str, ...] = ()  # content digests of recent trees
    verdicts: dict[str, Verdict] = {}
    recheck: Literal["rollback", "period", "landing", "owner"] | None = None  # why they do not hold for their tree
    at_turn: int = 0  # whose work the workspace holds
    # Passes are only banked on a tree that lost none, so the latest such turn also has the most.
    best_turn: int = 0
    shortened_turns: tuple[int, ...] = ()  # those since then, which may have lost a test unseen
    regression: Regression | None = None
    strays: dict[str, str] = {}
    owner_touched: tuple[str, ...] = ()  # protected files that the owner has changed since they were pinned
    owners: dict[str, str] = {}  # files with uncommitted work of the owner's, and the id of what each held without it
    wipes: tuple[Wipe, ...] = ()
    rolling_back: Rollback | None = None
    last_rollback: Rollback | None = None
    unmoved: Checkpoint | None = None  # where a worktree's files still are, until they are moved to `checkpoint`
    reviewed: str | None = None  # the latest tree that a review let through
    unreviewed: bool = False  # an agent has worked here since
    merge: Merge | None = None  # of every lane but the trunk
    conflict: Conflict | None = None  # of the latest turn that did any work
    tree_of: str | None = None  # the side lane whose private tree it took over, after a race

    @property
    def is_shortened(self) -> bool:
        return any(verdict.shortened for verdict in self.verdicts.values())

    @property
    def suspects(self) -> list[int]:
        """The turns of which one began the regression. It was found after the last of them."""
        return sorted({*self.shortened_turns, self.regression.since}) if self.regression else []

    def is_regressed(self) -> bool:
        return bool(self.strays) or any(verdict.lost for verdict in self.verdicts.values())
