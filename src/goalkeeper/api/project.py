"""A project and its goals."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from goalkeeper.api.goal import GoalHandle
from goalkeeper.api.settings import Settings
from goalkeeper.errors import BadInput
from goalkeeper.kernel.ideas.commands import Dismiss
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.validate import choices_hint
from goalkeeper.runner.session import Session
from goalkeeper.runner.watching import Clock, Observer
from goalkeeper.store.lessons import lessons_of
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.views.ideas import LessonView, lesson_view
from goalkeeper.views.status import Status


class Project:
    """The project that `folder` belongs to, with the rights of its owner. Use it from one thread."""

    def __init__(
        self,
        folder: Path | str = ".",
        *,
        env: Mapping[str, str] | None = None,
        observer: Observer | None = None,
        clock: Clock | None = None,
    ) -> None:
        self._session = Session(
            Path(folder), os.environ if env is None else env, clock or Clock(), observer or Observer()
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def goals(self) -> list[GoalHandle]:
        """Oldest first."""
        project = self._session.known_project()
        if project is None:
            return []
        return [GoalHandle(self._session, GoalRef(project, goal)) for goal in self._session.store.rows.goals(project)]

    def goal(self, goal_id: str | None = None) -> GoalHandle:
        """Without an id: the only goal, or the only unfinished one."""
        ref = self._session.ref_of(goal_id)
        self._session.store.goal(ref)
        return GoalHandle(self._session, ref)

    def lessons(self) -> list[LessonView]:
        """Those that are admitted, from all its goals, newest first."""
        project = self._session.known_project()
        return list(map(lesson_view, lessons_of(self._session.store, project))) if project else []

    def retire_lesson(self, lesson: str, *, key: str | None = None) -> None:
        """Its id may lack the goal's, if only one lesson has that ending."""
        request, project = Key.of(key, "retire", lesson), self._session.known_project()
        if project and self._session.store.recall(project, request):
            return
        known = [each.id for each in self.lessons()]
        meant = [name for name in known if lesson in (name, name.partition(":")[2])]
        if len(meant) != 1:
            hint = choices_hint(lesson, meant or known, "lessons")
            raise BadInput("unknown_id", f"{lesson!r} names no single lesson.", hint)
        goal, _, idea = meant[0].partition(":")
        self._session.journal(self._session.ref_of(goal)).write_as_owner(Dismiss(idea), request)

    def start_goal(self, spec: GoalSpec, *, key: str | None = None) -> GoalHandle:
        """Pin the goal's checks and run them once. No agent is started."""
        from goalkeeper.api import starting  # git, the wall and the hosts are loaded only by the calls that need them

        return GoalHandle(self._session, starting.start(self._session, spec, key))

    def run(
        self,
        spec: GoalSpec,
        settings: Settings | None = None,
        *,
        once: bool = False,
        wait: bool = False,
        key: str | None = None,
    ) -> Status:
        """Start a goal and drive it. The same objective or plan, with the same checks, resumes it."""
        from goalkeeper.api import starting

        ref, settings = starting.find_or_start(self._session, spec, settings or Settings())
        return GoalHandle(self._session, ref).run(settings, once=once, wait=wait, key=key)
