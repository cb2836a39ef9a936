"""Whether the evidence closes the goal."""

from goalkeeper.kernel.base import Assurance
from goalkeeper.kernel.commands.base import Command, Draft
from goalkeeper.kernel.commands.gates import gates_of, raise_gate, withdraw_gates
from goalkeeper.kernel.commands.todos import unused_id, whole_goal_todo
from goalkeeper.kernel.events.lifecycle import GoalCompleted
from goalkeeper.kernel.events.plan import TodoClosed, TodoDropped, TodosAdded
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.roster import listed

# These gates ask whether to spend more turns, which is moot once the work is done.
_ABOUT_MORE_TURNS = ("host", "stall", "unpriced")


class Conclude(Command, frozen=True):
    """Completes the goal, asks for a sign-off, or makes sure that there is a todo to work on."""

    role = "runner"
    remarks: tuple[str, ...] = ()

    def decide(self, draft: Draft) -> None:
        goal = draft.goal
        draft.require_between_turns()
        if goal.lifecycle != "open" or not all(map(goal.is_current, goal.checks)):
            return
        if not work_is_done(goal):
            withdraw_gates(draft, [g for g in gates_of(draft, "signoff") if g.unanswered], "the work is not done")
            _ensure_a_todo(draft)
        elif not (unproven := unproven_requirements(goal)):
            self._complete(draft, "verified")
        elif (signoff := goal.gate_of("signoff")) and signoff.state == "approved":
            self._complete(draft, "approved")
        elif not (signoff and signoff.unanswered):
            raise_gate(draft, "signoff", _signoff_question(goal, unproven), subject=goal.work.checkpoint.tree)

    def _complete(self, draft: Draft, assurance: Assurance) -> None:
        withdraw_gates(draft, draft.goal.open_gates, "the goal is complete")
        for todo in list(draft.goal.open_todos()):
            whole = todo.origin == "goal"
            draft.emit(TodoClosed(todo.id, assurance) if whole else TodoDropped(todo.id, "the goal is complete"))
        draft.emit(GoalCompleted(assurance, draft.goal.work.checkpoint.tree, self.remarks))


def work_is_done(goal: Goal) -> bool:
    """All that completion needs, short of a sign-off."""
    awaited = [g for g in goal.gates.values() if g.unanswered and g.kind not in (*_ABOUT_MORE_TURNS, "signoff")]
    # With no proof, silence is not enough, and nor is `complete` for just one step of the agent's plan.
    claimed = goal.claim == "complete" and not any(goal.open_todos())
    return (
        all(map(goal.passes, goal.checks))
        and goal.work.regression is None
        and not awaited
        and not any(todo.origin == "owner" for todo in goal.open_todos())
        and (goal.claim in ("complete", None) if goal.has_proof else claimed)
    )


def unproven_requirements(goal: Goal) -> list[str]:
    """Those that passing checks do not show to be met."""
    return [r.id for r in goal.spec.all_requirements if not r.checks or not goal.has_proof]


def _signoff_question(goal: Goal, unproven: list[str]) -> str:
    if not goal.checks:
        why = "the goal has no check"
    elif not goal.has_proof:
        why = "its checks passed before it began"
    else:
        why = f"no check covers {listed(unproven)}"
    return f"The agent has finished, but {why}. Is the work done?"


def _ensure_a_todo(draft: Draft) -> None:
    goal = draft.goal
    if any(goal.open_todos()):
        return
    failing = [check for check in goal.checks if not goal.passes(check)]
    title = f"Make the failing checks pass: {listed(failing)}" if failing else "Finish what the objective still needs"
    draft.emit(TodosAdded((whole_goal_todo(goal, unused_id("repair", goal.todos), title),)))
