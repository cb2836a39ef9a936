"""Probes, actions and readbacks: what Goalkeeper does itself, outside the wall and with no model."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.errors import NeedsOwner, Refused
from goalkeeper.kernel.agenda import Agenda
from goalkeeper.kernel.commands.actions import IntendAction, RecordAction, RecordReadback
from goalkeeper.kernel.commands.gates import RecordApproval
from goalkeeper.kernel.commands.monitors import RecordObservation
from goalkeeper.kernel.monitor import Monitor
from goalkeeper.kernel.observation import Observation
from goalkeeper.kernel.roster import listed
from goalkeeper.kernel.spec import Action
from goalkeeper.kernel.todo import Todo
from goalkeeper.providers.command import run_command
from goalkeeper.runner import upkeep
from goalkeeper.runner.job import Job
from goalkeeper.runner.site import Site
from goalkeeper.sandbox.confinement import INSIDE, marker_of
from goalkeeper.sandbox.process import end_marked
from goalkeeper.sandbox.tree import Tree

PROBE_TIMEOUT_S = 120
TAIL_BYTES = 2000


def probe_what_is_due(job: Job) -> None:
    now, goal = job.journal.clock.now(), job.goal
    for monitor in goal.monitors.values():
        if monitor.state == "watching" and monitor.probe_at and monitor.probe_at <= now:
            seen = _observe(job, monitor)
            if seen.met and not (monitor.standing or monitor.on_change):
                upkeep.bring_up_to_date(job)  # so that it is met for the files as the probe saw and left them
            job.journal.write(RecordObservation(monitor.id, _redacted(job, seen)))
    for gate in goal.gates.values():
        if gate.state == "open" and gate.probe and gate.wakes_at and gate.wakes_at <= now:
            seen = _probe(job, gate.probe, {"GOALKEEPER_GATE": gate.id, "GOALKEEPER_TREE": gate.subject})
            job.journal.write(RecordApproval(gate.id, gate.subject, _redacted(job, seen)))


def act(job: Job) -> bool:
    """Take one action one step on. False if none is due."""
    now, goal = job.journal.clock.now(), job.goal
    ready = [] if goal.is_unjudged(job.lane) or goal.lifecycle != "open" else Agenda(goal).ready_actions()
    todo = next((todo for todo in ready if todo.act is None or todo.act.read_at <= now), None)
    if todo is None or todo.action is None:
        return False
    if todo.act:  # begun before, so look before anything is done again
        _read_back(job, todo, todo.action)
    if job.goal.todos[todo.id].state == "open" and todo.is_to_act:
        _run(job, todo, todo.action)
    return True


def _run(job: Job, todo: Todo, action: Action) -> None:
    for command in (action.run, action.readback):
        _require_pinned(job, job.site, command)
        _require_pinned(job, _checkout(job), command)  # or a script that the owner has since mended would run
    end_marked(_marker(job, todo))  # an earlier run must not go on beside this one
    tree = job.checkpoints.scan().tree  # before the readback, which may leave a log behind
    before = _command(job, job.site, action.readback, _variables(job, todo), PROBE_TIMEOUT_S)
    try:
        job.journal.write(IntendAction(todo.id, tree, before.met))
    except Refused:  # the owner paused, or edited a file, in the moment since it was ready
        return
    # With its own marker and a file for its output it outlives a runner that is killed: half a release is the worst.
    log = job.site.folder / "action.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    command = f"exec >{shlex.quote(str(log))} 2>&1\n{action.run}"
    ran = _command(job, job.site, command, _variables(job, todo), action.timeout_s, _marker(job, todo))
    job.journal.write(RecordAction(todo.id, 1 if ran.code is None else ran.code, job.site.redact(_take_tail(log))))
    _read_back(job, todo, action)


def _read_back(job: Job, todo: Todo, action: Action) -> None:
    _require_pinned(job, job.site, action.readback)
    still_running = bool(Tree(_marker(job, todo)).survey())
    seen = _command(job, job.site, action.readback, _variables(job, todo), PROBE_TIMEOUT_S)
    job.journal.write(RecordReadback(todo.id, _redacted(job, seen), still_running))


def _marker(job: Job, todo: Todo) -> str:
    return marker_of(job.sites.folder, Path(job.goal.id, todo.id))


def _take_tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
        tail = file.read(TAIL_BYTES)
    log.unlink()
    return tail.decode(errors="replace")


def _variables(job: Job, todo: Todo) -> dict[str, str]:
    choices = (gate.choice for gate in job.goal.gates.values() if todo.id in gate.blocks and gate.choice)
    return {"GOALKEEPER_TODO": todo.id, "GOALKEEPER_OPTION": next(choices, "")}


def _observe(job: Job, monitor: Monitor) -> Observation:
    if monitor.until:
        return _probe(job, monitor.until, {"GOALKEEPER_MONITOR": monitor.id})
    if monitor.is_timer:
        has_come = monitor.comes_at is not None and monitor.comes_at <= job.journal.clock.now()
        return Observation(has_come, digest=str(has_come))
    from goalkeeper.providers import probes  # its HTTP client is slow to import

    if monitor.url:
        return probes.observe_url(monitor.url)
    return probes.observe_file(job.sites.place.workspace / (monitor.file or ""))


def _probe(job: Job, command: str, variables: Mapping[str, str]) -> Observation:
    """Probes run in the owner's checkout, where relative paths mean what the owner meant."""
    checkout = _checkout(job)
    try:
        _require_pinned(job, checkout, command)
    except NeedsOwner as refusal:
        job.observer.notice(str(refusal))
        upkeep.bring_up_to_date(job)  # which offers to pin it again, if the change is the owner's
        return Observation(met=False, digest="", text=refusal.message, failed=True)
    return _command(job, checkout, command, variables, PROBE_TIMEOUT_S)


def _checkout(job: Job) -> Site:
    return job.sites.checkout(job.goal.spec, job.goal.work.lent) if job.site.worktree else job.site


def _require_pinned(job: Job, site: Site, command: str) -> None:
    pinning, pins = job.acceptance.pinning, job.goal.scripts[command]
    if pinning.load(pins).files and (changed := pinning.tampering([pins], site.checkpoints.scan().tree)):
        raise NeedsOwner(
            "script_changed",
            f"`{command}` was not run, because {listed(changed)} is not as it was pinned.",
            "Put it back, or pin it again with `goalkeeper goal repin`.",
        )


def _command(
    job: Job, site: Site, command: str, variables: Mapping[str, str], timeout_s: float | None, marker: str = ""
) -> Observation:
    """It has the owner's whole environment, credentials included, but none of the owner's rights over goals."""
    goal = job.goal
    env = site.worktree.environment(job.sites.env) if site.worktree else job.sites.env
    about = {
        "GOALKEEPER_GOAL": goal.id,
        "GOALKEEPER_BRANCH": goal.branch or goal.work.checkpoint.branch or "",
        "GOALKEEPER_COMMIT": goal.work.checkpoint.head or "",
        INSIDE: str(job.sites.home.path),
        "PWD": str(site.root),
    }

    def should_stop() -> bool:
        job.observer.working(job.goal, f"running: {command.splitlines()[-1]}", job.lane)
        return job.stopped

    return run_command(
        command, site.root, {**env, **about, **variables}, marker or job.site.confinement.marker, timeout_s, should_stop
    )


def _redacted(job: Job, seen: Observation) -> Observation:
    return replace(seen, text=job.site.redact(seen.text))
