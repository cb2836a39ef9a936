"""Where a goal stands, and what its owner can do next."""

import glob
import shlex
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from goalkeeper.kernel.base import Assurance, WallLevel
from goalkeeper.kernel.gate import Gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.result import Outcome
from goalkeeper.kernel.roster import listed
from goalkeeper.kernel.should_run import Decision, GoalState, should_run
from goalkeeper.kernel.turn import Grade
from goalkeeper.views.base import View
from goalkeeper.views.checks import CheckView, check_views
from goalkeeper.views.spending import Limits, Spent, doubling_flags, limits_of, spent_of
from goalkeeper.views.todos import GateView, gate_view
from goalkeeper.views.words import counted


class Surroundings(NamedTuple):
    """What the status needs that the goal's state does not hold."""

    now: datetime
    runner: str | None = None
    workspace_changed: bool = False
    selector: str = ""  # " -g ID", where a command has to say which goal it means


class TurnSummary(View, frozen=True):
    turn: int
    grade: Grade
    outcome: Outcome | None
    failure: str | None
    summary: str


class Status(View, frozen=True):
    goal: str
    version: int
    state: GoalState
    reason: str
    assurance: Assurance | None
    wall: WallLevel
    gates: list[GateView]
    spent: Spent
    budget: Limits
    objective: str
    host: str | None
    runner: str | None
    next_check_at: datetime | None
    checks: list[CheckView]
    todos: dict[str, int]  # how many are open, dropped, or done with each assurance
    recent: list[TurnSummary]
    notes: list[str]
    next: list[str]


def status_of(goal: Goal, around: Surroundings) -> Status:
    decision = should_run(goal, around.now)
    return Status(
        goal=goal.id,
        version=goal.version,
        state=decision.state,
        reason=_reason(goal, decision, around),
        assurance=goal.assurance,
        wall=goal.wall,
        gates=[gate_view(gate) for gate in goal.open_gates],
        spent=spent_of(goal),
        budget=limits_of(goal),
        objective=goal.spec.objective,
        host=goal.spec.host.name,
        runner=around.runner,
        next_check_at=decision.next_check_at if decision.state == "waiting" else None,
        checks=check_views(goal, workspace_changed=around.workspace_changed),
        todos=dict(Counter(todo.assurance or todo.state for todo in goal.todos.values())),
        recent=[
            TurnSummary(r.number, r.grade, r.outcome, r.failure.kind if r.failure else None, r.summary)
            for r in goal.recent
        ],
        notes=list(_notes(goal, around)),
        next=[f"goalkeeper {words}{around.selector}" for words in _next(goal, decision, around)],
    )


def _reason(goal: Goal, decision: Decision, around: Surroundings) -> str:
    if decision.state == "active" and not around.runner:
        return f"Turn {goal.turn.number} was stopped, and nothing is lost." if goal.turn else "It is ready to run."
    if decision.state == "complete" and _changed_since_completion(goal, around):
        return "The files have changed since it was completed. If its checks fail now, the same `run` line starts anew."
    return decision.reason


def _changed_since_completion(goal: Goal, around: Surroundings) -> bool:
    return around.workspace_changed or goal.work.checkpoint.tree != goal.final_tree


def _notes(goal: Goal, around: Surroundings) -> Iterator[str]:
    work, g = goal.work, around.selector
    for wipe in work.wipes:
        only = " ".join(shlex.quote(f"--include={glob.escape(path)}") for path in wipe.paths[:8])
        undo = f"goalkeeper turn {wipe.turn} --diff{g} | git apply -R {only}"
        yield f"Turn {wipe.turn} removed uncommitted work of yours: {listed(wipe.paths)}. To get it back: {undo}"
    if work.regression:
        lost = [name for check in goal.checks.values() for name in check.verdict.lost] or list(work.strays)
        what = "left the scope" if work.strays else "broke what passed"
        undo = f"goalkeeper rollback --to {work.best_turn}{g}"
        yield f"Turn {work.regression.since} {what}: {listed(lost)}. To undo: {undo}"
    if (rollback := work.last_rollback) and rollback.after_turn == goal.settled_turns:
        if rollback.conflicts:
            yield f"The rollback kept {listed(rollback.conflicts)} whole for your edits, the agent's changes too."
        if rollback.files:
            undo = f"goalkeeper rollback --to {rollback.from_turn}{g}"
            yield f"The files are as after turn {rollback.to_turn}. To undo: {undo}"
    if work.owner_touched and not goal.finished and not goal.gate_of("repin"):
        yield f"You changed {listed(work.owner_touched)}. To pin again: goalkeeper goal repin{g}"
    if work.proposals:
        last = work.proposals[-1]
        undone = f"{counted(len(work.proposals), 'edit')} to pinned files undone ({listed(last.paths)})"
        yield f"{undone}. To read: goalkeeper turn {last.turn} --proposal{g}"
    yield from goal.remarks
    for check_id, check in goal.checks.items():
        if check.verdict.flaky:
            yield f"Flaky in {check_id}: {listed(check.verdict.flaky)}."
        if check.difference and not goal.finished:
            yield f"Check {check_id}: {check.difference}"


def _next(goal: Goal, decision: Decision, around: Surroundings) -> Iterator[str]:
    if goal.finished:
        if decision.state == "complete" and (around.workspace_changed or not all(map(goal.is_current, goal.checks))):
            yield "verify"
        return
    if decision.state == "paused":
        yield "goal resume"
    for gate in goal.open_gates[:1]:
        yield from _answers(gate)
    if goal.exhausted and not (decision.state == "needs_owner" and goal.gate_of("signoff")):
        yield f"goal budget {doubling_flags(goal)}"
    if not around.runner and not any(gate.kind == "signoff" for gate in goal.open_gates):
        yield "run"


def _answers(gate: Gate) -> Iterator[str]:
    if gate.kind in ("ask", "blocked", "stall"):
        yield f'gate approve {gate.id} --note "…"'
    elif gate.kind != "host":  # running again answers that one
        yield f"gate approve {gate.id}"
    if gate.kind == "signoff":
        yield f'gate reject {gate.id} --note "what is missing"'
