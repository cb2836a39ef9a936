"""How well a goal has been run, counted from its log."""

from collections import Counter
from collections.abc import Iterable

from goalkeeper.kernel.events import gates, lanes, lifecycle, roles, todos, turns, versions, workspace
from goalkeeper.kernel.events.base import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.views.base import View
from goalkeeper.views.spending import spent_of

_OWNER_STEPS = (
    gates.GateDeferred,
    gates.NoteSent,
    lifecycle.GoalPaused,
    lifecycle.BudgetChanged,
    workspace.ChecksRepinned,
    versions.GoalRevised,
)


class Metrics(View, frozen=True):
    goal: str
    wakes: int
    empty_wakes: int
    probes: int
    repeated_work: int
    interventions: int
    setbacks: int
    recovered: int
    recovery_rate: float | None
    deliveries: int
    tokens_per_delivery: float | None
    usd_per_delivery: float | None
    seconds_per_delivery: float | None


def metrics_of(goal: Goal, events: Iterable[Event]) -> Metrics:
    counts: Counter[str] = Counter()
    todo_of: dict[int, str] = {}
    setbacks: Counter[str] = Counter()  # for each todo, those that it has not got over yet
    for event in events:
        counts.update(_kinds(event))
        match event:
            case turns.AttemptStarted():
                todo_of[event.turn] = goal.todos[event.todo].root
            case turns.TurnEvent() if _is_setback(event):
                counts["setback"] += 1
                setbacks[todo_of[event.turn]] += 1
            case turns.QuotaSpent(slots=1):
                counts["recovered"] += setbacks.pop(todo_of[event.turn], 0)
            case gates.GateOpened(gate=gate) if gate.kind in ("host", "stall", "blocked"):
                setbacks = Counter({todo: n for todo, n in setbacks.items() if gate.blocks and todo not in gate.blocks})

    spent = spent_of(goal.spent)

    def each(total: float | None) -> float | None:
        return round(total / spent.slots, 6) if spent.slots and total is not None else None

    return Metrics(
        goal=goal.id,
        wakes=spent.turns,
        empty_wakes=counts["empty"],
        probes=counts["probe"],
        repeated_work=counts["repeated"],
        interventions=counts["intervention"],
        setbacks=counts["setback"],
        recovered=counts["recovered"],
        recovery_rate=round(counts["recovered"] / counts["setback"], 3) if counts["setback"] else None,
        deliveries=spent.slots,
        tokens_per_delivery=each(spent.tokens),
        usd_per_delivery=each(spent.usd),
        seconds_per_delivery=each(spent.seconds),
    )


def _kinds(event: Event) -> list[str]:
    match event:
        case turns.WrittenBack(grade="idle") | turns.AttemptFailed():
            return ["empty"]
        case gates.MonitorObserved() | gates.GateProbed():
            return ["probe"]
        case workspace.RolledBack():
            return ["repeated", "intervention"] if event.rollback.cause == "owner" else ["repeated"]
        case todos.TodoReopened(reason=""):  # a judge's own todo
            return []
        case todos.TodoReopened() | lanes.LaneSentBack() | roles.WorkSentBack():
            return ["repeated"]
        case gates.GateAnswered(by="owner"):
            return ["intervention"]
    return ["intervention"] if isinstance(event, _OWNER_STEPS) else []


def _is_setback(event: turns.TurnEvent) -> bool:
    if isinstance(event, turns.AttemptEnded):
        return event.ending.failure is not None and event.ending.failure.kind != "budget"
    if isinstance(event, turns.LeaseEnded):
        return event.cause.kind == "timeout"
    return isinstance(event, turns.WrittenBack) and event.grade == "regressed"
