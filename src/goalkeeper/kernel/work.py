"""What the kernel knows of a goal's workspace."""

from typing import Literal

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.checkpoint import Checkpoint
from goalkeeper.kernel.turn import Proposal, Wipe

RollbackCause = Literal["owner", "regression", "budget", "stall"]

SEEN_TREES = 64
OWNERS_FILES = 200


class Regression(Value, frozen=True):
    since: int
    mend_turns: int = 0


class Rollback(Value, frozen=True, omit_defaults=False):
    to_turn: int
    from_turn: int  # rolling back to this one undoes it
    after_turn: int  # the turns settled by then
    cause: RollbackCause
    current: Checkpoint
    target: Checkpoint
    files: int
    paths: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()  # files in which the owner's version was kept whole
    dropped: tuple[str, ...] = ()  # commits taken off the branch
    reverted: tuple[str, ...] = ()  # commits undone by a new commit


class Work(Value, frozen=True):
    start: Checkpoint
    checkpoint: Checkpoint  # anything that differs from this between turns is the owner's
    worktree: str | None = None  # the linked worktree that the goal was started in
    lent: tuple[str, ...] = ()  # what was ignored at the start
    seen: tuple[str, ...] = ()  # essences of recent trees
    at_turn: int = 0  # whose work the workspace holds
    # Passes are only banked on a tree that lost none, so the latest such turn also has the most.
    best_turn: int = 0
    regression: Regression | None = None
    strays: dict[str, str] = {}
    owner_touched: tuple[str, ...] = ()  # protected files that the owner has changed since they were pinned
    owners: dict[str, str] = {}  # files with uncommitted work of the owner's, and the id of what each held without it
    wipes: tuple[Wipe, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    rolling_back: Rollback | None = None
    last_rollback: Rollback | None = None
    unchecked_rollback: bool = False  # the verdicts date from before it
