"""Side ideas and lessons."""

from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.ideas.state import IdeaKind
from goalkeeper.store.lessons import Lesson
from goalkeeper.views.base import View


class IdeaView(View, frozen=True):
    id: str
    kind: IdeaKind
    text: str
    by: str
    turn: int | None


class LessonView(View, frozen=True):
    id: str  # GOAL:lesson-N, since it belongs to the project
    text: str
    source: str
    in_prompts: bool  # false if newer ones take up the room


def waiting_ideas(goal: Goal) -> list[IdeaView]:
    return [IdeaView(i.id, i.kind, i.text, i.by, i.turn) for i in goal.inbox.ideas.values() if i.admitted_at is None]


def lesson_view(lesson: Lesson) -> LessonView:
    return LessonView(f"{lesson.goal}:{lesson.idea.id}", lesson.idea.text, lesson.source, lesson.in_prompts)
