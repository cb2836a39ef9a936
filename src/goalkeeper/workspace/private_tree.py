"""The tree that a turn works in: the recorded files, a git directory of its own, and copies of what is ignored.

The owner's uncommitted work is a commit beneath the turn, so that `reset`, `clean` and `stash` find nothing of it to
destroy. No checkpoint names that commit. A checkpoint's head is always in the owner's repository.
"""

import marshal
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import astuple, replace

from goalkeeper.errors import StoreError
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.workspace import disk
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git import commits, history, private_git
from goalkeeper.workspace.git.command import disk_errors
from goalkeeper.workspace.git.commits import checked_out, repository_of
from goalkeeper.workspace.git.merge import ANY_MARKER, carry, unresolved
from goalkeeper.workspace.git.messages import defused
from goalkeeper.workspace.git.objects import SUBMODULE, Entry, oid_of
from goalkeeper.workspace.git.repository import Repository
from goalkeeper.workspace.ignored_copies import IgnoredCopies
from goalkeeper.workspace.redirect import redirected

Use = Literal["in place", "lane", "branch"]

MOST_NEIGHBOURS = 500
_BENEATH = "The owner's uncommitted work\n\nIt lies beneath this turn, and is never part of what lands."
_AMENDED = "Commit the agent's work"  # for one that amended that commit, and kept its message


class Taken(NamedTuple):
    checkpoint: Checkpoint
    conflicts: tuple[str, ...] = ()  # files whose change was left out, since it was made on an older commit
    has_strayed: bool = False  # the agent reset, rebased or switched to a commit that its turn did not begin on


class _State(NamedTuple):
    holds: Checkpoint  # what it was last moved to
    is_moving: bool
    base: str | None  # its own HEAD then
    agents: dict[str, str]  # the files that an agent wrote or deleted, each with the id of what it left there
    agents_tree: str | None  # what the agent had committed by then


