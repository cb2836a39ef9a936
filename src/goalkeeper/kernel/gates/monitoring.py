"""Acting on what a monitor's probe saw."""

from datetime import timedelta

from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.commands import GO_ON, KEEP_WAITING, raise_gate
from goalkeeper.kernel.gates.events import (
    MonitorFired,
    MonitorGivenDeadline,
    MonitorObserved,
    MonitorStarted,
    MonitorStopped,
)
from goalkeeper.kernel.gates.monitor import GIVEN_DEADLINE, PATIENCE, Monitor, Observation, pause_after
from goalkeeper.kernel.todos.commands import unused_id
from goalkeeper.kernel.todos.events import TodoBlocked, TodoEdited, TodosAdded
from goalkeeper.kernel.todos.state import Todo

BLOCKERS_RECORDED = 100


class RecordObservation(Command, frozen=True):
    role = "runner"
    monitor: str
    observation: Observation

    def decide(self, write: PendingWrite) -> None:
        before, seen = write.goal.monitors.get(self.monitor), self.observation
        if before is None or before.state != "watching":  # a revision may have removed it while its probe ran
            return
        # A probe that could not look says nothing of a change.
        is_news = not seen.failed and (before.last is None or seen.digest != before.last.digest)
        probe_at = write.now + pause_after(0 if is_news else before.unchanged + 1, before.every_s)
        probe_at = min(probe_at, before.expires_at or probe_at)  # the last look is at the deadline itself
        write.emit(MonitorObserved(before.id, probe_at, seen if is_news else None))

        monitor = write.goal.monitors[self.monitor]
        if is_news and _fires(before, seen):
            _fire(write, monitor)
        elif monitor.expires_at and monitor.expires_at <= write.now:
            _give_up(write, monitor, seen)
        elif monitor.unchanged >= PATIENCE and not monitor.expires_at and not monitor.standing:
            write.emit(MonitorGivenDeadline(monitor.id, write.now + GIVEN_DEADLINE))


def start_monitor(write: PendingWrite, monitor: Monitor) -> None:
    first = monitor.at or write.now + timedelta(seconds=monitor.delay_s or 0)
    expires_at = write.now + timedelta(seconds=monitor.deadline_s) if monitor.deadline_s else None
    write.emit(
        MonitorStarted(monitor.id, min(first, expires_at or first), expires_at, first if monitor.is_timer else None)
    )


def _fires(before: Monitor, seen: Observation) -> bool:
    if before.on_change:
        return before.last is not None
    return seen.met and not (before.standing and before.last and before.last.met)


def _fire(write: PendingWrite, monitor: Monitor) -> None:
    if not monitor.standing:
        write.emit(MonitorStopped(monitor.id, "met"))
    elif monitor.successor is None or not _is_untouched(write, monitor.successor):
        _add_successor(write, monitor)


def _is_untouched(write: PendingWrite, todo: str) -> bool:
    """A todo that no turn is working on will see the latest observation anyway."""
    return write.goal.todos[todo].state == "open" and write.goal.turn_on(todo) is None


def _add_successor(write: PendingWrite, monitor: Monitor) -> str:
    todo = Todo(unused_id(monitor.id[:50], write.goal.todos), monitor.then or monitor.id, origin="monitor")
    write.emit(TodosAdded((todo,)))
    write.emit(MonitorFired(monitor.id, todo.id))
    return todo.id


def _give_up(write: PendingWrite, monitor: Monitor, seen: Observation) -> None:
    """A successor gets one try at putting it right, and then the watch begins again. After that the owner is asked."""
    goal = write.goal
    blocked = [goal.todos[name] for name in monitor.blocks if goal.todos[name].state == "open"]
    if monitor.then and blocked and monitor.successor is None:
        successor = _add_successor(write, monitor)
        for todo in blocked:
            write.emit(TodoEdited(todo.id, todo.priority, (*todo.after, successor), todo.needs, todo.host, todo.note))
        write.emit(MonitorStopped(monitor.id, "pending"))
        return
    write.emit(MonitorStopped(monitor.id, "overdue"))
    blocker = f"Monitor {monitor.id!r} reached its deadline."
    for todo in blocked[:BLOCKERS_RECORDED]:
        write.emit(TodoBlocked(todo.id, blocker))
    last = f" It last saw: {seen.text.strip()[-300:]}" if seen.text.strip() else ""
    question = f"{blocker}{last} Keep waiting?"
    raise_gate(write, "monitor", question, blocks=monitor.blocks, subject=monitor.id, options=(KEEP_WAITING, GO_ON))
