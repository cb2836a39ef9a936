"""The operations on a project's lessons, which come from all its goals."""

from typing import Annotated

from goalkeeper.api.operation import Arg, operation
from goalkeeper.errors import BadInput
from goalkeeper.kernel.ideas.commands import Dismiss
from goalkeeper.kernel.validate import choices_hint
from goalkeeper.runner.session import Session
from goalkeeper.store.lessons import lessons_of
from goalkeeper.store.records import Key
from goalkeeper.views.ideas import LessonView, lesson_view


@operation("GET /lessons", "viewer")
def lessons(session: Session) -> list[LessonView]:
    """List what this project's prompts are told, newest first."""
    project = session.known_project()
    return list(map(lesson_view, lessons_of(session.store, project))) if project else []


@operation()
def retire_lesson(
    session: Session, lesson: Annotated[str, Arg("see `goalkeeper lesson list`")], *, key: str | None = None
) -> None:
    """Take a lesson out of prompts.

    Its id may lack the goal's, if only one lesson has that ending.
    """
    request, project = Key.of(key, "retire", lesson), session.known_project()
    if project and session.store.recall(project, request):
        return
    known = [each.id for each in lessons(session)]
    meant = [name for name in known if lesson in (name, name.partition(":")[2])]
    if len(meant) != 1:
        hint = choices_hint(lesson, meant or known, "lessons")
        raise BadInput("unknown_id", f"{lesson!r} names no single lesson.", hint)
    goal, _, idea = meant[0].partition(":")
    session.journal(session.ref_of(goal)).write_as_owner(Dismiss(idea), request)
