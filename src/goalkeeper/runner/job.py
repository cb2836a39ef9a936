"""A goal, and one of its workspaces that is held for it."""

import threading

from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.work import TRUNK, Work
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.site import Site, Sites


class Job:
    def __init__(
        self, journal: Journal, sites: Sites, level: WallLevel, lane: str = TRUNK, halt: threading.Event | None = None
    ) -> None:
        self.journal = journal
        self.store = journal.store
        self.observer = journal.observer
        self.sites = sites
        self.lane = lane
        self.level = level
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

    def in_lane(self, lane: str, journal: Journal | None = None) -> "Job":
        if lane == self.lane and journal is None:
            return self
        return Job(journal or self.journal, self.sites, self.level, lane, self.halt)

    def _take_site(self) -> None:
        goal = self.goal
        self._version: int = goal.version
        self.site: Site = self.sites.of(goal, self.lane)
        self.checkpoints = self.site.checkpoints
        self.acceptance = self.site.acceptance(self.store, self.level, self._keep_checking)

    def _keep_checking(self, check: CheckSpec) -> bool:
        self.journal.keep_lease()
        self.observer.working(self.goal, f"checking: {check.run}", self.lane)
        return not self.stopped
