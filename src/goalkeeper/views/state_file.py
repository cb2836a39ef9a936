"""ACTIVE_GOAL_STATE.md. It is only ever written: editing it changes nothing."""

from collections.abc import Iterator
from datetime import datetime

from goalkeeper.kernel.goal import Goal
from goalkeeper.views.spending import spent_line
from goalkeeper.views.status import Status
from goalkeeper.views.todos import todo_views
from goalkeeper.views.words import assured, escaped, fenced, marked

HEADER = "<!-- Written by `goalkeeper refresh-state`. Editing it changes nothing. -->"
TODOS_SHOWN = 200


def markdown(goal: Goal, status: Status, now: datetime) -> str:
    state = status.state.replace("_", " ") + (f", {assured(status.assurance)}" if status.assurance else "")
    sections = {
        "Needs you": [f"- {escaped(gate.id)}: {escaped(gate.question)}" for gate in status.gates],
        "Next": [fenced("\n".join(status.next))] if status.next else [],
        "Objective": [fenced(status.objective)],
        "Requirements": [f"- {escaped(r.id)}: {escaped(r.text)}" for r in goal.spec.requirements],
        "Checks": [
            f"- {escaped(c.id)} ({c.role}, by {c.judged_by}): **{c.state}** {escaped(c.reason or '')}"
            for c in status.checks
        ],
        "Todos": list(_todos(goal, now)),
        "Recent turns": [
            f"- Turn {turn.turn}: {turn.grade}. {escaped(marked(turn.summary, turn.distortions))}"
            for turn in status.recent
        ],
        "Notes": [f"- {escaped(note)}" for note in status.notes],
        "Spent": [f"{spent_line(status.charged, status.budget)}. Wall: {status.wall}."],
    }
    body = [f"## {title}\n\n" + "\n".join(map(str.rstrip, lines)) for title, lines in sections.items() if lines]
    return "\n\n".join([HEADER, f"# {escaped(goal.id)}: {state}", escaped(status.reason), *body]) + "\n"


def _todos(goal: Goal, now: datetime) -> Iterator[str]:
    todos = sorted(todo_views(goal, now), key=lambda todo: todo.state in ("done", "dropped"))
    for todo in todos[:TODOS_SHOWN]:
        state = assured(todo.assurance) if todo.assurance else todo.state
        yield f"- {escaped(state)}: {escaped(todo.title)} ({escaped(todo.id)})"
    if len(todos) > TODOS_SHOWN:
        yield f"- and {len(todos) - TODOS_SHOWN:,} more: see `goalkeeper todo list`"
