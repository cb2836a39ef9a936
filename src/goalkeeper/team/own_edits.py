"""What an owner has changed in a clone. A clone that is only behind a shared goal has changed nothing."""

from collections.abc import Mapping
from functools import cached_property

from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.runner.workspaces import Workspaces
from goalkeeper.workspace import disk
from goalkeeper.workspace.git.commits import checked_out, repository_of
from goalkeeper.workspace.git.objects import Entry


class OwnEdits:
    def __init__(self, workspaces: Workspaces, goal: str, trunk: Checkpoint) -> None:
        self._checkpoints = workspaces.checkpoints()
        self._repository = repository_of(workspaces.checkout_root)
        self._trunk = trunk
        head = self._repository.head()
        self._parted_at = head and self._repository.git.line("merge-base", head, trunk.head or head, ok=(0, 1))
        self._file = workspaces.folder / "edits" / f"{goal}.{workspaces.clone}.{self._parted_at}"

    @cached_property
    def since(self) -> str:
        """The tree from which they count: the last commit in common, with what the goal has taken from here since."""
        if self._file.exists() and self._checkpoints.has(tree := self._file.read_text()):
            return tree
        if not (self._parted_at and self._trunk.head):
            return self._trunk.tree
        back = checked_out(self._repository, self._trunk.head, self._parted_at)
        return self._checkpoints.edit(self._trunk.tree, back)

    def note_taken(self, files: Mapping[str, Entry | None]) -> None:
        """Records that the goal has these files, or the next revision from here would put them over another owner's."""
        self.count_from(self._checkpoints.edit(self.since, files))

    def count_from(self, tree: str) -> None:
        disk.write(self._file, tree.encode())
