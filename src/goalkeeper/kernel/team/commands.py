"""Handing a goal to a team's workers, and what those who are not workers may ask of them."""

import re
from hashlib import sha256

from msgspec.structs import replace

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lanes.commands import move_to_worktrees
from goalkeeper.kernel.lanes.events import LaneOpened
from goalkeeper.kernel.team.events import GoalShared, WorkerAnswered, WorkerAsked
from goalkeeper.kernel.team.request import WorkerRequest
from goalkeeper.kernel.todos.agenda import Asker
from goalkeeper.kernel.todos.commands import open_todo
from goalkeeper.kernel.turns import retries
from goalkeeper.kernel.turns.attempts import EndAttempt, ReportMeter, require_claimable
from goalkeeper.kernel.turns.state import Meter, Turn
from goalkeeper.kernel.workspace.checkpoint import Checkpoint

_NO_CHANGE = sha256().hexdigest()[:16]  # the content digest of a lane that is as it began


class ShareGoal(Command, frozen=True):
    """The files are on the git remote by now."""

    role = "owner"
    branch: str
    checkpoint: Checkpoint

    def decide(self, write: PendingWrite) -> None:
        write.require_unfinished()
        if not write.goal.shared:
            require_no_turn(write.goal)
            if write.goal.branch is None:
                move_to_worktrees(write, self.branch, self.checkpoint)
            write.emit(GoalShared())


class AskWorker(Command, frozen=True):
    role = None
    request: WorkerRequest

    def decide(self, write: PendingWrite) -> None:
        _require_shared(write.goal)
        if self.request != WorkerRequest("verify"):
            if write.actor.role != "owner":
                raise Refused("no_authority", "Only the owner may do this.", "Ask the goal's owner.")
            require_no_turn(write.goal)
        write.emit(WorkerAsked(self.request))


class AnswerRequest(Command, frozen=True):
    role = "runner"
    done: WorkerAnswered

    def decide(self, write: PendingWrite) -> None:
        write.emit(self.done)


class OpenLaneToClaim(Command, frozen=True):
    """A custom runner's todo gets a lane like any other, though its files are in the runner's own clone."""

    role = None
    todo: str
    can: tuple[str, ...] = ()

    def decide(self, write: PendingWrite) -> None:
        goal, trunk = write.goal, write.goal.work.checkpoint
        _require_shared(goal)
        require_claimable(write, open_todo(goal, self.todo), Asker("custom", self.can))
        if (lane := goal.lane_of(self.todo)) not in goal.lanes:
            write.emit(LaneOpened(lane, Checkpoint(trunk.tree, trunk.head), _NO_CHANGE))


class ReportOwnMeter(ReportMeter, frozen=True):
    role = None

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        _require_own(write.goal, turn, self.meter)
        super().advance(write, turn)


class HandIn(EndAttempt, frozen=True):
    """A custom runner names its files and says what it thinks of them. A worker takes the turn from here."""

    role = None

    def advance(self, write: PendingWrite, turn: Turn) -> None:
        _require_own(write.goal, turn, self.meter)
        after, failure = self.ending.after, self.ending.failure
        is_plain = after == replace(turn.attempt.before, tree=after.tree) and re.fullmatch("[0-9a-f]{40}", after.tree)
        if not is_plain or (failure and retries.is_hosts_fault(failure)):
            raise BadInput("bad_result", "Only files and a result can be handed in.", "Nothing was written.")
        super().advance(write, turn)


def _require_own(goal: Goal, turn: Turn, meter: Meter) -> None:
    _require_shared(goal)
    if not turn.is_custom:
        raise Refused("no_authority", "This turn is a worker's own.", "Write the result file.")
    if min(*meter.usage.counts, meter.usage.usd, meter.seconds) < 0:
        raise BadInput("bad_usage", "A usage cannot be below zero.", "Nothing was written.")


def require_no_turn(goal: Goal) -> None:
    for turn in goal.held_turns():
        hint = "Let it finish, or end it with `goalkeeper goal pause`."
        raise Refused("turn_open", f"Turn {turn.number}, on {turn.todo!r}, is not settled yet.", hint)


def _require_shared(goal: Goal) -> None:
    if not goal.shared:
        raise not_shared(goal)


def not_shared(goal: Goal) -> Refused:
    hint = "Run `goalkeeper run` in the checkout that it was started in, with that machine's state folder."
    return Refused("not_shared", f"Goal {goal.id!r} has yet to be handed to the team's workers.", hint)
