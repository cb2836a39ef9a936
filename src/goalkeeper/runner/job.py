"""A goal, and one of its workspaces that is held for it."""

import threading

from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.work import TRUNK, Work
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.site import Sites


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
        self.site = sites.of(journal.goal, lane)
        self.checkpoints = self.site.checkpoints
        self.acceptance = self.site.acceptance(journal.store, level, self._keep_checking)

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

    def _keep_checking(self, check: CheckSpec) -> bool:
        self.journal.keep_lease()
        self.observer.working(self.goal, f"checking: {check.run}", self.lane)
        return not self.stopped
