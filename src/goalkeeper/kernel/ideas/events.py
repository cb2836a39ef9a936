"""Side ideas and lessons."""

from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.ideas.state import Idea


class IdeaRaised(Event, frozen=True):
    type = "idea_raised"
    idea: Idea

    def apply(self, goal: Goal) -> None:
        goal.inbox.ideas[self.idea.id] = self.idea
        goal.inbox.ideas_raised += 1


class LessonAdmitted(Event, frozen=True):
    type = "lesson_admitted"
    lesson: str
    at: datetime

    def apply(self, goal: Goal) -> None:
        goal.inbox.ideas[self.lesson] = replace(goal.inbox.ideas[self.lesson], admitted_at=self.at)


class IdeaClosed(Event, frozen=True):
    type = "idea_closed"
    idea: str
    how: Literal["admitted", "dismissed", "retired"]

    def apply(self, goal: Goal) -> None:
        del goal.inbox.ideas[self.idea]
