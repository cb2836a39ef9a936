"""A goal, and one of its workspaces that is held for it."""

import threading
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.state import TRUNK, LaneState
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.workspaces import Workspace, Workspaces, last_seen
from goalkeeper.sandbox.level import level_for_checks

if TYPE_CHECKING:
    from goalkeeper.verify.check import Runs, Shorten, Update, Verifier
    from goalkeeper.verify.pinning import Pinning


class HeldLane:
    """All that the runner needs to work on one lane of a goal. It exists only while the workspace is locked."""

    def __init__(
        self,
        journal: Journal,
        workspaces: Workspaces,
        level: WallLevel | None,
        name: str = TRUNK,
        halt: threading.Event | None = None,
    ) -> None:
        """Without a `level` the wall is the best that holds here, which is found out when something is to run."""
        self.journal = journal
        self.store = journal.store
        self.observer = journal.observer
        self.workspaces = workspaces
        self.redact = workspaces.redact
        self.name = name
        self._level = level
        self.halt = halt or threading.Event()  # stops all of this goal's lanes
        self._take_workspace()

    def follow_revision(self) -> None:
        """Takes the workspace anew if a new version of the goal, an answer of the owner's or a race has changed it."""
        if self._built_for != self._what_it_rests_on():
            self._take_workspace()

    @property
    def goal(self) -> Goal:
        return self.journal.goal

    @property
    def work(self) -> LaneState:
        return self.goal.lanes[self.name]

    @property
    def stopped(self) -> bool:
        return self.observer.stop.is_set() or self.halt.is_set()

    @property
    def level(self) -> WallLevel:
        return self._level or level_for_checks("auto")

    @cached_property
    def pinning(self) -> "Pinning":
        from goalkeeper.verify.pinning import Pinning

        return Pinning(self.store, self.checkpoints)

    @property
    def turn_workspace(self) -> Workspace:
        """Where the agent works, and whose dependencies the checks borrow. In place, it lands in `workspace`."""
        return self._in_place if self.name == TRUNK and self.workspaces.works_apart(self.goal) else self.workspace

    @property
    def verifier(self) -> "Verifier":
        return self._verifier_in(self.turn_workspace)

    def judge_all(
        self,
        goal: Goal,
        against: LaneState,
        tree: str,
        update: "Update",
        runs: "Runs | None" = None,
        lender: "HeldLane | None" = None,
        shorten: "Shorten | None" = None,
    ) -> tuple[Verdict, ...]:
        """Judges a tree by every check. With a `lender`, the checks get its dependencies and not this lane's.

        Without `runs`, those that the lane's verdicts rest on are not repeated.
        """
        if not goal.spec.checks:
            return ()
        from goalkeeper.verify.proofs import with_retrial

        if runs is None and lender is None:
            runs = self.verifier.runs_behind(goal, goal.lanes[self.name])
        judged = (lender or self).verifier.judge_all(goal, against, tree, update, self.name, runs, shorten)
        verdicts = zip(goal.spec.checks, judged, strict=True)
        self.journal.report_refusals(self.turn_workspace.confinement.refused)
        before = partial((lender or self).verifier_before, tree)
        return tuple(with_retrial(before, goal, spec, verdict, self.name) for spec, verdict in verdicts)

    def verifier_before(self, tree: str) -> "Verifier":
        """Runs checks on trees from before the work. If the work changed dependencies, they get the owner's."""
        from goalkeeper.runner.files.ignored import sync_commands

        goal = self.goal
        if self.turn_workspace.tree is None or not sync_commands(self.checkpoints, goal.work.start.tree, tree):
            return self.verifier
        return self._verifier_in(self.workspaces.beside(goal, self.turn_workspace))

    def in_lane(self, name: str, journal: Journal | None = None) -> "HeldLane":
        if name == self.name and journal is None:
            return self
        return HeldLane(journal or self.journal, self.workspaces, self._level, name, self.halt)

    def align(self) -> None:
        """Brings this machine's tree of a shared goal to where the log is, since other machines move it on."""
        if (goal := self.goal).shared and self.workspace.tree:
            self.workspaces.receive(goal, self.name)
            self.workspace.tree.move(last_seen(goal, self.name))

    def prepare_tree(self, target: Checkpoint) -> None:
        """Bring the private tree to a checkpoint, with the owner's ignored files as they are now."""
        goal, workspace = self.goal, self.workspace if self.workspace.tree else self._in_place
        if (tree := workspace.tree) is None:
            return
        if not tree.exists():
            tree.create(target)
        elif goal.branch is None:  # a lane follows the log by itself
            tree.move(target)
        self.borrow(workspace)

    def borrow(self, workspace: Workspace) -> None:
        if workspace.tree and (copied := workspace.tree.borrow(self.workspaces.lender(self.goal, self.name))):
            self.vouch_for(workspace, copied)

    def vouch_for(self, workspace: Workspace, copied: list[str]) -> None:
        """Accepts freshly copied dependencies as they are. A copy names its new place, which no agent did."""
        if self.goal.checks:
            self._verifier_in(workspace).take_in_owner_changes(self.goal, within=copied)

    @cached_property
    def _in_place(self) -> Workspace:
        workspace = self.workspaces.in_place(self.goal)
        workspace.checkpoints.objects = self.checkpoints.objects  # which remembers the trees that it has listed
        return workspace

    def _what_it_rests_on(self) -> tuple[object, ...]:
        goal = self.goal
        return goal.version, goal.spec.host.network, self.name in goal.lanes and goal.lanes[self.name].tree_of

    def _take_workspace(self) -> None:
        goal = self.goal
        self._built_for = self._what_it_rests_on()
        self.workspace: Workspace = self.workspaces.of(goal, self.name)
        self.checkpoints = self.workspace.checkpoints
        self.__dict__.pop("_in_place", None)
        self._verifiers: dict[tuple[Path, Path], Verifier] = {}
        if self.workspace.copied:
            self.vouch_for(self.workspace, list(self.workspace.copied))
        if goal.checks and self.workspace.resting:  # only now can a change to a toolchain be told to be the owner's
            self._verifier_in(self.workspace)
            if self.turn_workspace is not self.workspace:
                self.verifier.take_in_owner_changes(goal)

    def _verifier_in(self, workspace: Workspace) -> "Verifier":
        if (key := (workspace.root, workspace.folder)) not in self._verifiers:
            if self._level == "host":
                from goalkeeper.runner.readiness import stand_in_of  # a claim loads no host

                workspace.confinement.stand_in = stand_in_of(self.goal.spec.host.name)
            self._verifiers[key] = workspace.verifier(self.store, self.level, self._keep_checking, self.pinning)
        return self._verifiers[key]

    def _keep_checking(self, check: CheckSpec) -> bool:
        self.journal.keep_lease()
        self.observer.working(self.goal, f"checking: {check.run}", self.name)
        return not (self.stopped or self.journal.beaten_by)
