"""Measuring drift after each turn, and asking the owner when it passes a threshold."""

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.command import PendingWrite
from goalkeeper.kernel.drift.events import DriftMeasured, DriftRead, DriftReset, DriftRewound, PlanChurned
from goalkeeper.kernel.drift.measures import amount, measures, unmet
from goalkeeper.kernel.drift.state import Footprint, Ground, Lines, Reading, Step
from goalkeeper.kernel.gates.commands import gates_of, raise_gate, withdraw_gates
from goalkeeper.kernel.gates.events import GateAnswered
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.events import PeriodBegun
from goalkeeper.kernel.todos.events import TodoDropped, TodosAdded
from goalkeeper.kernel.turns.events import WrittenBack
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.kernel.workspace.events import RolledBack

PATHS_PER_STEP = 4


def measure_drift(write: PendingWrite, turn: Turn) -> None:
    goal = write.goal
    if turn.reads_only or turn.validation is None or turn.number <= goal.drift.since_turn:
        return
    found = turn.validation.footprint
    verdicts = turn.validation.verdicts if turn.grade == "progress" else ()
    checks = {verdict.check for verdict in verdicts if _is_gain(verdict, found)}
    advanced = tuple(each.id for each in goal.spec.all_requirements if checks.intersection(each.checks))
    lines, ground = _as_labelled(goal, turn, found.lines), {}
    if checks and not found.lines.owed:
        # Nothing that the goal points to explains the gain, so the other files do. Else they only rode along.
        lines, ground = Lines(owed=lines.total), dict.fromkeys(found.far, Ground(turn.number, advanced))
    root = goal.root_of(turn.todo)
    gained = bool(checks) or (root.is_binding and turn.todo == root.id and root.state == "done")
    strays = found.far[:PATHS_PER_STEP] if lines.stray else ()
    step = Step(
        turn.number, lines, turn.meter.usage.tokens, gained, (found.aside or found.far)[:PATHS_PER_STEP], strays
    )
    write.emit(DriftMeasured(step, turn.lane, tuple(dict.fromkeys((*advanced, *found.serves))), ground))
    _ask_if_past_a_limit(write, turn)


def take_reading(write: PendingWrite, turn: Turn, reading: Reading | None) -> None:
    """An answer that cannot be used opens nothing, and is not asked for again until the next is due."""
    write.emit(DriftRead(reading or Reading(None, turn.complaint or "It gave no answer.")))
    write.emit(TodoDropped(turn.todo, ""))
    asked = any(gate.unanswered for gate in gates_of(write, "drift"))
    if reading and reading.on_course is False and write.goal.spec.drift.gate and not asked:
        question = f"A model's reading is that the work has drifted: {reading.reason.rstrip('.')}. Carry on?"
        raise_gate(write, "drift", question, subject=str(turn.number))


def follow_drift_gates(write: PendingWrite) -> None:
    """Starts the measures anew after an answer or in a new period, and keeps them true to rollbacks and the plan."""
    goal = write.goal
    for event in list(write.events):
        # A rejection too, or the gate would open again on the first turn after a resume.
        answered = isinstance(event, GateAnswered) and any(gate.id == event.gate for gate in gates_of(write, "drift"))
        if answered or isinstance(event, PeriodBegun):
            write.emit(DriftReset(goal.turns_begun))
        elif isinstance(event, RolledBack) and goal.drift.totals.turns:
            write.emit(DriftRewound(event.lane, event.rollback.to_turn))
            if not any(each.passed for lane in goal.lanes for each in measures(goal, lane)):
                withdraw_gates(write, [g for g in gates_of(write, "drift") if g.unanswered], "the work was rolled back")
        elif isinstance(event, WrittenBack) and event.turn > goal.drift.since_turn:
            _count_churn(write, goal.turns[event.turn])
    outdated = [g for g in gates_of(write, "drift") if g.unanswered and int(g.subject) <= goal.drift.since_turn]
    withdraw_gates(write, outdated, "drift is now measured from a later turn")


def _is_gain(verdict: Verdict, found: Footprint) -> bool:
    """Tests that the agent wrote for itself pass wherever it goes, so beside them one of the owner's has to."""
    if not verdict.gained or verdict.check not in found.failed_before:
        return False
    fewer_fail = verdict.passed or verdict.tests.failed < found.failed_before[verdict.check]
    return fewer_fail or not found.wrote_tests or verdict.value is not None


def _as_labelled(goal: Goal, turn: Turn, lines: Lines) -> Lines:
    """A label never excuses a change. It is believed when it admits that a step is for what is already met."""
    todo = goal.todos[turn.todo]
    admits = todo.origin == "agent" and todo.serves and set(todo.serves).isdisjoint(unmet(goal, turn.lane))
    if admits and goal.root_of(turn.todo).origin == "goal":
        return replace(lines, unplaced=0, finished=lines.finished + lines.unplaced)
    return lines


def _count_churn(write: PendingWrite, turn: Turn) -> None:
    """Counts changes of plan from the events, since one that was refused changed nothing."""
    delta = turn.result.plan_delta if turn.result and not turn.reads_only else None
    if delta is None or write.goal.root_of(turn.todo).state != "open":
        return
    added = sum(len(event.todos) for event in write.events if isinstance(event, TodosAdded))
    dropped = sum(isinstance(event, TodoDropped) and event.todo in delta.drop for event in write.events)
    if added or dropped:
        write.emit(PlanChurned(turn.number, added, dropped))


def _ask_if_past_a_limit(write: PendingWrite, turn: Turn) -> None:
    goal = write.goal
    # With the budget used up, there is nothing to carry on with.
    if not goal.spec.drift.gate or goal.exhausted or any(gate.unanswered for gate in gates_of(write, "drift")):
        return
    findings = [
        f"{each.finding} ({each.name} is {amount(each.name, each.value)}, limit {amount(each.name, each.limit)})"
        for each in measures(goal, turn.lane)
        if each.passed
    ]
    if findings:
        where = f" on {turn.lane!r}" if turn.lane else ""
        question = f"The work{where} has drifted: {findings[0]}. Carry on?"
        context = "\n".join(f"Also, {finding}." for finding in findings[1:])
        raise_gate(write, "drift", question, subject=str(turn.number), context=context)
