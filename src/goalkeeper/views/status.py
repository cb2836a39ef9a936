"""Where a goal stands, and what its owner can do next."""

import glob
import shlex
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from goalkeeper.kernel.base import Assurance, TurnKind, WallLevel
from goalkeeper.kernel.gate import Gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.result import Outcome
from goalkeeper.kernel.roster import listed
from goalkeeper.kernel.should_run import Decision, GoalState, should_run
from goalkeeper.kernel.turn import Grade
from goalkeeper.views.base import View
from goalkeeper.views.checks import CheckView, check_views
from goalkeeper.views.roles import RequirementView, family_warnings, requirement_views, roles_of
from goalkeeper.views.spending import Limits, Spent, doubling_flags, limits_of, spent_of
from goalkeeper.views.todos import GateView, MonitorView, gate_view, listed_todos, monitor_view
from goalkeeper.views.words import counted

_URGENCY = ("needs_owner", "out_of_budget", "paused", "active", "waiting", "complete", "cancelled")
RECENT_TURNS = 5


class Surroundings(NamedTuple):
    """What the status needs that the goal's state does not hold."""

    now: datetime
    project: str
    runner: str | None = None
    workspace_changed: bool = False
    selector: str = ""  # " -g ID", where a command has to say which goal it means


class TurnSummary(View, frozen=True):
    turn: int
    grade: Grade
    outcome: Outcome | None
    failure: str | None
    summary: str
    kind: TurnKind


class PeriodView(View, frozen=True):
    number: int
    running: bool
    next_at: datetime
    last_assurance: Assurance | None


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
    project: str
    branch: str | None
    charged: Spent  # what counts against `budget`: for a recurring goal, this period's part of `spent`
    period: PeriodView | None
    monitors: list[MonitorView]  # those that are watching
    working: dict[str, str]  # each todo that is being worked on, and by whom
    requirements: list[RequirementView]
    roles: dict[str, str]  # beyond the executor
    proposals: list[GateView]  # gates that nothing waits for


def by_urgency(statuses: list[Status]) -> list[Status]:
    """What needs the owner comes first, and there the question that has waited longest."""

    def rank(status: Status) -> tuple[int, float]:
        asked = [gate.opened_at.timestamp() for gate in status.gates if gate.opened_at and status.state != "paused"]
        return (0, min(asked)) if asked else (_URGENCY.index(status.state), 0)

    return sorted(statuses, key=rank)


def status_of(goal: Goal, around: Surroundings) -> Status:
    decision, period = should_run(goal, around.now), goal.period
    return Status(
        goal=goal.id,
        version=goal.version,
        state=decision.state,
        reason=_reason(goal, decision, around),
        assurance=goal.assurance,
        wall=goal.wall,
        gates=[gate_view(gate) for gate in goal.open_gates],
        spent=spent_of(goal.spent),
        budget=limits_of(goal),
        objective=goal.spec.objective,
        host=goal.spec.host.name,
        runner=around.runner,
        next_check_at=decision.next_check_at if decision.state == "waiting" else None,
        checks=check_views(goal, workspace_changed=around.workspace_changed),
        todos=dict(Counter(todo.assurance or todo.state for todo in listed_todos(goal))),
        recent=[
            TurnSummary(r.number, r.grade, r.outcome, r.failure.kind if r.failure else None, r.summary, r.kind)
            for r in goal.recent[-RECENT_TURNS:]
        ],
        notes=list(_notes(goal, around)),
        next=[f"goalkeeper {words}{around.selector}" for words in _next(goal, decision, around)],
        project=around.project,
        branch=goal.branch,
        charged=spent_of(goal.charged),
        period=PeriodView(period.number, period.running, period.next_at, period.last_assurance) if period else None,
        monitors=[monitor_view(m) for m in goal.monitors.values() if m.state == "watching" and not goal.finished],
        working={
            turn.todo: turn.lease.holder
            for turn in goal.turns.values()
            if turn.lease and (around.runner or turn.is_custom)
        },
        requirements=requirement_views(goal),
        roles=roles_of(goal.spec),
        proposals=[gate_view(gate) for gate in goal.optional_gates],
    )


