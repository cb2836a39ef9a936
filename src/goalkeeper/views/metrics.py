"""How well a goal has been run, counted from its log."""

from collections import Counter
from collections.abc import Iterable

from goalkeeper.kernel.event import Event
from goalkeeper.kernel.gates import events as gates
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lanes import events as lanes
from goalkeeper.kernel.lifecycle import events as lifecycle
from goalkeeper.kernel.roles import events as roles
from goalkeeper.kernel.todos import events as todos
from goalkeeper.kernel.turns import events as turns
from goalkeeper.kernel.versions import events as versions
from goalkeeper.kernel.workspace import events as workspace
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


class MetricCounts:
    """The counts behind the metrics, which can be carried on as the log grows."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._todo_of: dict[int, str] = {}
        self._setbacks: Counter[str] = Counter()  # for each todo, those that it has not got over yet

    def take(self, goal: Goal, event: Event) -> None:
        self.counts.update(_kinds(event))
        match event:
            case turns.AttemptStarted():
                self._todo_of[event.turn] = goal.todos[event.todo].root
            case turns.TurnEvent() if _is_setback(event):
                self.counts["setback"] += 1
                self._setbacks[self._todo_of[event.turn]] += 1
            case turns.QuotaSpent(slots=1):
                self.counts["recovered"] += self._setbacks.pop(self._todo_of[event.turn], 0)
            case gates.GateOpened(gate=gate) if gate.kind in ("host", "stall", "blocked"):
                for todo in gate.blocks or list(self._setbacks):
                    del self._setbacks[todo]


def metrics_of(goal: Goal, events: Iterable[Event]) -> Metrics:
    tally = MetricCounts()
    for event in events:
        tally.take(goal, event)
    return metrics_from(goal, tally.counts)


def metrics_from(goal: Goal, counts: Counter[str]) -> Metrics:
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
