"""Running the probes of monitors and of outside approvals."""

from collections.abc import Mapping

from goalkeeper.errors import NeedsOwner
from goalkeeper.kernel.gates.commands import RecordApproval
from goalkeeper.kernel.gates.monitor import Monitor, Observation
from goalkeeper.kernel.gates.monitoring import RecordObservation
from goalkeeper.runner import refresh
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.outside.commands import (
    PROBE_TIMEOUT_S,
    checkout_of,
    redacted,
    require_pinned,
    run_outside,
    unpinned,
)


def probe_what_is_due(lane: HeldLane) -> None:
    now, goal = lane.journal.clock.now(), lane.goal
    for monitor in goal.monitors.values():
        if monitor.is_to_probe(now):
            seen = _observe(lane, monitor)
            if seen.met and not (monitor.standing or monitor.on_change):
                refresh.bring_up_to_date(lane)  # so that it is met for the files as the probe saw and left them
            lane.journal.write(RecordObservation(monitor.id, redacted(lane, seen)))
    for gate in goal.gates.values():
        if gate.probe and gate.is_to_probe(now):
            seen = _probe(lane, gate.probe, {"GOALKEEPER_GATE": gate.id, "GOALKEEPER_TREE": gate.subject})
            lane.journal.write(RecordApproval(gate.id, gate.subject, redacted(lane, seen)))


def _observe(lane: HeldLane, monitor: Monitor) -> Observation:
    if monitor.until:
        return _probe(lane, monitor.until, {"GOALKEEPER_MONITOR": monitor.id})
    if monitor.is_timer:
        has_come = monitor.comes_at is not None and monitor.comes_at <= lane.journal.clock.now()
        return Observation(has_come, digest=str(has_come))
    from goalkeeper.providers import files, http  # its client is slow to import

    if monitor.url:
        return http.observe_url(monitor.url)
    return files.observe_file(lane.workspaces.checkout_root / (monitor.file or ""))


def _probe(lane: HeldLane, command: str, variables: Mapping[str, str]) -> Observation:
    """Probes run in the owner's checkout, where relative paths mean what the owner meant."""
    checkout = checkout_of(lane)
    if lane.goal.shared and unpinned(lane, checkout, command):  # nobody keeps a worker's clone up to date
        refresh.bring_up_to_date(lane)  # a revision's script may have yet to come in
        checkout = lane.workspace
    try:
        require_pinned(lane, checkout, command)
    except NeedsOwner as refusal:
        lane.observer.notice(str(refusal))
        refresh.bring_up_to_date(lane)  # which offers to pin it again, if the change is the owner's
        return Observation(met=False, digest="", text=refusal.message, failed=True)
    return run_outside(lane, checkout, command, variables, PROBE_TIMEOUT_S)
