"""What `goalkeeper land` has done."""

from goalkeeper.views.base import View


class Landing(View, frozen=True):
    files: list[str]  # that it changed in the checkout
    committed: bool  # whether the owner's branch has moved
    conflicts: list[str]  # these stay as the owner has them, since the branch would undo uncommitted work
    deleted: list[str]  # those of `files` that are gone
    empty: bool  # nothing has reached the branch yet
    unfinished: dict[str, list[int]]  # each todo with work that is not on the branch, and its turns that changed files
