"""Doing an action once, and reading its effect back."""

import os
import shlex
from pathlib import Path

from goalkeeper.errors import Refused
from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.kernel.spec import Action
from goalkeeper.kernel.todos.actions import IntendAction, RecordAction, RecordReadback
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.outside.commands import PROBE_TIMEOUT_S, checkout_of, redacted, require_pinned, run_outside
from goalkeeper.runner.outside.once import do_once
from goalkeeper.sandbox.confinement import marker_of
from goalkeeper.sandbox.process import end_marked
from goalkeeper.sandbox.process_tree import ProcessTree

TAIL_BYTES = 2000


def act(lane: HeldLane, todo: Todo) -> None:
    if todo.action:
        do_once(_TodoAction(lane, todo, todo.action))


class _TodoAction:
    def __init__(self, lane: HeldLane, todo: Todo, action: Action) -> None:
        self._lane = lane
        self._todo = todo
        self._action = action
        self._marker = marker_of(lane.workspaces.folder, Path(lane.goal.id, todo.id))
        self._was_made_before_a_restore = False
        choices = (gate.choice for gate in lane.goal.gates.values() if todo.id in gate.blocks and gate.choice)
        self._variables = {"GOALKEEPER_TODO": todo.id, "GOALKEEPER_OPTION": next(choices, "")}

    def may_have_happened(self) -> bool:
        return self._todo.act is not None

    def read_back(self) -> None:
        require_pinned(self._lane, self._lane.workspace, self._action.readback)
        still_running = bool(ProcessTree(self._marker).survey())
        self._lane.journal.write(RecordReadback(self._todo.id, redacted(self._lane, self._look()), still_running))

    def record_intent(self) -> bool:
        lane, todo = self._lane, self._todo
        if lane.goal.todos[todo.id].state != "open" or not todo.is_to_act:
            return False
        for command in (self._action.run, self._action.readback):
            require_pinned(lane, lane.workspace, command)
            # Or a script that the owner has since mended would run. A worker's clone is never brought up to date.
            if not lane.goal.shared:
                require_pinned(lane, checkout_of(lane), command)
        end_marked(self._marker)  # an earlier run must not go on beside this one
        tree = lane.checkpoints.scan().tree  # before the readback, which may leave a log behind
        is_seen = self._look().met
        self._was_made_before_a_restore = is_seen and todo.may_have_acted
        # In a recurring goal the effect may be an earlier period's, so seeing it settles nothing.
        proves_nothing = is_seen and (not todo.may_have_acted or lane.goal.period is not None)
        try:
            lane.journal.write(IntendAction(todo.id, tree, proves_nothing))
        except Refused:  # the owner paused, or edited a file, in the moment since it was ready
            return False
        return True

    def make(self) -> None:
        """It has its own marker and output file, to outlive a runner that is killed: half a release is the worst."""
        if self._was_made_before_a_restore:
            return
        lane, log = self._lane, self._lane.workspace.folder / "action.log"
        log.parent.mkdir(parents=True, exist_ok=True)
        command = f"exec >{shlex.quote(str(log))} 2>&1\n{self._action.run}"
        ran = run_outside(lane, lane.workspace, command, self._variables, self._action.timeout_s, self._marker)
        code = 1 if ran.code is None else ran.code
        lane.journal.write(RecordAction(self._todo.id, code, lane.redact(_take_tail(log))))

    def _look(self) -> Observation:
        return run_outside(self._lane, self._lane.workspace, self._action.readback, self._variables, PROBE_TIMEOUT_S)


def _take_tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
        tail = file.read(TAIL_BYTES)
    log.unlink()
    return tail.decode(errors="replace")
