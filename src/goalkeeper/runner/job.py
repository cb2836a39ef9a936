"""A goal, and the workspace that is held for it."""

from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.site import Site


class Job:
    def __init__(self, journal: Journal, site: Site, level: WallLevel) -> None:
        self.journal = journal
        self.store = journal.store
        self.observer = journal.observer
        self.site = site
        self.checkpoints = site.checkpoints
        self.level = level
        self.acceptance = site.acceptance(journal.store, level, self._keep_checking)

    @property
    def goal(self) -> Goal:
        return self.journal.goal

    @property
    def stopped(self) -> bool:
        return self.observer.stop.is_set()

    def _keep_checking(self, check: CheckSpec) -> bool:
        self.journal.keep_lease()
        self.observer.working(self.goal, f"checking: {check.run}")
        return not self.stopped
