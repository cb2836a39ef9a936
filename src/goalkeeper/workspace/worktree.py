"""A linked git worktree of the owner's checkout, with a detached HEAD. The checkout itself is never changed."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from goalkeeper.errors import NeedsOwner
from goalkeeper.kernel.checkpoint import Checkpoint
from goalkeeper.workspace import branches, commits, disk, registration
from goalkeeper.workspace.adoption import Adoption
from goalkeeper.workspace.branches import free_branch
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.commits import commit_uncommitted, head_of, repository_of
from goalkeeper.workspace.coverage import holds_build_output, holds_dependencies
from goalkeeper.workspace.git import disk_errors
from goalkeeper.workspace.lending import Lender, generated_folders
from goalkeeper.workspace.objects import REGULAR, Blob
from goalkeeper.workspace.redirect import redirected
from goalkeeper.workspace.repository import Repository

__all__ = ["Worktree", "commit_uncommitted", "free_branch"]


class Worktree:
    def __init__(self, checkout: Path, checkpoints: Checkpoints, lent: Sequence[str]) -> None:
        """It lives at `checkpoints.root`. `lent` is what was ignored in the checkout when the goal was declared."""
        self.checkout = checkout.resolve()
        self.checkpoints = checkpoints
        self.root = checkpoints.root
        self.support = self.root.with_name(f"{self.root.name}.support")
        self._lent = lent
        self._loans_file = self.support / "loans"  # written last, so it also tells that the worktree is whole

    @disk_errors()
    def exists(self) -> bool:
        return self._linked() is not None and self._loans_file.exists()

    @disk_errors()
    def create(self, target: Checkpoint) -> None:
        """Make it afresh, whatever is there."""
        owners, head = repository_of(self.checkout), head_of(target, self.checkout)
        self.remove()
        self.root.parent.mkdir(parents=True, exist_ok=True)
        registration.register(owners, self.root, head)
        self._write(self.checkpoints.objects.build(None, ()), target.tree)
        registration.settle(owners, self.root, head)
        loans = self._borrow(self.checkpoints.files(target.tree))
        disk.replace(self._loans_file, REGULAR, Blob.of(os.fsencode("\0".join(loans))))

    @disk_errors()
    def move(self, old: Checkpoint, new: Checkpoint) -> None:
        """Safe to repeat after a kill. A branch that the agent was on stays where it is."""
        repository, head = self._repository(), head_of(new, self.root)
        self._write(old.tree, new.tree)
        repository.detach_at(head)

    @disk_errors()
    def commit(self, parent: str, parent_tree: str, tree: str, message: str) -> str:
        """A commit on top of `parent` with what changed from `parent_tree` to `tree`, where the files are now."""
        repository, changes = self._repository(), self.checkpoints.changes(parent_tree, tree)
        if stranded := commits.inside(commits.submodules_in(repository, parent), changes):
            raise NeedsOwner(
                "submodule_changed",
                f"The work changes {min(stranded)}, which is in a submodule, so no commit here can hold it.",
                "Make that change in the submodule yourself, or run the goal in place, with one agent.",
            )
        written = {path for path, entry in changes.items() if entry}
        return commits.commit_paths(repository, parent, written, changes.keys() - written, message)

    def publish(self, branch: str, commit: str) -> None:
        """Point the branch at `commit`, unless someone else has moved it or has it checked out."""
        branches.publish(repository_of(self.checkout), branch, commit)

    @disk_errors()
    def shared(self) -> tuple[Path, ...]:
        """The checkout's folders that it links to. There are none before `create`."""
        paths = os.fsdecode(self._loans_file.read_bytes()).split("\0") if self._loans_file.exists() else []
        return tuple(self.checkout / path for path in paths if path and disk.is_folder(self.checkout / path))

    @disk_errors()
    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """`env` with whatever led to the checkout leading here instead. It needs the files in `support`."""
        moved = redirected(env, self.checkout, self.root, self.support / "python")
        if any((folder / "pyvenv.cfg").exists() for folder in self.shared()):
            moved.setdefault("UV_NO_SYNC", "1")  # or `uv run` would point everyone's editable install at this worktree
        return moved

    @disk_errors()
    def adopt_dependencies(self, lane: "Worktree") -> None:
        """Copy the packages that were installed in `lane` and that are missing here."""
        generated = generated_folders(lane.root, disk.folders_of(lane.checkpoints.coverage.stamps()))
        installed = [path for path in generated if holds_dependencies(lane.root / path)]
        adoption = Adoption(lane.root, self.root)
        for path in installed:
            adoption.fill(path)
        self._hide_from_git(installed)

    @disk_errors()
    def remove(self) -> None:
        disk.destroy(str(self.support))
        disk.destroy(str(self.root))
        if owners := Repository.at(self.checkout):
            registration.unregister(owners, self.root)
        self.checkpoints.forget_scan()

    def _linked(self) -> Repository | None:
        owners = Repository.at(self.checkout)
        return registration.registered(owners, self.root) if owners else None

    def _repository(self) -> Repository:
        if repository := self._linked():
            return repository
        raise NeedsOwner(
            "worktree_missing",
            f"The worktree {self.root} was deleted, or is no longer linked to {self.checkout}.",
            "Run the goal again, which makes it anew.",
        )

    def _write(self, old_tree: str, new_tree: str) -> None:
        """Whatever stands in the way goes, such as an ignored file at a path that is now tracked."""
        blocked = self.checkpoints.apply(old_tree, new_tree)
        for path in blocked:
            above = reversed(list(disk.parents(path)))
            obstacle = next((folder for folder in above if not disk.is_folder(self.root / folder)), path)
            disk.destroy(f"{self.root}/{obstacle}")
        if blocked:
            self.checkpoints.apply(self.checkpoints.edit(new_tree, dict.fromkeys(blocked)), new_tree)

    def _borrow(self, files: Collection[str]) -> list[str]:
        """Copy or link the checkout's ignored files, and return the paths that are linked."""
        folders = disk.folders_of(files)
        lender = Lender(self.checkout, self.root, mounted=False)
        # Builds go by mtime, so lanes that shared their output would run each other's code.
        loans = [
            loan
            for loan in lender.lend(self._lent, files, folders)
            if holds_dependencies(loan.source) or not holds_build_output(loan.source)
        ]
        for loan in loans:
            lender.place_as_folder(loan)
        linked = [loan.path for loan in loans]
        self._hide_from_git({*linked, *generated_folders(self.root, folders)})
        return linked

    def _hide_from_git(self, paths: Iterable[str]) -> None:
        """Have each folder that no rule ignores ignore itself, since a worktree has no exclude file of its own."""
        reachable = (path for path in paths if disk.is_reachable(self.root, path))
        folders = {f"./{path}" for path in reachable if disk.is_folder(self.root / path)}
        request = os.fsencode("".join(f"{folder}\0" for folder in folders))
        ignored = self._repository().git.fields("check-ignore", "--no-index", "-z", "--stdin", stdin=request, ok=(0, 1))
        for folder in folders.difference(ignored):
            disk.replace(self.root / folder / ".gitignore", REGULAR, Blob.of(b"*\n"))
