"""Grading a turn, and counting the turns that go nowhere."""

from msgspec.structs import replace

from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.todos.state import Stall, StallLimit, Todo
from goalkeeper.kernel.turns.state import Grade, Turn, Validation
from goalkeeper.kernel.workspace.state import LaneState


def regressed(validation: Validation) -> bool:
    return bool(validation.strays) or any(verdict.lost for verdict in validation.verdicts)


def grade(work: LaneState, validation: Validation, closing: Todo | None, *, draft_gained: bool = False) -> Grade:
    if regressed(validation):
        return "regressed"
    new_tree = validation.content_digest not in work.seen
    # An agent that could earn progress by ticking off steps of its own making would never stall.
    delivered = closing is not None and (closing.origin != "agent" or new_tree)
    if delivered or draft_gained or any(verdict.gained for verdict in validation.verdicts):
        return "progress"
    return "activity" if new_tree else "idle"


def count(goal: Goal, turn: Turn) -> Stall:
    """The stall counts after this turn."""
    stall = goal.root_of(turn.todo).stall
    if turn.reads_only:
        return stall
    blocked = stall.blocked + 1 if turn.outcome == "blocked" else 0
    if turn.grade == "progress":
        return Stall(blocked=blocked)
    if not turn.had_its_chance:
        return stall
    if stall.replan_due:
        no_progress = 0 if stall.replan_due == "no_progress" else stall.no_progress
        return Stall(no_progress=no_progress, blocked=blocked, replanned=(*stall.replanned, stall.replan_due))
    proof_fails = any(goal.checks[name].proof and v.has_failed for name, v in goal.lanes[turn.lane].verdicts.items())
    proof_fails |= any(each.is_open and each.todo == goal.todos[turn.todo].root for each in goal.live_drafts)
    return replace(
        stall,
        idle=0 if turn.accepted else stall.idle + 1,
        no_progress=stall.no_progress + 1 if proof_fails else 0,
        blocked=blocked,
    )


def limit_reached(goal: Goal, stall: Stall) -> StallLimit | None:
    if stall.idle >= goal.spec.stall.idle_turns:
        return "idle"
    return "no_progress" if stall.no_progress >= goal.spec.stall.no_progress_turns else None
