"""What follows by itself: from the passing of time before any command, and from the new state after it."""

from collections.abc import Iterator
from datetime import timedelta

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.approval import follow_acceptance_gates
from goalkeeper.kernel.acceptance.drafting import follow_drafts
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.course.steps import follow_step_gates
from goalkeeper.kernel.drift.commands import follow_drift_gates
from goalkeeper.kernel.evidence.authority import follow_check_gates
from goalkeeper.kernel.gates.commands import gates_of, settle_gate
from goalkeeper.kernel.gates.events import GateAnswered, GateLapsed, GateOpened, GateWithdrawn, MonitorStopped
from goalkeeper.kernel.gates.monitor import pause_after
from goalkeeper.kernel.gates.monitoring import start_monitor
from goalkeeper.kernel.lanes.events import LaneClosed
from goalkeeper.kernel.races.commands import follow_races
from goalkeeper.kernel.roles.review import follow_review_gates
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns.events import LeaseEnded
from goalkeeper.kernel.versions.reconciling import follow_doubts

_UNAPPROVED = ("withdrawn", "rejected")


class KeepTime(Command, frozen=True):
    """Asks for nothing, so that only what follows by itself happens."""

    role = None

    def decide(self, write: PendingWrite) -> None:
        return


def of_time(write: PendingWrite) -> None:
    for turn in write.goal.expired_claims(write.now):
        write.emit(LeaseEnded(turn.number, turn.expiry))
    if write.goal.lifecycle != "open":
        return
    for gate in [gate for gate in write.goal.gates.values() if gate.state in ("open", "deferred")]:
        if gate.expires_at and gate.expires_at <= write.now:
            settle_gate(
                write, gate, GateAnswered(gate.id, False, "Nobody answered before the deadline.", by="deadline")
            )
            follow_step_gates(write)
            _hold_again_if_unapproved(write, gate.id)  # before the command, which may be a claim
        elif gate.state == "deferred" and gate.wakes_at and gate.wakes_at <= write.now:
            write.emit(GateOpened(replace(gate, state="open", opened_at=write.now, wakes_at=None)))


def of_state(write: PendingWrite) -> None:
    goal = write.goal
    follow_races(write)
    follow_review_gates(write)
    follow_check_gates(write)
    follow_doubts(write)
    follow_drift_gates(write)
    follow_step_gates(write)
    follow_acceptance_gates(write)
    follow_drafts(write)
    for lane in [lane for lane in goal.lanes if lane in goal.todos]:
        if goal.todos[lane].state != "open" and not goal.held_turns(lane):
            write.emit(LaneClosed(lane))
    if not goal.is_resting and (goal.gates or goal.monitors):
        _withdraw_what_is_moot(write)
        _follow_monitors(write)
        _follow_gates(write)


def _waiting_behind(write: PendingWrite, blocks: tuple[str, ...]) -> list[Todo]:
    """The unsettled todos that are blocked, including those that a revision added under a settled one."""
    goal = write.goal
    settled = {name for name in blocks if goal.todos[name].is_settled}
    below = (todo for todo in goal.todos.values() if todo.parent and not todo.is_settled) if settled else ()
    return [
        *(goal.todos[name] for name in blocks if name not in settled),
        *(todo for todo in below if any(each.id in settled for each in goal.lineage(todo))),
    ]


def _withdraw_what_is_moot(write: PendingWrite) -> None:
    for gate in list(write.goal.gates.values()):
        if gate.unanswered and gate.blocks and not (gate.rules.outlives_todos or _waiting_behind(write, gate.blocks)):
            write.emit(GateWithdrawn(gate.id, "nothing waits behind it"))
    for monitor in list(write.goal.monitors.values()):
        if monitor.holds and monitor.blocks and not _waiting_behind(write, monitor.blocks):
            write.emit(MonitorStopped(monitor.id, "ended"))


