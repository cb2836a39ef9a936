"""A goal, and one of its workspaces that is held for it."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.evidence import Verdict
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.work import TRUNK, Work
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.site import Site, Sites, last_seen
from goalkeeper.sandbox.wall import level_for_checks

if TYPE_CHECKING:
    from goalkeeper.verify.acceptance import Acceptance, Runs, Update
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
        """A new version may hide or open other paths."""
        if self._version != self.goal.version:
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
    def acceptance(self) -> "Acceptance":
        return self._acceptance or self._take_acceptance()

    def judge_all(
        self, goal: Goal, against: Work, tree: str, update: "Update", runs: "Runs | None" = None
    ) -> tuple[Verdict, ...]:
        if not goal.spec.checks:
            return ()
        from goalkeeper.verify.proofs import with_retrial

        verdicts = zip(
            goal.spec.checks, self.acceptance.judge_all(goal, against, tree, update, self.lane, runs), strict=True
        )
        return tuple(with_retrial(self.acceptance, goal, spec, verdict, self.lane) for spec, verdict in verdicts)

    def in_lane(self, lane: str, journal: Journal | None = None) -> "Job":
        if lane == self.lane and journal is None:
            return self
        return Job(journal or self.journal, self.sites, self._level, lane, self.halt)

    def align(self) -> None:
        """Other machines move a shared goal on, so a worktree that was left here is brought to where the log is."""
        if (goal := self.goal).shared and self.site.worktree:
            self.sites.receive(goal, self.lane)
            now, wanted = self.checkpoints.take(), last_seen(goal, self.lane)
            if (now.tree, now.head) != (wanted.tree, wanted.head):
                self.site.worktree.move(now, wanted)

    def _take_site(self) -> None:
        goal = self.goal
        self._version: int = goal.version
        self.site: Site = self.sites.of(goal, self.lane)
        self.checkpoints = self.site.checkpoints
        self._acceptance: Acceptance | None = None
        if goal.checks and self.site.resting:
            self._take_acceptance()  # only now can a change to a toolchain be told to be the owner's

    def _take_acceptance(self) -> "Acceptance":
        self._acceptance = self.site.acceptance(self.store, self.level, self._keep_checking, self.pinning)
        return self._acceptance

    def _keep_checking(self, check: CheckSpec) -> bool:
        self.journal.keep_lease()
        self.observer.working(self.goal, f"checking: {check.run}", self.lane)
        return not self.stopped
