"""A goal's workspaces, each with all that Goalkeeper keeps for it."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from goalkeeper.errors import BadInput
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec, GoalSpec
from goalkeeper.kernel.turns.state import CUSTOM
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.sandbox.confinement import Confinement, marker_of
from goalkeeper.sandbox.places import located
from goalkeeper.store.codec import digest
from goalkeeper.store.home import Home
from goalkeeper.store.redact import Redactor
from goalkeeper.store.store import Store
from goalkeeper.workspace import disk, lock
from goalkeeper.workspace.attempts import attempt_folders, in_place_folder, lane_folder, lanes_folder, tree_in
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git.command import disk_errors
from goalkeeper.workspace.project import MARKER, Place

if TYPE_CHECKING:  # a claim needs none of them, and they are slow to import
    from goalkeeper.verify.check import Verifier
    from goalkeeper.verify.pinning import Pinning
    from goalkeeper.workspace.git_sync import GitSync
    from goalkeeper.workspace.private_tree import PrivateTree, Use

_OF_THE_SERVER = ("GOALKEEPER_URL", "GOALKEEPER_TOKEN")  # not even a probe or an action gets them


def confine(place: Place, home: Home, env: Mapping[str, str], spec: GoalSpec, marker: str | None = None) -> Confinement:
    if home.path.is_relative_to(place.workspace):
        raise BadInput(
            "store_in_workspace",
            f"The state folder {home.path} is inside the workspace {place.workspace}, where the agent could reach it.",
            "Run this in the project's own folder, or point GOALKEEPER_HOME outside it.",
        )
    return Confinement(
        place.workspace,
        home.path,
        env,
        spec.host.writable,
        read_only=[place.marker_folder / MARKER],
        marker=marker,
        hidden_sources=_hidden_sources(spec),
        hidden=spec.host.hidden,
        opened=spec.host,
    )


def _hidden_sources(spec: GoalSpec) -> list[str]:
    return [source for check in spec.checks for source in check.hidden.values()]


@contextmanager
def locked(folder: Path, home: Home, purpose: str, patience_s: float = 0) -> Iterator[None]:
    """Take a folder's lock, and end whatever a runner that was killed left running in it."""
    with disk_errors():
        home.make()
        with lock.exclusive(home.lock(folder), purpose, patience_s) as was_given_back:
            if not was_given_back:
                from goalkeeper.sandbox.process import end_marked

                end_marked(marker_of(home.path, folder))
            yield


class Workspace(NamedTuple):
    """A folder in which an agent works or checks run, with its wall and its checkpoints."""

    place: Place
    folder: Path  # for its snapshot
    confinement: Confinement
    checkpoints: Checkpoints
    redact: Redactor
    shared: Path  # by all the checkout's workspaces
    tree: PrivateTree | None = None  # the checkout has none
    resting: Goal | None = None  # its goal, if no agent's work was unjudged when it was taken
    copied: Sequence[str] = ()  # the dependencies that its tree got, if that has just been made
    keeps_no_writes: bool = False  # of its checks, to the folders that they are lent

    @property
    def root(self) -> Path:
        return self.place.workspace

    def is_there(self) -> bool:
        return self.root.is_dir() and (self.tree is None or self.tree.checkout.is_dir())

    def take(self) -> Checkpoint:
        return self.tree.take().checkpoint if self.tree else self.checkpoints.take()

    def aside(self, folder: Path, marker: str | None = None) -> Workspace:
        """The same files and wall, for checks that run beside a runner. It has its own snapshot, stamps and marker."""
        confinement, own = copy.copy(self.confinement), marker_of(self.confinement.state, folder)
        confinement.marker = marker or own
        checkpoints = self.checkpoints.named(f"/aside.{own}")
        return self._replace(folder=folder, confinement=confinement, checkpoints=checkpoints, resting=None)

    def verifier(
        self, store: Store, level: WallLevel, keep_going: Callable[[CheckSpec], bool], pinning: Pinning | None = None
    ) -> Verifier:
        from goalkeeper.verify.check import Verifier
        from goalkeeper.verify.command import CommandRunner
        from goalkeeper.verify.toolchain.fingerprint import Folders, Toolchain
        from goalkeeper.workspace.snapshot import Snapshot

        scratch, shared = self.folder / "check", self.shared / "checks"
        executor = CommandRunner(
            self.confinement, level, scratch, keep_going, shared, keeps_no_writes=self.keeps_no_writes
        )
        snapshot = Snapshot(self.checkpoints, self.folder / "snapshot")
        folders = Folders(self.folder / "toolchain" / "digests", self.shared / "toolchain" / "custody")
        toolchain = Toolchain(store, self.checkpoints, self.confinement, folders, walled=level == "enforced")
        verifier = Verifier(store, self.checkpoints, snapshot, executor, toolchain, self.redact, pinning)
        if self.resting:
            verifier.take_in_owner_changes(self.resting)
        return verifier


