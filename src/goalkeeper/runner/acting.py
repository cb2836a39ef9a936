"""Doing an action once, and reading its effect back."""

import os
import shlex
from pathlib import Path

from goalkeeper.errors import Refused
from goalkeeper.kernel.spec import Action
from goalkeeper.kernel.todos.actions import IntendAction, RecordAction, RecordReadback
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.runner.job import Job
from goalkeeper.runner.outside import PROBE_TIMEOUT_S, checkout_of, redacted, require_pinned, run_outside
from goalkeeper.sandbox.confinement import marker_of
from goalkeeper.sandbox.process import end_marked
from goalkeeper.sandbox.process_tree import ProcessTree

TAIL_BYTES = 2000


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
        require_pinned(job, job.site, command)
        if not job.goal.shared:  # a worker's clone stays at whatever commit it was made from
            require_pinned(job, checkout_of(job), command)  # or a script that the owner has since mended would run
    end_marked(_marker(job, todo))  # an earlier run must not go on beside this one
    tree = job.checkpoints.scan().tree  # before the readback, which may leave a log behind
    before = run_outside(job, job.site, action.readback, _variables(job, todo), PROBE_TIMEOUT_S)
    has_acted = before.met and todo.may_have_acted
    # In a recurring goal the effect may be an earlier period's, so the readback settles nothing and the owner is asked.
    proves_nothing = before.met and (not has_acted or job.goal.period is not None)
    try:
        job.journal.write(IntendAction(todo.id, tree, proves_nothing))
    except Refused:  # the owner paused, or edited a file, in the moment since it was ready
        return
    if has_acted:
        _read_back(job, todo, action)
        return
    # With its own marker and a file for its output it outlives a runner that is killed: half a release is the worst.
    log = job.site.folder / "action.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    command = f"exec >{shlex.quote(str(log))} 2>&1\n{action.run}"
    ran = run_outside(job, job.site, command, _variables(job, todo), action.timeout_s, _marker(job, todo))
    job.journal.write(RecordAction(todo.id, 1 if ran.code is None else ran.code, job.site.redact(_take_tail(log))))
    _read_back(job, todo, action)


def _read_back(job: Job, todo: Todo, action: Action) -> None:
    require_pinned(job, job.site, action.readback)
    still_running = bool(ProcessTree(_marker(job, todo)).survey())
    seen = run_outside(job, job.site, action.readback, _variables(job, todo), PROBE_TIMEOUT_S)
    job.journal.write(RecordReadback(todo.id, redacted(job, seen), still_running))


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
