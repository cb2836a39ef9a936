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
from goalkeeper.kernel.workspace.state import TRUNK, Work
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.site import Site, Sites, last_seen
from goalkeeper.sandbox.level import level_for_checks

if TYPE_CHECKING:
    from goalkeeper.verify.check import Runs, Update, Verifier
    from goalkeeper.verify.pinning import Pinning


class Job:
    def __init__(
        self,
        journal: Journal,
        sites: Sites,
        level: WallLevel | None,
        lane: str = TRUNK,
        halt: threading.Event | None = None,
    ) -> None:
        """Without a level it is the best that holds here, which is tried once a check or a host is to run."""
        self.journal = journal
        self.store = journal.store
        self.observer = journal.observer
        self.sites = sites
        self.lane = lane
        self._level = level
        self.halt = halt or threading.Event()  # stops all of this goal's lanes
        self._take_site()

    def follow_revision(self) -> None:
        """A new version, or an answer about the wall, may hide or open other things."""
        if self._version != (self.goal.version, self.goal.spec.host.network):
            self._take_site()

    @property
    def goal(self) -> Goal:
        return self.journal.goal

    @property
    def work(self) -> Work:
        return self.goal.lanes[self.lane]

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
    def turn_site(self) -> Site:
        """Where the agent works, and whose dependencies the checks are lent. In place, `site` is where that lands."""
        return self._in_place if self.sites.works_apart(self.goal) else self.site

    @property
    def acceptance(self) -> "Verifier":
        return self._acceptance_in(self.turn_site)

    def judge_all(
        self,
        goal: Goal,
        against: Work,
        tree: str,
        update: "Update",
        runs: "Runs | None" = None,
        lender: "Job | None" = None,
    ) -> tuple[Verdict, ...]:
        """With a `lender`, the checks get its dependencies and not this lane's."""
        if not goal.spec.checks:
            return ()
        from goalkeeper.verify.proofs import with_retrial

        judged = (lender or self).acceptance.judge_all(goal, against, tree, update, self.lane, runs)
        verdicts = zip(goal.spec.checks, judged, strict=True)
        self.journal.report_refusals(self.turn_site.confinement.refused)
        before = partial((lender or self).acceptance_before, tree)
        return tuple(with_retrial(before, goal, spec, verdict, self.lane) for spec, verdict in verdicts)

    def acceptance_before(self, tree: str) -> "Verifier":
        """For runs on a tree from before the work. If the work has other dependencies, they get the owner's."""
        from goalkeeper.runner.files.ignored import how_to_sync

        goal = self.goal
        if self.turn_site.tree is None or not how_to_sync(self.checkpoints, goal.work.start.tree, tree):
            return self.acceptance
        return self._acceptance_in(self.sites.beside(goal, self.turn_site))

    def in_lane(self, lane: str, journal: Journal | None = None) -> "Job":
        if lane == self.lane and journal is None:
            return self
        return Job(journal or self.journal, self.sites, self._level, lane, self.halt)

    def align(self) -> None:
        """Other machines move a shared goal on, so a tree that was left here is brought to where the log is."""
        if (goal := self.goal).shared and self.site.tree:
            self.sites.receive(goal, self.lane)
            self.site.tree.move(last_seen(goal, self.lane))

    def prepare_tree(self, target: Checkpoint) -> None:
        """Bring the private tree to a checkpoint, with the owner's ignored files as they are now."""
        goal, site = self.goal, self.site if self.site.tree else self._in_place
        if (tree := site.tree) is None:
            return
        if not tree.exists():
            tree.create(target)
        elif goal.branch is None:  # a lane follows the log by itself
            tree.move(target)
        self.borrow(site)

    def borrow(self, site: Site) -> None:
        if site.tree and (copied := site.tree.borrow(self.sites.lender(self.goal, self.lane))):
            self.vouch_for(site, copied)

    def vouch_for(self, site: Site, copied: list[str]) -> None:
        """A copy of an environment names its new place, and that is no change that an agent made to it."""
        if self.goal.checks:
            self._acceptance_in(site).take_in_owner_changes(self.goal, within=copied)

    @cached_property
    def _in_place(self) -> Site:
        site = self.sites.in_place(self.goal)
        site.checkpoints.objects = self.checkpoints.objects  # which remembers the trees that it has listed
        return site

    def _take_site(self) -> None:
        goal = self.goal
        self._version: tuple[int, tuple[str, ...]] = goal.version, goal.spec.host.network
        self.site: Site = self.sites.of(goal, self.lane)
        self.checkpoints = self.site.checkpoints
        self.__dict__.pop("_in_place", None)
        self._acceptances: dict[tuple[Path, Path], Verifier] = {}
        if self.site.copied:
            self.vouch_for(self.site, list(self.site.copied))
        if goal.checks and self.site.resting:  # only now can a change to a toolchain be told to be the owner's
            self._acceptance_in(self.site)
            if self.turn_site is not self.site:
                self.acceptance.take_in_owner_changes(goal)

    def _acceptance_in(self, site: Site) -> "Verifier":
        if (key := (site.root, site.folder)) not in self._acceptances:
            if self._level == "host":
                from goalkeeper.runner.readiness import stand_in_of  # a claim loads no host

                site.confinement.stand_in = stand_in_of(self.goal.spec.host.name)
            self._acceptances[key] = site.acceptance(self.store, self.level, self._keep_checking, self.pinning)
        return self._acceptances[key]

    def _keep_checking(self, check: CheckSpec) -> bool:
        self.journal.keep_lease()
        self.observer.working(self.goal, f"checking: {check.run}", self.lane)
        return not self.stopped