class Workspaces:
    """The owner's checkout, and a goal's private trees. All share one checkpoint store."""

    def __init__(self, place: Place, home: Home, env: Mapping[str, str], project: str) -> None:
        self.place = place
        self.checkout_root = place.workspace
        self.home = home
        self.env = {name: value for name, value in env.items() if name not in _OF_THE_SERVER}
        self.folder = home.workspace(project, place.worktree)
        self.redact = Redactor(env)

    @property
    def clone(self) -> str:
        """Tells this checkout from other clones of the project, which share its folder."""
        return digest(bytes(self.checkout_root))[:16]

    def checkpoints(self, lent: tuple[str, ...] = ()) -> Checkpoints:
        """The checkpoints of the owner's checkout."""
        return Checkpoints(self.checkout_root, self.folder, lent)

    def git_sync(self, goal: str, branch: str | None) -> GitSync:
        from goalkeeper.workspace.git_sync import GitSync

        objects = self.checkpoints().objects
        return GitSync(self.checkout_root, objects, self.env, goal, branch or "", self.home.machine())

    def receive(self, goal: Goal, lane: str | None = None) -> None:
        """Fetch what other machines have added to the trunk and to that lane, or to any."""
        if goal.shared:
            self.git_sync(goal.id, goal.branch).receive(goal, lane)

    def checkout(self, spec: GoalSpec, lent: tuple[str, ...] = ()) -> Workspace:
        confinement = confine(self.place, self.home, self.env, spec)
        return Workspace(self.place, self.folder, confinement, self.checkpoints(lent), self.redact, self.folder)

    def beside(self, goal: Goal, workspace: Workspace) -> Workspace:
        """The checkout, for checks that belong to a private tree's run and need the owner's dependencies."""
        folder, marker = workspace.root.parents[1] / "before", workspace.confinement.marker
        return self.checkout(goal.spec, goal.work.lent).aside(folder, marker)._replace(keeps_no_writes=True)

    def of(self, goal: Goal, lane: str) -> Workspace:
        """Where a lane's work is kept. A tree that is missing is made again from the log."""
        machine = self.home.machine() if goal.shared else ""  # each has a toolchain of its own
        here = [turn.lane for turn in goal.turns.values() if turn.attempt.machine == machine]
        resting = None if any(map(goal.is_unjudged, here)) else goal
        if goal.branch is None and lane == TRUNK:
            return self.checkout(goal.spec, goal.work.lent)._replace(resting=resting)
        self.receive(goal, lane)
        tree, copied = self.tree(goal, lane), []
        if not tree.exists():
            target = last_seen(goal, lane)
            left = tree.checkpoints.scan().tree if tree.is_linked_worktree() else target.tree
            tree.create(target)
            tree.checkpoints.apply(target.tree, left)
            copied = tree.borrow(self.lender(goal, lane))
        workspace = self._private(goal, tree, self._folder_of(goal, lane))
        return workspace._replace(resting=resting, copied=copied)

    def in_place(self, goal: Goal) -> Workspace:
        """The private tree whose work lands in the checkout. It may not exist yet.

        The two share a snapshot, unless the tree comes from a race and has its own.
        """
        folder = self._folder_of(goal, TRUNK) if goal.work.tree_of else self.folder
        return self._private(goal, self.tree(goal, TRUNK), folder)

    def of_turns(self, goal: Goal, lane: str) -> Workspace:
        return self.in_place(goal) if lane == TRUNK and self.works_apart(goal) else self.of(goal, lane)

    def works_apart(self, goal: Goal) -> bool:
        """Whether a goal in place has its turn, or had its last one, in the private tree."""
        if goal.branch:
            return False
        if turns := [turn for turn in goal.turns.values() if turn.lease or turn.released]:
            return turns[0].attempt.began is not None
        return not goal.hosts.attached and goal.hosts.last != CUSTOM and self._folder_of(goal, TRUNK).exists()

    def tree(self, goal: Goal, lane: str) -> PrivateTree:
        return self._tree(goal, self._folder_of(goal, lane))

    def lender(self, goal: Goal, lane: str) -> Checkpoints:
        """Ignored files come from the checkout. A lane's come by way of the branch, which has what others installed."""
        if goal.branch and lane != TRUNK and (trunk := self.tree(goal, TRUNK)).exists():
            return trunk.checkpoints
        return self.checkpoints(goal.work.lent)

    def lock_path(self, goal: Goal) -> Path:
        """The folder that a runner locks. A goal on a branch leaves the checkout to others."""
        return lanes_folder(self.folder, goal.id) if goal.branch else self.checkout_root

    def clear_away(self, goal: Goal, *, wholly: bool = False) -> None:
        """Remove the trees of lanes that are closed, and all of them once the goal is finished."""
        wanted = {self._folder_of(goal, lane) for lane in goal.lanes}
        is_over = wholly or (goal.finished and not (goal.held_turns() and goal.branch is None))
        for folder in set(lanes_folder(self.folder, goal.id).glob("*")) - (set() if is_over else wanted):
            self._tree(goal, folder).remove()
            disk.destroy(str(folder))
        for folder in attempt_folders(self.folder, goal.id) if goal.shared and goal.finished else ():
            disk.destroy(str(folder))  # of turns that another machine took over

    def _folder_of(self, goal: Goal, lane: str) -> Path:
        name = (lane in goal.lanes and goal.lanes[lane].tree_of) or lane
        is_in_place = goal.branch is None and name == TRUNK
        return in_place_folder(self.folder, goal.id) if is_in_place else lane_folder(self.folder, goal.id, name)

    def _tree(self, goal: Goal, folder: Path) -> PrivateTree:
        from goalkeeper.workspace.private_tree import PrivateTree

        root = tree_in(folder, self.checkout_root)
        checkpoints = Checkpoints(root, self.folder, goal.work.lent, name=f"{goal.id}.{folder.name}")
        is_the_branch = folder == lane_folder(self.folder, goal.id, TRUNK)
        use: Use = "branch" if is_the_branch else "lane" if goal.branch else "in place"
        return PrivateTree(self.checkout_root, checkpoints, goal.work.lent, use)

    def _private(self, goal: Goal, tree: PrivateTree, folder: Path) -> Workspace:
        checkout = self.checkout_root

        def in_both(paths: Iterable[str]) -> list[str]:
            """A path in the project means the private copy too."""
            places = [Path(os.path.normpath(located(path, checkout, self.env))) for path in paths]
            copies = (tree.root / place.relative_to(checkout) for place in places if place.is_relative_to(checkout))
            return list(map(str, (*places, *copies)))

        confinement = Confinement(
            tree.root,
            self.home.path,
            tree.environment(self.env),
            in_both(goal.spec.host.writable),
            read_only=[self.place.marker_folder / MARKER, tree.root.parent],
            marker=marker_of(self.home.path, self.lock_path(goal)),
            checkout=checkout,
            hidden_sources=_hidden_sources(goal.spec),
            hidden=in_both(goal.spec.host.hidden),
            opened=goal.spec.host,
        )
        place = Place(tree.root, self.place.marker_folder)
        return Workspace(place, folder, confinement, tree.checkpoints, self.redact, self.folder, tree)


def last_seen(goal: Goal, lane: str) -> Checkpoint:
    turns = (turn for turn in goal.held_turns() if turn.lane == lane and turn.grade is None)
    ended = (turn.ending.after for turn in turns if turn.ending)
    return next(ended, goal.lanes[lane].checkpoint)
