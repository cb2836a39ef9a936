"""What the tools tell an agent. It is never more than its prompt could, so a hidden check only passes or fails."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.should_run import should_run
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.state import TRUNK, LaneState
from goalkeeper.runner.prompts import feedback
from goalkeeper.runner.prompts.tags import plain, tagged
from goalkeeper.runner.tools.trial import AdviceRun
from goalkeeper.sandbox.capture import clip

TODOS_SHOWN = 50
GATES_SHOWN = 10
LINE_BYTES = 300


def status(goal: Goal, turn: Turn | None, now: datetime) -> Iterator[str]:
    decision, work = should_run(goal, now), goal.lanes[turn.lane if turn else TRUNK]
    yield f"Goal {goal.id}, version {goal.version}: {decision.state}. {decision.reason}"
    if turn:
        yield f"You hold turn {turn.number}, on " + tagged("todo", goal.todos[turn.todo].title, turn.todo)
    if goal.spec.checks:
        yield "The checks, as last recorded:"
        yield from (feedback.standing(check, work.verdicts[check.id]) for check in goal.spec.checks)
    for gate in goal.open_gates[:GATES_SHOWN]:
        yield "Waiting for the owner: " + tagged("question", clip(gate.question, LINE_BYTES), gate.id)
    if used := _budget(goal):
        yield f"Budget used: {used}."


def todos(goal: Goal, *, closed_too: bool, offset: int) -> Iterator[str]:
    agenda, holders = Agenda(goal), {turn.todo: turn.lease.holder for turn in goal.turns.values() if turn.lease}

    def state(todo: Todo) -> str:
        if todo.state != "open":
            return f"{todo.state}, {todo.assurance}" if todo.assurance else todo.state
        if todo.id in holders:
            return f"claimed by {holders[todo.id]}"
        return "open" if agenda.is_ready(todo) else f"blocked: it {agenda.obstacle(todo)}"

    wanted = [todo for todo in goal.todos.values() if todo.origin != "role" and (closed_too or todo.state == "open")]
    for todo in (page := wanted[offset : offset + TODOS_SHOWN]):
        yield f"{tagged('todo', clip(todo.title, LINE_BYTES), todo.id)} {state(todo)}"
    if (more := len(wanted) - offset - TODOS_SHOWN) > 0:
        yield f"There are {more:,} more, from offset {offset + TODOS_SHOWN}."
    elif not page:
        yield "There are none."


def tried(
    checks: Sequence[CheckSpec], trial: AdviceRun, work: LaneState, read: Callable[[BlobId], str]
) -> Iterator[str]:
    verdicts = {verdict.check: verdict for verdict in trial.verdicts}
    room_bytes = feedback.output_room_bytes(sum(not verdict.passed for verdict in trial.verdicts))
    for check in checks:
        if (verdict := verdicts.get(check.id)) is None:
            yield f"{feedback.standing(check, work.verdicts[check.id])} That is as last recorded: it is hidden."
            continue
        yield feedback.standing(check, verdict)
        if verdict.passed:
            continue
        details = [tagged("problem", verdict.shortfall or "")]
        if verdict.failing:
            details.append("Failing: " + tagged("names", listed(verdict.failing, 20)))
        if verdict.lost:
            details.append("Regression. These passed before: " + tagged("names", listed(verdict.lost, 20)))
        yield clip("\n".join(details), room_bytes // 3)
        if output := plain(read(verdict.output)):
            yield tagged("output", clip(output, room_bytes * 2 // 3), check.id)
    if trial.drafted:
        yield from feedback.draft_run(trial.drafted, read, room_bytes)
    yield from feedback.changed_tests(trial.verdicts)
    yield "This is advice. Only the checks at the turn's end count."


def _budget(goal: Goal) -> str:
    budget, spent = goal.spec.budget, goal.charged
    parts = [
        budget.turns and f"{spent.turns} of {budget.turns} turns",
        budget.tokens and f"{spent.usage.tokens:,} of {budget.tokens:,} tokens",
        budget.usd and f"${spent.usage.usd:.2f} of ${budget.usd:.2f}",
        budget.time_s and f"{spent.seconds / 60:.0f} of {budget.time_s / 60:.0f} minutes",
    ]
    return "; ".join(part for part in parts if part)
