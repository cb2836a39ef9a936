"""The session of a command that reaches a team's server. A token names its caller, and the remote its project."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.team.commands import ShareGoal, not_shared
from goalkeeper.kernel.workspace.state import LaneState
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.observer import Observer
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef
from goalkeeper.team.coordinator_lease import CoordinatorLease
from goalkeeper.team.remote_rows import RemoteRows
from goalkeeper.workspace.project import Marker

if TYPE_CHECKING:
    from goalkeeper.runner.workspaces import Workspaces


class TeamSession(Session):
    @cached_property
    def caller(self) -> Actor:
        return cast(RemoteRows, self.rows).caller()

    @property
    def is_worker(self) -> bool:
        return self.caller.role == "runner"

    def at(self, folder: Path, observer: Observer) -> Session:
        return TeamSession(folder, self.env, self.clock, observer)

    def journal(self, ref: GoalRef) -> Journal:
        journal = super().journal(ref)
        journal.lock_for_notices = lambda store: CoordinatorLease(store, ref, self.home, "notices")
        return journal

    def hand_over(self, workspaces: Workspaces, goal_id: str, work: LaneState) -> ShareGoal:
        from goalkeeper.team import sharing

        files = workspaces.checkpoints(work.lent).files(work.start.tree)
        return sharing.handover(self, workspaces, goal_id, work, files)

    def join(self, journal: Journal, workspaces: Workspaces) -> None:
        """Gives the journal the lock and the transport of a shared goal."""
        super().join(journal, workspaces)
        if not (goal := journal.goal).shared:
            raise not_shared(goal)
        journal.lock = CoordinatorLease(self.store, journal.ref, self.home, "trunk")
        journal.git_sync = workspaces.git_sync(goal.id, goal.branch)

    def known_project(self) -> str | None:
        """The git remote is asked only until it has an answer, which the clone's marker then keeps."""
        if (marker := self.place.read_marker()) and marker.team:
            return marker.team
        from goalkeeper.team.identity import project_on_remote

        project = project_on_remote(self.place.workspace, self.env)
        return self._mark(project) if project else None

    def connect(self) -> str:
        """A project that was moved here from this machine's own store keeps its id."""
        from goalkeeper.team.identity import name_on_remote

        known = self.rows.projects()  # asked first, so that a bad token changes nothing
        if (project := self.known_project()) is None:
            marker = self.place.read_marker()
            project = self._mark(name_on_remote(self.place.workspace, self.env, marker.project if marker else None))
        if project not in known and self.caller.role == "owner":
            self.rows.save_project(project, self.place.root)
        self.home.keep_clone(project, self.place.root)
        if (marker := self.place.read_marker()) and marker.project != project and marker.project in known:
            self._tell_of_goals_left_behind(marker.project, project)
        return project

    def register(self, project: str | None = None) -> str:
        return self.connect()

    def _tell_of_goals_left_behind(self, own: str, teams: str) -> None:
        """A log is chained to its project's id, so a goal cannot change projects."""
        if left := [goal for goal, lifecycle in self.rows.goals(own).items() if lifecycle in ("open", "paused")]:
            self.observer.notice(
                f"This checkout was project {own} before, and the git remote is project {teams}, so its workers cannot "
                f"take over: {', '.join(left)}. With GOALKEEPER_STORE in place of GOALKEEPER_URL, save each with "
                "`goalkeeper goal show` and cancel it. Then start it on the team, from these files."
            )

    def _mark(self, project: str) -> str:
        self.place.write_marker(replace(self.place.read_marker() or Marker(project), team=project))
        return project