def _reason(goal: Goal, decision: Decision, around: Surroundings) -> str:
    stopped = [turn.number for turn in goal.turns.values() if not turn.is_custom]
    if decision.state == "active" and not around.runner and (stopped or not goal.held_turns()):
        which = f"Turn {stopped[0]} was" if len(stopped) == 1 else f"{len(stopped)} turns were"
        return f"{which} stopped, and nothing is lost." if stopped else "It is ready to run."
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
        lost = [name for verdict in work.verdicts.values() for name in verdict.lost] or list(work.strays)
        what = "left the scope" if work.strays else "broke what passed"
        undo = f"goalkeeper rollback --to {work.best_turn}{g}"
        yield f"Turn {work.regression.since} {what}: {listed(lost)}. To undo: {undo}"
    if (rollback := work.last_rollback) and rollback.after_turn == goal.turns_begun:
        if rollback.conflicts:
            yield f"The rollback kept {listed(rollback.conflicts)} whole for your edits, the agent's changes too."
        if rollback.files:
            undo = f"goalkeeper rollback --to {rollback.from_turn}{g}"
            yield f"The files are as after turn {rollback.to_turn}. To undo: {undo}"
    if work.owner_touched and not goal.finished and not goal.gate_of("repin"):
        yield f"You changed {listed(work.owner_touched)}. To pin again: goalkeeper goal repin{g}"
    if proposed := [gate.id for gate in goal.optional_gates]:
        yield f"Proposed, and nothing waits for it: {listed(proposed)}. To read and decide: goalkeeper gate list{g}"
    elif goal.proposals:
        last = goal.proposals[-1]
        undone = f"{counted(len(goal.proposals), 'edit')} to pinned files undone ({listed(last.paths)})"
        yield f"{undone}. To read: goalkeeper turn {last.turn} --proposal{g}"
    if goal.branch and goal.lifecycle == "complete":
        holds, stash = (
            (", with what you had not committed", "git stash -u && ") if goal.branch_has_uncommitted else ("", "")
        )
        yield f"The work is on a branch{holds}. To take it: {stash}git merge {shlex.quote(goal.branch)}"
    if dropped := [todo.id for todo in goal.todos.values() if todo.state == "dropped" and todo.is_binding]:
        yield f"Dropped, and so not done: {listed(dropped)}. To see why: goalkeeper history{g}"
    yield from goal.remarks
    yield from family_warnings(goal.spec)
    for check_id, check in goal.checks.items():
        if work.verdicts[check_id].flaky:
            yield f"Flaky in {check_id}: {listed(work.verdicts[check_id].flaky)}."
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
        yield from _answers(gate, has_runner=around.runner is not None)
    if (
        goal.exhausted
        and not goal.period
        and not goal.held_turns()
        and not (decision.state == "needs_owner" and goal.gate_of("signoff"))
    ):
        yield f"goal budget {doubling_flags(goal)}"
    if not around.runner and not any(gate.kind == "signoff" for gate in goal.open_gates):
        yield "run"


def _answers(gate: Gate, *, has_runner: bool) -> Iterator[str]:
    if gate.options and gate.kind == "declared":
        yield f"gate approve {gate.id} --option {shlex.quote(gate.options[0])}"
    elif gate.kind in ("ask", "blocked", "stall"):
        yield f'gate approve {gate.id} --note "…"'
    elif gate.kind != "host" or has_runner:  # running again answers that one
        yield f"gate approve {gate.id}"
    if gate.kind == "monitor":
        yield f"gate approve {gate.id} --option {shlex.quote(gate.options[-1])}"
    if gate.kind in ("signoff", "review"):
        yield f'gate reject {gate.id} --note "what is missing"'
