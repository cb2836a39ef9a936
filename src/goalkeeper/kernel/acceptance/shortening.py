"""When the slow checks of a turn may leave tests out, and when that has to be made up for.

A shortened verdict is never a pass, and loses no test. It only tells an agent sooner that its work is not done.
"""

from datetime import datetime

from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.should_run import should_run
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.kernel.workspace.state import TRUNK

MOST_IN_A_ROW = 5  # this bounds the work that can be built on a regression that nobody has seen


def may_shorten(goal: Goal, turn: Turn) -> bool:
    """Whether nothing but the next turn is likely to rest on this turn's verdicts.

    A lane's work is checked whole in order to land, and a race's in order to be compared. An agent that says `complete`
    gets the whole suite too, since a test may pass there and fail alone.
    """
    goes_on = turn.kind == "work" and turn.outcome not in ("complete", "ask") and not goal.exhausted
    is_plain = turn.lane == TRUNK and not (goal.period or goal.spec.capability or turn.attempt.race)
    return goes_on and is_plain and goal.work.regression is None and len(goal.work.shortened_turns) < MOST_IN_A_ROW


def whole_run_due(goal: Goal, now: datetime) -> bool:
    """Whether verdicts are shortened while the goal is about to stop, wait, ask, act or close a todo."""
    if not goal.work.is_shortened:
        return False
    agenda = Agenda(goal)
    return (
        any(gate.holds_work for gate in goal.open_gates)
        or any(todo.state == "stale" for todo in goal.todos.values())
        or any(todo.duty not in (None, "draft") for todo in agenda.open)
        or bool(agenda.ready_actions())
        or should_run(goal, now).decision != "run"
    )
