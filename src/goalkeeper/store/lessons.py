"""A project's lessons. Each lives in the log of the goal that it came from."""

from typing import NamedTuple

from goalkeeper.kernel.ideas.state import Idea
from goalkeeper.store.goals import Goals
from goalkeeper.store.records import GoalRef

PROMPT_BYTES = 3_000


class Lesson(NamedTuple):
    goal: str
    idea: Idea
    in_prompts: bool

    @property
    def source(self) -> str:
        return f"{self.idea.by}, goal {self.goal}" + (f", turn {self.idea.turn}" if self.idea.turn else "")


def lessons_of(goals: Goals, project: str) -> list[Lesson]:
    """The admitted lessons, newest first. Prompts get as many of them as fit."""
    ideas = (
        (name, idea)
        for name in goals.rows.goals(project, with_field="admitted_at")
        for idea in goals.goal(GoalRef(project, name)).inbox.ideas.values()
    )
    admitted = sorted(
        ((idea.admitted_at, name, idea.id, idea) for name, idea in ideas if idea.admitted_at), reverse=True
    )
    lessons, room = [], PROMPT_BYTES
    for _, name, _, idea in admitted:
        room -= len(f"{idea.text} {Lesson(name, idea, True).source}".encode())
        lessons.append(Lesson(name, idea, in_prompts=room >= 0))
    return lessons
