"""The state of a workspace at one moment."""

from goalkeeper.kernel.base import Value


class Checkpoint(Value, frozen=True):
    tree: str  # every file that is not ignored, as a tree in Goalkeeper's own git directory
    head: str | None = None  # the user's HEAD commit
    branch: str | None = None
    staged: str | None = None  # names an object in the same directory that records what the user had staged