def _follow_monitors(write: PendingWrite) -> None:
    """A monitor watches once the work before what it blocks is done, and again if that work is done again."""
    if not write.goal.monitors:
        return
    agenda = Agenda(write.goal)
    for monitor in list(write.goal.monitors.values()):
        waiting = _waiting_behind(write, monitor.blocks)
        is_due = not monitor.blocks or any(map(agenda.is_due, waiting))
        outdated = monitor.state == "met" and monitor.tree != write.goal.work.checkpoint.tree
        # What it saw of one tree, such as green CI, does not let an action loose on another.
        again = outdated and not (monitor.is_timer or monitor.on_change) and _guards_an_action(agenda, monitor.blocks)
        if is_due and (monitor.state == "pending" or again):
            start_monitor(write, monitor)
        elif monitor.state in ("watching", "met", "ended") and waiting and not is_due:
            write.emit(MonitorStopped(monitor.id, "pending"))


def _follow_gates(write: PendingWrite) -> None:
    """A gate opens when what it blocks is otherwise ready, and is asked again if what it asked about changes."""
    tree = write.goal.work.checkpoint.tree
    agenda = Agenda(write.goal)
    for gate in gates_of(write, "declared"):
        waiting = _waiting_behind(write, gate.blocks)
        if gate.state in _UNAPPROVED:
            _hold_again_if_unapproved(write, gate.id)
        elif gate.state != "pending" and waiting and not any(map(agenda.is_due, waiting)):
            write.emit(GateLapsed(gate.id, "the work before it is open again"))
        elif (
            gate.state in ("open", "deferred", "approved")
            and gate.subject != tree
            and _guards_an_action(agenda, gate.blocks)
        ):
            write.emit(GateLapsed(gate.id, "the files are no longer those that were shown"))
    agenda = Agenda(write.goal)
    for gate in [gate for gate in gates_of(write, "declared") if gate.state == "pending"]:
        if not gate.blocks or any(_is_otherwise_ready(agenda, todo) for todo in _held_back(write, agenda, gate.blocks)):
            expires_at = write.now + timedelta(seconds=gate.deadline_s) if gate.deadline_s else None
            # Asked again, an outside system gets a pause, or a probe that changes a file would never rest.
            pause = pause_after(gate.probes, gate.every_s) if gate.opened_at else timedelta()
            timing = {
                "opened_at": write.now,
                "expires_at": expires_at,
                "wakes_at": write.now + pause if gate.probe else None,
            }
            write.emit(
                GateOpened(replace(gate, state="open", subject=tree, probes=gate.probes + bool(pause), **timing))
            )


def _hold_again_if_unapproved(write: PendingWrite, gate_id: str) -> None:
    gate = write.goal.gates.get(gate_id)
    if gate and gate.kind == "declared" and gate.state in _UNAPPROVED and _waiting_behind(write, gate.blocks):
        write.emit(GateLapsed(gate.id, "work behind it is open again"))


def _held_back(write: PendingWrite, agenda: Agenda, blocks: tuple[str, ...]) -> Iterator[Todo]:
    """The blocked todos, and the work under a blocked action whose checks only that work can make pass."""
    waiting = _waiting_behind(write, blocks)
    yield from waiting
    if actions := {todo.id for todo in waiting if agenda.awaits_checks(todo)}:
        yield from (todo for todo in agenda.open if any(each.id in actions for each in agenda.lineage(todo)))


def _guards_an_action(agenda: Agenda, blocks: tuple[str, ...]) -> bool:
    return any(each.id in blocks for todo in agenda.open if todo.is_to_act for each in agenda.lineage(todo))


def _is_otherwise_ready(agenda: Agenda, todo: Todo) -> bool:
    """Before an action the tree must be at rest too, or the approval would lapse as soon as it was given."""
    ready = agenda.is_due(todo) and not agenda.is_watched(todo) and not agenda.awaits_checks(todo)
    return ready and (todo.action is None or (agenda.is_quiet() and not agenda.awaits_approval(todo)))
