"""Events of a capability, in plain words."""

from goalkeeper.kernel.course import events as course
from goalkeeper.kernel.course.state import StepRecord
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.words import listed
from goalkeeper.views.words import line


def of_course(event: Event) -> list[str]:
    match event:
        case course.CourseSet(is_news=True):
            return [line(event.status, 300)]
        case course.StepChanged(step=StepRecord(state="tried") as step):
            return [f"Outside: {line(step.spec.title, 200)}"]
        case course.StepChanged(step=StepRecord(state="done") as step) if step.spec.digest:
            return [f"Read back: {line(step.seen or step.spec.title, 300)}"]
        case course.CommitTakenIn():
            conflicts = f", with conflicts in {line(listed(event.conflicts), 200)}" if event.conflicts else ""
            return [f"The goal's branch took in {event.commit[:10]}{conflicts}."]
    return []
