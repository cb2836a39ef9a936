"""The session of a command that reaches a team's server. A token names its caller, and the remote its project."""

from functools import cached_property
from typing import cast

from msgspec.structs import replace

from goalkeeper.kernel.base import Actor
from goalkeeper.runner.session import Session
from goalkeeper.team.remote_rows import RemoteRows
from goalkeeper.workspace.project import Marker


class TeamSession(Session):
    @cached_property
    def caller(self) -> Actor:
        return cast(RemoteRows, self.rows).caller()

    @property
    def is_worker(self) -> bool:
        return self.caller.role == "runner"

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
