"""Where a goal stands, and what its owner can do next."""

import shlex
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from goalkeeper.kernel.base import Assurance, TurnKind, WallLevel
from goalkeeper.kernel.budget.books import own_book
from goalkeeper.kernel.gates.state import Gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.plans import plan_items
from goalkeeper.kernel.should_run import Decision, GoalState, should_run, spent_book
from goalkeeper.kernel.turns.result import Outcome
from goalkeeper.kernel.turns.state import Grade, Recap
from goalkeeper.views.base import View
from goalkeeper.views.checks import CheckView, check_views
from goalkeeper.views.ideas import IdeaView, waiting_ideas
from goalkeeper.views.races import RaceView, races_of
from goalkeeper.views.roles import RequirementView, requirement_views, roles_of
from goalkeeper.views.spending import BookView, Limits, Spent, book_views, doubling_flags, limits_of, spent_of
from goalkeeper.views.status_notes import notes_on
from goalkeeper.views.todos import GateView, MonitorView, gate_view, listed_todos, monitor_view

_URGENCY = ("needs_owner", "out_of_budget", "paused", "active", "waiting", "complete", "cancelled")
RECENT_TURNS = 5


class StatusContext(NamedTuple):
    """What the status needs that the goal's state does not hold."""

    now: datetime
    project: str
    runner: str | None = None
    workspace_changed: bool = False
    selector: str = ""  # " -g ID", where a command has to say which goal it means
    held_by: Goal | None = None  # the goal above whose budget is used up
    landed: str | None = None  # the tree of its branch that was last put in the owner's checkout


class TurnSummary(View, frozen=True):
    turn: int
    grade: Grade
    outcome: Outcome | None
    failure: str | None
    summary: str
    kind: TurnKind
    distortions: tuple[str, ...]
    refusal: str | None  # why its claim to be done was refused


class PeriodView(View, frozen=True):
    number: int
    running: bool
    next_at: datetime
    last_assurance: Assurance | None


class LeftItem(View, frozen=True):
    text: str
    reason: str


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
    last_host: str | None  # of the executor's latest turn: it may be a fall-back, a todo's own, or `custom`
    attached: bool  # that turn was an attached session's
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
    optional_gates: list[GateView]  # nothing waits for these
    proposals: list[IdeaView]
    budgets: list[BookView]
    parent: str | None
    left_to_owner: list[LeftItem]  # items of the owner's plan that no agent is to do
    plan_title: str | None
    changed_files: list[str]  # the first of those that a complete goal has changed
    changed_count: int
    pull_request: str | None  # its address, once it is open
    race: RaceView | None  # the latest


def by_urgency(statuses: list[Status]) -> list[Status]:
    """What needs the owner comes first, and there the question that has waited longest."""

    def rank(status: Status) -> tuple[int, float]:
        asked = [gate.opened_at.timestamp() for gate in status.gates if gate.opened_at and status.state != "paused"]
        return (0, min(asked)) if asked else (_URGENCY.index(status.state), 0)

    return sorted(statuses, key=rank)


def status_of(goal: Goal, around: StatusContext) -> Status:
    decision, period = should_run(goal, around.now), goal.period
    above = own_book(around.held_by, from_below=True) if around.held_by and not goal.finished else None
    raise_above = [f"goalkeeper goal budget {doubling_flags(above)}"] if above else []
    return Status(
        goal=goal.id,
        version=goal.version,
        state=decision.state,
        reason=_reason(goal, decision, around),
        assurance=goal.closing.assurance,
        wall=goal.wall,
        gates=[gate_view(gate) for gate in goal.open_gates],
        spent=spent_of(goal.spent),
        budget=limits_of(goal),
        objective=goal.spec.objective,
        plan_title=goal.spec.plan.title if goal.spec.plan else None,
        changed_files=list(goal.closing.changed.sample),
        changed_count=goal.closing.changed.count,
        host=goal.spec.host.name,
        last_host=goal.hosts.last,
        attached=goal.hosts.attached,
        runner=around.runner,
        next_check_at=decision.next_check_at if decision.state == "waiting" else None,
        checks=check_views(goal, workspace_changed=around.workspace_changed),
        todos=dict(Counter(todo.assurance or todo.state for todo in listed_todos(goal))),
        recent=[_summary_of(recap) for recap in goal.reports.recent if recap.grade != "lost"][-RECENT_TURNS:],
        race=next(reversed(races_of(goal.id, goal.reports.recent, goal.turns.values())), None),
        notes=notes_on(goal, around.selector, landed=around.landed),
        next=[*raise_above, *(f"goalkeeper {words}{around.selector}" for words in _next(goal, decision, around))],
        project=around.project,
        branch=goal.branch,
        pull_request=goal.course.pull_request,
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
        budgets=book_views(goal),
        parent=goal.spec.parent,
        left_to_owner=left_to_owner(goal),
        proposals=waiting_ideas(goal),
        optional_gates=[gate_view(gate) for gate in goal.optional_gates],
    )