class PrivateTree:
    def __init__(self, checkout: Path, checkpoints: Checkpoints, lent: Sequence[str], use: Use) -> None:
        """It lives at `checkpoints.root`. `lent` is what was ignored in the checkout when the goal was declared.

        No agent works in the tree of a goal's `branch`. The owner's actions run there, with the owner's refs.
        """
        self.checkout = checkout.resolve()
        self.checkpoints = checkpoints
        self.root = checkpoints.root
        self._support = self.root.with_name(f"{self.root.name}.support")
        self.ignored = IgnoredCopies(checkpoints, self._support / "ignored", lent, shares_rules=use == "in place")
        self._lent = lent
        self._for_agents = use != "branch"
        self._in_place = use == "in place"
        self._state_file = self._support / "state"

    def exists(self) -> bool:
        return self.root.is_dir() and self._state_file.exists()

    @disk_errors()
    def create(self, target: Checkpoint) -> None:
        """Make it afresh, whatever is there."""
        self.remove()
        self.root.mkdir(parents=True)
        self._link_neighbours()
        try:
            self.checkpoints.write_into(self.root, self.checkpoints.files(target.tree))
        except (FileExistsError, StoreError):  # the slow way copes with names that clash, and says what is missing
            self._write(self.checkpoints.objects.build(None, ()), target.tree)
        self._reset_git(_State(target, True, None, {}, None), target)

    @disk_errors()
    def move(self, target: Checkpoint) -> None:
        """Bring the files and git to a checkpoint. It is safe to repeat after a kill."""
        state, found = self._state(), self.checkpoints.scan(max_age_s=math.inf).tree
        changes = self.checkpoints.changes(state.holds.tree, target.tree)
        only_agents = all(state.agents.get(path) == oid_of(entry) for path, entry in changes.items())
        same_head = (state.holds.head, state.holds.branch) == (target.head, target.branch)
        if found == target.tree and only_agents and same_head and not state.is_moving and self._is_at(state):
            if state.holds != target:
                self._save(state._replace(holds=target))
            return
        self._save(state._replace(holds=target, is_moving=True))
        self._write(found, target.tree)
        self._reset_git(state, target)

    @disk_errors()
    def borrow(self, lender: Checkpoints) -> list[str]:
        """Take in what is new of the owner's refs and the lender's ignored files. Returns the new dependencies."""
        if self._for_agents and (owners := Repository.at(self.checkout)):
            private_git.copy_refs(owners, private_git.make(owners, self.root))
        return self.ignored.refresh(lender, self._state().holds.tree)

    @disk_errors()
    def take(self) -> Taken:
        """Give what was made here, as if it had been made in the owner's repository. No ref of theirs moves."""
        if (state := self._state()).is_moving:
            self.move(state.holds)
            state = self._state()
        owners, holds = Repository.at(self.checkout), state.holds
        if not (owners and self._for_agents):
            return Taken(self.checkpoints.take() if owners else replace(holds, tree=self.checkpoints.scan().tree))
        private, tip = self._mended(owners, state)
        tree, conflicts, head, committed = self.checkpoints.scan().tree, list[str](), holds.head, None
        has_strayed = False
        for submodule, own in self.submodules():
            if (made := own.head()) and submodule.objects.missing([made]):
                private_git.hand_over(own, submodule, [made], submodule.head())
                submodule.keep(made)
            tree = self._with_owners_work_in(submodule, state, tree)
        if tip and tip != state.base:
            private_git.hand_over(private, owners, [tip, state.base], holds.head)
            work = history.work_since(owners, state.base, tip)
            if state.base and work.began_on != state.base:
                has_strayed = True
                older = self.checkpoints.edit(holds.tree, checked_out(owners, state.base, work.began_on or state.base))
                tree, conflicts = carry(self.checkpoints.objects, holds.tree, older, tree, or_built_on=True)
            steps = [
                step._replace(message=_AMENDED) if step.message.strip() == _BENEATH else step for step in work.steps
            ]
            head = history.replayed(owners, steps, holds.head, without=self.ignored.lent(), adding_untracked=True)
            self._protect(owners, head)
            committed = work.steps[-1].after if work.steps else None
        if private.unfinished_operation():
            tree = self._without_markers(holds.tree, tree)
        changed = {path: oid_of(entry) for path, entry in self.checkpoints.changes(holds.tree, tree).items()}
        if changed or committed:
            self._save(state._replace(agents=state.agents | changed, agents_tree=committed or state.agents_tree))
        staged = history.staged_after(self.checkpoints.objects, owners, holds, head)
        return Taken(Checkpoint(tree, head, holds.branch, staged), tuple(conflicts), has_strayed)

    @disk_errors()
    def commit(self, parent: str, parent_tree: str, tree: str, message: str, head: str | None = None) -> str:
        """Make commits on top of `parent` for what changed from `parent_tree` to `tree`, where the files are now.

        First come those of `head` that the parent lacks, then one with this message for whatever is left.
        """
        owners = repository_of(self.checkout)
        tip = self.rebased(head, parent)
        paths = {*self.checkpoints.changes(parent_tree, tree), *owners.objects.changes(parent, tip)}
        tip = commits.commit_paths(owners, self.root, tip, paths, self.checkpoints.files(tree), defused(message))
        return history.signed(owners, parent, tip)

    def rebased(self, head: str | None, onto: str) -> str:
        """Give `onto` with the commits of `head` that it lacks. What conflicts stays uncommitted."""
        owners = repository_of(self.checkout)
        if head in (None, onto) or owners.objects.missing([head or onto]):
            return onto
        rolled_back = owners.git.line("for-each-ref", "--format=%(objectname)", "refs/goalkeeper/kept").split()
        tip = history.replayed(owners, history.changes_of(owners, head, [onto, *rolled_back]), onto) or onto
        self._protect(owners, tip)
        return tip

    def submodules(self) -> Iterator[tuple[Repository, Repository]]:
        """Give each of the owner's submodules, with its counterpart here."""
        owners = Repository.at(self.checkout)
        for path, submodule in commits.cloned_submodules(owners) if owners else ():
            if disk.is_reachable(self.root, f"{path}/.git/HEAD") and Repository.at(self.root / path):
                yield submodule, private_git.make(submodule, self.root / path)

    @disk_errors()
    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """`env` with whatever led to the checkout leading here instead."""
        return redirected(env, self.checkout, self.root, self._support / "python")

    @disk_errors()
    def remove(self) -> None:
        if (self._support / "loans").exists() and (owners := Repository.at(self.checkout)):
            private_git.forget_linked_worktree(owners, self.root)
        if self._for_agents and self._state_file.exists() and (owners := Repository.at(self.checkout)):
            self._protect(owners, None)
        for path in (self._state_file, self._support / "loans", self._support / "ignored", self.root):
            disk.destroy(str(path))
        self.checkpoints.forget_scan()

    def is_linked_worktree(self) -> bool:
        """Say whether the tree is one of git's linked worktrees, as the first release made them."""
        return (self._support / "loans").exists() and (self.root / ".git").is_file()

    def _protect(self, owners: Repository, head: str | None) -> None:
        """Keep the commits that have yet to land from the owner's `git gc`."""
        ref = f"refs/goalkeeper/unlanded/{sha256(bytes(self.root)).hexdigest()[:16]}"
        owners.git.run("update-ref", *((ref, head) if head else ("-d", ref)))

    def _with_owners_work_in(self, submodule: Repository, state: _State, tree: str) -> str:
        """A submodule has no commit beneath the turn, so a file that went back to its HEAD is left as it was."""
        committed, prefix = submodule.files(submodule.head()), f"{submodule.root.relative_to(self.checkout)}/"
        changes = self.checkpoints.objects.changes(state.holds.tree, tree).items()
        reset = {
            path: old
            for path, (old, new) in changes
            if path.startswith(prefix)
            and new == committed.get(path.removeprefix(prefix))
            and state.agents.get(path) != oid_of(old)
        }
        return self.checkpoints.edit(tree, reset)

    def _without_markers(self, before: str, after: str) -> str:
        """A file that the agent has left in the middle of a merge stays as it was."""
        objects = self.checkpoints.objects
        changes = {path: each for path, each in objects.changes(before, after).items() if each.new}
        marked = unresolved(objects, after, changes, ANY_MARKER)
        return self.checkpoints.edit(after, {path: changes[path].old for path in marked})

    def _is_at(self, state: _State) -> bool:
        if not Repository.at(self.checkout):
            return True
        private, branch = Repository.at(self.root), state.holds.branch
        named = f"ref: refs/heads/{branch}" if branch else state.base
        if private is None or not (private.git_dir / "index").exists():
            return False
        return private_git.head_file(private) == named and private.head() == state.base

    def _mended(self, owners: Repository, state: _State) -> tuple[Repository, str | None]:
        """Mend the private repository, and give it with its HEAD.

        Without it, ignored files could not be told from new.
        """
        was_whole = Repository.at(self.root) is not None
        private = private_git.make(owners, self.root)
        with suppress(StoreError):
            if was_whole and state.base and private.head() == state.base:
                return private, state.base
            if was_whole and ((tip := private.head(exists=True)) or state.base is None):
                return private, tip
        private_git.inherit(owners, private, self._lent)
        private.reset_to(state.base, state.holds.branch, self._absent(owners, state.holds))
        return private, state.base

    def _reset_git(self, state: _State, target: Checkpoint) -> None:
        owners, base, agents = Repository.at(self.checkout), None, dict[str, str]()
        if owners and self._for_agents:
            absent = self._absent(owners, target)
            base, agents = self._beneath(owners, state, target, absent)
            private = private_git.make(owners, self.root)
            private_git.inherit(owners, private, {*self._lent, *self.ignored.generated(self.checkout, target.tree)})
            if base and base != target.head:
                private_git.keep_copy(owners, private, base, target.head)
            self._reset_submodules(owners, self.root, base)
            private.reset_to(base, target.branch, absent)
        elif owners:
            base = target.head
            self._reset_submodules(owners, self.root, base)
            private_git.share(owners, self.root).reset_to(base, None, self._absent(owners, target))
        self.checkpoints.forget_scan()
        self._save(_State(target, False, base, agents, base))

    def _beneath(
        self, owners: Repository, state: _State, target: Checkpoint, absent: set[str]
    ) -> tuple[str | None, dict[str, str]]:
        """The commit to work on, and the files that stay uncommitted because they are still as an agent left them."""
        files = self.checkpoints.files(target.tree)
        paths = commits.uncommitted(owners, target.head, files) - absent
        agents = {path: oid for path, oid in state.agents.items() if path in paths and oid == oid_of(files.get(path))}
        tree = commits.tree_with(owners, self.root, target.head, paths - agents.keys(), files)
        edits: dict[str, Entry | None] = {}
        if agents and state.agents_tree and not owners.objects.missing([state.agents_tree]):
            had = owners.objects.files(state.agents_tree)
            edits = {path: had.get(path) for path in agents}
        for path, submodule in commits.cloned_submodules(owners, nested=False) if self._in_place else ():
            if head := submodule.head():
                edits[path] = Entry(SUBMODULE, head)
        tree = owners.objects.edit(tree, edits)
        is_clean = tree == owners.tree_of(target.head)
        return target.head if is_clean else owners.commit(tree, target.head, _BENEATH, sign=False), agents

    def _absent(self, owners: Repository, target: Checkpoint) -> set[str]:
        return commits.left_out_of_checkout(owners) - self.checkpoints.files(target.tree).keys()

    def _reset_submodules(self, owners: Repository, root: Path, commit: str | None) -> None:
        for path, entry in commits.gitlinks(owners, commit).items():
            if not disk.is_reachable(root, f"{path}/.git"):
                continue
            (root / path).mkdir(parents=True, exist_ok=True)  # or git takes one that was never cloned for deleted
            if submodule := Repository.at(owners.root / path):
                head = submodule.head() if submodule.objects.missing([entry.oid]) else entry.oid
                private = private_git.make(submodule, root / path)
                private_git.inherit(submodule, private)
                self._reset_submodules(submodule, root / path, head)
                private.reset_to(head, None)

    def _link_neighbours(self) -> None:
        """A project may use what lies beside it, as `../library`."""
        with suppress(OSError):
            for neighbour in islice(self.checkout.parent.iterdir(), MOST_NEIGHBOURS):
                link = self.root.with_name(neighbour.name)
                if not (neighbour.name == ".git" or self.root.is_relative_to(neighbour) or os.path.lexists(link)):
                    link.symlink_to(neighbour)

    def _write(self, old_tree: str, new_tree: str) -> None:
        """Whatever stands in the way goes, such as an ignored file at a path that is now tracked."""
        blocked = self.checkpoints.apply(old_tree, new_tree)
        for path in blocked:
            above = reversed(list(disk.parents(path)))
            obstacle = next((folder for folder in above if not disk.is_folder(self.root / folder)), path)
            disk.destroy(f"{self.root}/{obstacle}")
        if blocked:
            self.checkpoints.apply(self.checkpoints.edit(new_tree, dict.fromkeys(blocked)), new_tree)

    def _state(self) -> _State:
        holds, *rest = marshal.loads(self._state_file.read_bytes())
        return _State(Checkpoint(*holds), *rest)

    def _save(self, state: _State) -> None:
        disk.write(self._state_file, marshal.dumps((astuple(state.holds), *state[1:])))
