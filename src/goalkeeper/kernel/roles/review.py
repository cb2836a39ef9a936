"""Work that would close a todo goes to the reviewer first, for a bounded number of rounds."""

from goalkeeper.kernel.command import PendingWrite
from goalkeeper.kernel.gates.commands import gates_of, raise_gate, withdraw_gates
from goalkeeper.kernel.roles.events import AnswerMissed, DutyChanged, Reviewed, ReviewPassed, WorkSentBack
from goalkeeper.kernel.roles.opinion import Review
from goalkeeper.kernel.spec import RoleSpec
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.todos.commands import closes_as, deliver
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns.state import Turn


def take_review(write: PendingWrite, turn: Turn, review: Review | None) -> None:
    rounds = (write.goal.spec.reviewer or RoleSpec()).rounds
    write.emit(
        Reviewed(turn.todo, review, turn.attempt.by, turn.attempt.before.tree) if review else AnswerMissed(turn.todo)
    )
    todo = write.goal.todos[turn.todo]
    if review is None:
        if todo.misses % rounds == 0:
            _ask_the_owner(
                write, todo, f"The reviewer has given no usable review of {todo.id!r} in {todo.misses} turns."
            )
    elif review.approves:
        _let_through(write, todo, overruled=False)
    elif todo.rounds % rounds:
        write.emit(WorkSentBack(todo.id, "the reviewer asked for changes"))
    else:
        problem = f"The reviewer still asks for changes to {todo.id!r} in round {todo.rounds}."
        _ask_the_owner(write, todo, problem, "\n".join(map(str, review.findings)))


def follow_review_gates(write: PendingWrite) -> None:
    for gate in gates_of(write, "review"):
        todo = write.goal.todos[gate.subject]
        in_review = todo.duty == "review" and todo.state == "open"
        if in_review and gate.unanswered:
            continue
        withdraw_gates(write, [gate], "its review is over")
        if in_review and gate.state == "approved":
            _let_through(write, todo, overruled=True)
        elif in_review and not todo.misses:  # after misses there is nothing to mend, so the reviewer tries again
            write.emit(WorkSentBack(todo.id, "the owner upheld the review"))


def _let_through(write: PendingWrite, todo: Todo, *, overruled: bool) -> None:
    goal = write.goal
    if Agenda(goal).is_gated(todo):  # since the review began; it is reviewed again once the gate is answered
        return
    assurance = closes_as(goal, todo, "complete", goal.passing_in(goal.lane_of(todo.id)))
    if assurance is None:  # the owner's edits have since broken one of its checks
        write.emit(DutyChanged(todo.id))
        return
    write.emit(ReviewPassed(todo.id, overruled))
    deliver(write, todo, assurance if assurance == "verified" else "approved" if overruled else "judged")


def _ask_the_owner(write: PendingWrite, todo: Todo, problem: str, findings: str = "") -> None:
    otherwise = "has the reviewer try again" if todo.misses else "sends it back"
    question = f"{problem} Accept the work as it is? Rejecting {otherwise}."
    raise_gate(write, "review", question, blocks=(todo.id,), subject=todo.id, context=findings)
