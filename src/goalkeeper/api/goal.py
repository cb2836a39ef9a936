"""One goal, as the Python library offers it."""

from goalkeeper.api.checking import Checking
from goalkeeper.api.custom_runner import CustomRunner
from goalkeeper.api.steering import Steering
from goalkeeper.api.versions import Versions
from goalkeeper.api.work import WorkReading
from goalkeeper.runner import loop
from goalkeeper.runner.settings import Settings
from goalkeeper.store.records import Key
from goalkeeper.team import following
from goalkeeper.views.status import Status


class GoalHandle(Steering, Checking, Versions, WorkReading):
    """Every write takes a `key`: the same key and request again does nothing more, and another request is refused."""

    def run(
        self, settings: Settings | None = None, *, once: bool = False, wait: bool = False, key: str | None = None
    ) -> Status:
        """Drive the goal until it is complete or something stops it. With `wait`, it also waits for the owner."""
        session, ref, request = self._session, self._ref, Key.of(key, "run", self.id, once)
        if settings and settings.pr:
            from goalkeeper.runner.outside import pull_request  # a plain run loads no forge

            pull_request.ask_for(session, ref, {}, None)
        if not session.is_worker:
            session.require_owner()
        if not (session.store.recall(ref.project, request) or session.store.goal(ref).finished):
            run = following.follow if session.home.servers or session.store.goal(ref).shared else loop.run
            run(session, ref, settings or Settings(), once=once, wait=wait)
            if request and not session.observer.stop.is_set():
                session.store.remember(ref, request)
        self._keep_state_file_current()
        return self.status()

    def custom_runner(self, agent_id: str, *, can: tuple[str, ...] = ()) -> CustomRunner:
        return CustomRunner(self._session, self._ref, agent_id, can)
