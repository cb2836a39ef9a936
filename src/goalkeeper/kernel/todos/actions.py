"""An action: its intent is recorded first, and only its readback says that it happened."""

from datetime import timedelta

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.effects import what_a_readback_means
from goalkeeper.kernel.gates.commands import raise_gate
from goalkeeper.kernel.gates.monitor import Observation, pause_after
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.todos.commands import close_todo
from goalkeeper.kernel.todos.events import ActionIntended, ActionRan, ActionReadBack

LONGEST_PAUSE_S = 60
LONGEST_ORPHAN_S = 3600


class IntendAction(Command, frozen=True):
    role = "runner"
    todo: str
    tree: str
    seen_before: bool

    def decide(self, write: PendingWrite) -> None:
        goal, todo = write.goal, write.goal.todos[self.todo]
        write.require_between_turns()
        ready = not goal.is_resting and Agenda(goal).is_ready(todo) and self.tree == goal.work.checkpoint.tree
        if not (todo.is_to_act and ready) or goal.work.is_shortened:
            raise Refused("not_runnable", f"The action of {self.todo!r} may not run now.", "See `goalkeeper status`.")
        write.emit(ActionIntended(self.todo, self.tree, write.now, self.seen_before))


class RecordAction(Command, frozen=True):
    role = "runner"
    todo: str
    exit_code: int
    tail: str

    def decide(self, write: PendingWrite) -> None:
        write.emit(ActionRan(self.todo, self.exit_code, self.tail))


class RecordReadback(Command, frozen=True):
    role = "runner"
    todo: str
    observation: Observation
    still_running: bool = False  # the action has outlived the runner that began it

    def decide(self, write: PendingWrite) -> None:
        todo = write.goal.todos[self.todo]
        if todo.action is None or todo.act is None or todo.state != "open":
            return
        within = timedelta(seconds=todo.action.readback_within_s)
        may_run_until = todo.act.begun_at + timedelta(seconds=todo.action.timeout_s or LONGEST_ORPHAN_S)
        running = self.still_running and write.now < may_run_until
        give_up_at = write.now + within if running else todo.act.give_up_at or write.now + within
        read_at = min(write.now + pause_after(todo.act.readbacks, LONGEST_PAUSE_S), give_up_at)
        act = replace(todo.act, read_at=read_at, give_up_at=give_up_at, readbacks=todo.act.readbacks + 1)
        inconclusive = self.observation.met and act.seen_before and act.exit_code != 0
        write.emit(ActionReadBack(todo.id, self.observation.met, act))
        readback = what_a_readback_means(
            seen=self.observation.met and not inconclusive,
            now=write.now,
            give_up_at=write.now if inconclusive and not running else give_up_at,  # waiting could not settle it
            repeatable=act.may_repeat,
        )
        if readback == "happened":
            close_todo(write, todo, "verified", (f"tree:{act.tree}", f"readback:{todo.action.readback}"))
        elif readback == "in doubt":
            how = "was cut off" if act.exit_code is None else f"exited {act.exit_code}"
            why = "passed even before it ran" if inconclusive else "does not see the effect"
            question = f"The action of {todo.id!r} {how}, and its readback {why}. Run it again?"
            raise_gate(write, "action", question, blocks=(todo.id,), subject=todo.id)