def refusal_of(recap: Recap) -> str | None:
    """Why a turn's claim to be done was refused. Its grade does not tell, since it may have made progress too."""
    is_refused = recap.outcome == "complete" and not recap.closed and recap.kind in ("work", "replan")
    return recap.complaint if is_refused else None


def _summary_of(r: Recap) -> TurnSummary:
    failure = r.failure.kind if r.failure else None
    return TurnSummary(r.number, r.grade, r.outcome, failure, r.summary, r.kind, r.distortions, refusal_of(r))


def _reason(goal: Goal, decision: Decision, around: StatusContext) -> str:
    stopped = [turn.number for turn in goal.turns.values() if not turn.is_custom]
    if decision.decision == "monitor" and goal.course.status and not stopped:
        return goal.course.status
    if decision.state == "active" and not around.runner and (stopped or not goal.held_turns()):
        which = f"Turn {stopped[0]} was" if len(stopped) == 1 else f"{len(stopped)} turns were"
        return f"{which} stopped, and nothing is lost." if stopped else "It is ready to run."
    if decision.state == "complete" and goal.finding:
        return goal.course.status
    if decision.state == "complete" and _changed_since_completion(goal, around):
        return "The files have changed since it was completed. If its checks fail now, the same `run` line starts anew."
    if decision.state == "complete" and any(goal.is_current(name) and not goal.passes(name) for name in goal.checks):
        return "Its checks passed when it was completed, and fail now. The same `run` line starts anew."
    return decision.reason


def _changed_since_completion(goal: Goal, around: StatusContext) -> bool:
    return around.workspace_changed or goal.work.checkpoint.tree != goal.closing.tree


def _next(goal: Goal, decision: Decision, around: StatusContext) -> Iterator[str]:
    if goal.finished:
        if decision.state == "complete" and (around.workspace_changed or not all(map(goal.is_current, goal.checks))):
            yield "verify"
        elif goal.closing.changed.count:
            yield from ["land"] * (goal.can_land and around.landed != goal.work.checkpoint.tree)
            yield "diff"
        return
    if decision.state == "paused":
        yield "goal resume"
    for gate in goal.open_gates[:1]:
        yield from ["gate list"] * bool(
            goal.optional_gates and gate.kind not in ("direction", "acceptance", "draft")
        )  # one may be the way out
        yield from _answers(gate, has_runner=around.runner is not None)
        yield from ["check set-aside"] * (gate.kind == "stall" and _has_red_tests_from_the_start(goal))
    if (
        goal.exhausted
        and not goal.period
        and not goal.held_turns()
        and not (decision.state == "needs_owner" and _asks_about_finished_work(goal))
    ):
        yield f"goal budget {doubling_flags(own_book(goal))}"
    stopped = goal.todos[decision.todo] if decision.todo and decision.state == "out_of_budget" else None
    if stopped and (book := spent_book(goal, stopped, around.now)):
        yield f"goal budget {doubling_flags(book)}"
    if goal.books.held_by:
        return
    claims = (turn.lease for turn in goal.turns.values() if turn.is_custom and turn.running)
    has_runner = around.runner or any(lease and lease.expires_at > around.now for lease in claims)
    if not has_runner and not _asks_about_finished_work(goal):
        yield "run"


def _asks_about_finished_work(goal: Goal) -> bool:
    """Whether an open gate asks about work that is finished, so that an approval needs no more turns."""
    return any(gate.kind == "signoff" or (gate.asking and gate.asking.signs_off) for gate in goal.open_gates)


def _has_red_tests_from_the_start(goal: Goal) -> bool:
    verdicts = [verdict for work in goal.lanes.values() for verdict in work.verdicts.values()]
    return any(set(verdict.failing) & set(goal.checks[verdict.check].proof_tests) for verdict in verdicts)


def _answers(gate: Gate, *, has_runner: bool) -> Iterator[str]:
    if gate.kind in ("direction", "acceptance", "draft"):
        yield "gate list"
    if gate.options and gate.kind == "declared":
        yield f"gate approve {gate.id} --option {shlex.quote(gate.options[0])}"
    elif gate.kind in ("ask", "blocked", "stall"):
        yield f'gate approve {gate.id} --note "…"'
    elif gate.kind != "host" or has_runner:  # running again answers that one
        yield f"gate approve {gate.id}"
    if gate.kind == "monitor":
        yield f"gate approve {gate.id} --option {shlex.quote(gate.options[-1])}"
    if gate.kind in ("direction", "fit", "review"):
        yield f"gate reject {gate.id}"
    if gate.kind in ("step", "acceptance", "draft"):
        yield f'gate reject {gate.id} --note "what to change"'
    if gate.kind == "signoff":
        yield f'gate reject {gate.id} --note "what is missing"'


def left_to_owner(goal: Goal) -> list[LeftItem]:
    """The first line of each item that is left to the owner, optional or dropped, with the reason."""
    return [LeftItem(item.text.partition("\n")[0], reason) for item, reason in plan_items.left(goal)]
