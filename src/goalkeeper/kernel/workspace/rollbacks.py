"""Rolling a workspace back or forward, and what that means for the todos and the gates."""

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft
from goalkeeper.kernel.acceptance.events import DraftChanged
from goalkeeper.kernel.base import Value
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.commands import withdraw_gates
from goalkeeper.kernel.gates.state import Gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.events import GoalReopened
from goalkeeper.kernel.roles.events import DutyChanged
from goalkeeper.kernel.todos.events import TodoReopened
from goalkeeper.kernel.todos.state import Doubt, Todo
from goalkeeper.kernel.versions.events import TodoDoubted
from goalkeeper.kernel.workspace.events import RollbackBegun, RolledBack
from goalkeeper.kernel.workspace.state import TRUNK, Rollback


class BeginRollback(Command, frozen=True):
    """Recorded first, so that a rollback that is cut off is finished and not taken for the owner's edit."""

    role = "owner"
    lane: str
    rollback: Rollback

    def is_approved(self, goal: Goal) -> bool:
        """A runner rolls back by the owner's rules for a regression, or at the owner's request."""
        return True

    def decide(self, write: PendingWrite) -> None:
        write.require_between_turns(self.lane)
        if self.rollback.current != write.goal.lanes[self.lane].checkpoint:
            raise Refused("conflict", "The workspace changed while the rollback was planned.", "Try again.")
        write.emit(RollbackBegun(self.lane, self.rollback))


class Achieved(Value, frozen=True):
    """What was finished after the turn that a workspace is rolled to, as the log shows it."""

    todos: tuple[Todo, ...] = ()
    drafts: tuple[AcceptanceDraft, ...] = ()  # those that the work had passed


class FinishRollback(Command, frozen=True):
    role = "runner"

    lane: str
    achieved: Achieved | None = None  # given where the owner has moved the goal's trunk

    def decide(self, write: PendingWrite) -> None:
        goal = write.goal
        if self.lane not in goal.lanes or (rollback := goal.lanes[self.lane].rolling_back) is None:
            return
        write.emit(RolledBack(self.lane, rollback))
        if self.lane == TRUNK:
            gone = (gate for gate in goal.gates.values() if _is_about_later_work(goal, gate, rollback.to_turn))
            withdraw_gates(write, list(gone), "the work was rolled back")
            if goal.lifecycle == "complete" and rollback.target.tree != goal.closing.tree:
                write.emit(GoalReopened())
        for todo in [
            each for each in goal.open_todos() if each.duty == "review" and goal.lane_of(each.id) == self.lane
        ]:
            write.emit(DutyChanged(todo.id))
        if not goal.finished:
            self._reopen_what_is_gone(write, rollback.to_turn)
            if self.achieved:
                _restore(write, self.achieved)

    def _reopen_what_is_gone(self, write: PendingWrite, to_turn: int) -> None:
        goal, kept = write.goal, {todo.id for todo in self.achieved.todos} if self.achieved else None

        def is_gone(todo: str, turn: int | None) -> bool:
            """An earlier turn's work is gone too if it had been rolled back before the turn that is now restored."""
            was_undone = kept is not None and goal.todos[todo].is_finished and todo not in kept
            return turn is not None and (turn > to_turn or (was_undone and 0 < turn < to_turn))

        for drafted in goal.live_drafts:
            if is_gone(drafted.todo, drafted.passed_in) and self.lane in (TRUNK, drafted.todo):
                write.emit(DraftChanged("rolled_back", replace(drafted, passed_in=None, run=None, most_passing=0)))
        # What an action did is outside the workspace, so it stays done. So does a plan.
        for todo in [each for each in goal.todos.values() if not (each.action or each.duty)]:
            is_here = self.lane in (TRUNK, todo.root) and goal.todos[todo.root].state != "dropped"
            if is_here and is_gone(todo.id, todo.closed_in):
                write.emit(TodoReopened(todo.id, f"the work of turn {todo.closed_in} was rolled back"))


def _is_about_later_work(goal: Goal, gate: Gate, to_turn: int) -> bool:
    if gate.kind == "edit":
        return gate.unanswered and int(gate.subject) > to_turn
    if gate.kind == "check":
        proposed = goal.evidence.self_checks.get(gate.subject)
        return gate.unanswered and proposed is not None and proposed.turn > to_turn
    return gate.kind == "signoff" or (gate.kind == "untracked" and gate.unanswered)


def _restore(write: PendingWrite, achieved: Achieved) -> None:
    """Todos whose work is back become stale, so that the checks close them again with no turn spent."""
    goal = write.goal
    for then in achieved.drafts:
        now = goal.drafts.get(then.todo)
        if now and now.is_open and not now.requests and (now.edition, now.pins) == (then.edition, then.pins):
            passed = {"passed_in": then.passed_in, "run": then.run, "most_passing": then.most_passing}
            write.emit(DraftChanged("rolled_forward", replace(now, **passed)))
    for was in achieved.todos:
        todo, drafted = goal.todos[was.id], goal.drafts.get(was.id)
        is_the_same = todo.reworded_in == was.reworded_in and not (drafted and drafted.is_unfinished)
        is_idle = todo.id not in goal.lanes and not (todo.action or todo.duty or todo.sent_back != was.sent_back)
        if todo.state == "open" and was.closed_in and is_the_same and is_idle:
            doubt = Doubt(was.assurance or "reported", todo.checks)
            write.emit(TodoDoubted(todo.id, f"the work of turn {was.closed_in} is back", doubt, was.closed_in))
