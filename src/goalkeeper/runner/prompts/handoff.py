"""What a turn is told of those before it. It has a fixed size, however long the history."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest

from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns.state import Recap
from goalkeeper.kernel.words import listed
from goalkeeper.runner.prompts.tags import tagged
from goalkeeper.sandbox.capture import clip
from goalkeeper.store.lessons import Lesson
from goalkeeper.views.races import standing_of

RECAPS_SHOWN = 5
TODOS_SHOWN = 5
SUMMARY_BYTES = 1_000
ROLLED_UP_BYTES = 300
NOTE_BYTES = 400


def lessons(admitted: Iterable[Lesson]) -> Iterator[str]:
    for lesson in admitted:
        if lesson.in_prompts:
            yield f"{tagged('note', lesson.idea.text)} (from {lesson.source})"


def so_far(goal: Goal) -> Iterator[str]:
    """Turns roll up into their todo's latest true summary, and todos into counts and the latest of those."""
    todos = goal.todos.values()
    states = [f"done and {todo.assurance}" if todo.assurance else todo.state for todo in todos if todo.origin != "role"]
    if len(states) > 1:
        yield f"Todos: {', '.join(f'{count:,} {state}' for state, count in Counter(states).items())}."
    finished = [todo for todo in todos if todo.state == "done" and todo.origin not in ("agent", "role")]
    for todo in nlargest(TODOS_SHOWN, finished, key=lambda todo: todo.closed_in or 0):
        summary = " " + tagged("summary", clip(todo.note, ROLLED_UP_BYTES)) if todo.note else ""
        when = f"in turn {todo.closed_in}" if todo.closed_in else "before the start"
        yield f"Done {when}: {tagged('todo', clip(todo.title, ROLLED_UP_BYTES), todo.id)}{summary}"


def progress_notes(root: Todo) -> Iterator[str]:
    return (tagged("note", clip(note, NOTE_BYTES)) for note in root.progress)


def earlier_turns(recaps: Sequence[Recap]) -> Iterator[str]:
    for recap in recaps[-RECAPS_SHOWN:]:
        ended = f", ended by {recap.failure.kind}" if recap.failure else ""
        yield f"Turn {recap.number}: {recap.grade}{ended}. {told(recap)}".rstrip()


def lost_attempts(goal: Goal, root: Todo) -> Iterator[str]:
    """The losers of the todo's latest races. No test is named, since they may have been run on held-out ones."""
    for recap in goal.reports.recent:
        score = recap.racer.score if recap.racer and recap.grade == "lost" else None
        if score and score.rank and goal.todos[recap.todo].root == root.id:
            changed = "It changed " + tagged("names", listed(score.files, 10)) if score.files else "It changed nothing."
            yield f"Turn {recap.number}: {standing_of(score)}. {changed} {told(recap)}".rstrip()


def told(recap: Recap) -> str:
    if recap.distortions:
        wrong = tagged("problem", clip(" ".join(recap.distortions), SUMMARY_BYTES))
        return f"Its summary is withheld, because it does not match the record: {wrong}"
    return tagged("summary", clip(recap.summary, SUMMARY_BYTES)) if recap.summary else ""
