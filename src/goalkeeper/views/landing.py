"""What `goalkeeper land` has done."""

from goalkeeper.views.base import View


class Landing(View, frozen=True):
    files: list[str]  # that it changed in the checkout
    committed: bool  # whether the owner's branch has moved
    conflicts: list[str]  # these stay as the owner has them, since the branch would undo uncommitted work
