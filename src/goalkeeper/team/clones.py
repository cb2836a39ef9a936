"""Which of a server's projects a clone is, and which clone stands for a project on this machine."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from goalkeeper.workspace.project import Marker

if TYPE_CHECKING:
    from goalkeeper.runner.session import Session


def known_project(session: "Session") -> str | None:
    """The git remote is asked only until it has an answer."""
    if (marker := session.place.read_marker()) and marker.team:
        return marker.team
    from goalkeeper.team.identity import project_on_remote

    project = project_on_remote(session.place.workspace, session.env)
    return _mark(session, project) if project else None


def connect(session: "Session") -> str:
    """A project that was moved from this machine's own store keeps its id."""
    from goalkeeper.team.identity import name_on_remote

    known = session.rows.projects()  # first, so that a bad token changes nothing
    if (project := known_project(session)) is None:
        marker = session.place.read_marker()
        wanted = marker.project if marker else None
        project = _mark(session, name_on_remote(session.place.workspace, session.env, wanted))
    if project not in known and session.caller.role == "owner":
        session.rows.save_project(project, session.place.root)
    session.home.keep_clone(project, session.place.root)
    if (marker := session.place.read_marker()) and marker.project != project and marker.project in known:
        _tell_of_goals_left_behind(session, marker.project, project)
    return project


def _tell_of_goals_left_behind(session: "Session", own: str, teams: str) -> None:
    """A log is chained to its project's id, so a goal cannot change projects."""
    if left := [goal for goal, lifecycle in session.rows.goals(own).items() if lifecycle in ("open", "paused")]:
        session.observer.notice(
            f"This checkout was project {own} before, and the git remote is project {teams}, so its workers cannot "
            f"take over: {', '.join(left)}. With GOALKEEPER_STORE in place of GOALKEEPER_URL, save each with "
            "`goalkeeper goal show` and cancel it. Then start it on the team, from these files."
        )


def _mark(session: "Session", project: str) -> str:
    session.place.write_marker(replace(session.place.read_marker() or Marker(project), team=project))
    return project
