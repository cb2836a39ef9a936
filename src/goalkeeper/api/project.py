"""A project and its goals."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from goalkeeper.api import lessons
from goalkeeper.api.goal import GoalHandle
from goalkeeper.api.sessions import open_session
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.runner import start
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.runner.settings import Settings
from goalkeeper.views.ideas import LessonView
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
        self._session = open_session(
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
        return [GoalHandle(self._session, ref) for ref in self._session.refs()]

    def goal(self, goal_id: str | None = None) -> GoalHandle:
        """The goal with that id. Without one, it is the only unfinished goal, or else the latest."""
        ref = self._session.ref_of(goal_id)
        self._session.store.goal(ref)
        return GoalHandle(self._session, ref)

    def lessons(self) -> list[LessonView]:
        return lessons.lessons(self._session)

    def retire_lesson(self, lesson: str, *, key: str | None = None) -> None:
        lessons.retire_lesson(self._session, lesson, key=key)

    def start_goal(self, spec: GoalSpec, *, key: str | None = None) -> GoalHandle:
        """Pin the goal's checks and run them once. No agent is started."""
        return GoalHandle(self._session, start.start(self._session, spec, key))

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
        ref, settings = start.find_or_start(self._session, spec, settings or Settings())
        return GoalHandle(self._session, ref).run(settings, once=once, wait=wait, key=key)
