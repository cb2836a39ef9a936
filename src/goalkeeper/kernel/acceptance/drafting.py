"""A drafter writes a todo's acceptance before any work on it, and again when that is disputed or corrected."""

from collections.abc import Sequence

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft, DraftedRequirement, DraftUpdate
from goalkeeper.kernel.acceptance.events import DraftChange, DraftChanged, DrafterAppointed, TestsSetAside
from goalkeeper.kernel.acceptance.standing import is_outdated
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.commands import gates_of, raise_gate, withdraw_gates
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.roles.events import AnswerMissed, DutyChanged, WorkSentBack
from goalkeeper.kernel.spec import RoleSpec
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.todos.commands import unused_id
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns.events import ClaimRefused
from goalkeeper.kernel.turns.state import Turn, Validation
from goalkeeper.kernel.versions.events import GoalRevised
from goalkeeper.kernel.versions.revising import Revision, revise
from goalkeeper.kernel.words import listed


class AppointDrafter(Command, frozen=True):
    """For a goal whose host was not known when it was declared."""

    role = "owner"

    def decide(self, write: PendingWrite) -> None:
        if write.goal.spec.drafter is None and write.goal.turns_begun == 0:
            write.emit(DrafterAppointed())
            for name, check in list(write.goal.checks.items()):
                if check.proof_names:
                    write.emit(TestsSetAside(name, check.with_red_tests_aside()))


class ConfirmDraftsLaid(Command, frozen=True):
    """The files of these editions are in the workspace."""

    role = "runner"

    editions: dict[str, int]

    def decide(self, write: PendingWrite) -> None:
        for todo, edition in self.editions.items():
            write.emit(DraftChanged("laid", replace(write.goal.drafts[todo], laid=edition)))


def follow_drafts(write: PendingWrite) -> None:
    """A todo's next turn is the drafter's for as long as it lacks a draft, or its draft has to change."""
    goal = write.goal
    for gate in [gate for gate in gates_of(write, "draft") if not gate.unanswered]:
        withdraw_gates(write, [gate], "it has its answer")
        if gate.state == "approved":
            _go_on_without(write, goal.todos[gate.subject])
    if goal.finished or not (goal.spec.drafter or any(isinstance(event, GoalRevised) for event in write.events)):
        return
    for unfinished in [each for each in goal.live_drafts if each.is_unfinished]:
        if not goal.spec.drafter or unfinished.check not in (None, *goal.checks):  # a revision has taken it away
            _go_on_without(write, goal.todos[unfinished.todo])
        elif goal.todos[unfinished.todo].is_finished:
            write.emit(WorkSentBack(unfinished.todo, "its tests are drafted again"))
    agenda, busy = Agenda(goal), {goal.todos[turn.todo].root for turn in goal.held_turns()}
    for waiting in [each for each in goal.live_drafts if each.requests and each.unapproved and each.passed_in is None]:
        # No question can be asked about it yet, and an action before its todo would wait for that answer for ever.
        if any(each.is_to_act for each in agenda.open) and not agenda.is_due(goal.todos[waiting.todo]):
            write.emit(DraftChanged("sent_back", replace(waiting, requirements=(), edition=waiting.edition + 1)))
    parents = {todo.parent for todo in goal.todos.values() if todo.is_binding}.difference(goal.drafts)
    for todo in (todo for todo in agenda.open if todo.duty in (None, "draft") and todo.id not in busy):
        is_due = todo.id not in parents and _needs_draft(goal, todo)
        if is_due != (todo.duty == "draft"):
            write.emit(DutyChanged(todo.id, "draft" if is_due else None))


def require_same_edition(goal: Goal, update: DraftUpdate | None) -> None:
    if update and not _follows_on(goal, update):
        raise Refused("stale_evidence", "The owner changed the draft while it was judged.", "It is judged again.")


def take_draft(write: PendingWrite, turn: Turn, found: Validation) -> None:
    if (update := found.draft) is None:
        _miss(write, turn, found.unfit_draft or turn.complaint or "It gave no draft.")
        return
    others = [each for known in write.goal.live_drafts if known.todo != turn.todo for each in known.requirements]
    if clashes := _files_of(update.draft.requirements) & _files_of(others):  # it was drafted at the same time
        _miss(write, turn, f"Other work already has a file at {listed(sorted(clashes))}. Choose another name.")
        return
    update = replace(update, draft=replace(update.draft, requirements=_named_apart(update.draft.requirements, others)))
    if update.command and update.first_run and _follows_on(write.goal, update):
        spec, name = write.goal.spec, update.command.id
        after = replace(spec, checks=(*spec.checks, update.command))
        revision = Revision(spec, after, "check", "Run the drafted tests.", {name: update.first_run})
        revise(write, revision, update.draft.author)
    covers = tuple(each.id for each in write.goal.spec.all_requirements)
    draft = replace(update.draft, goal_version=write.goal.version, covers=covers)
    take_update(write, "drafted", replace(update, draft=draft))
    write.emit(DutyChanged(turn.todo))


def take_update(write: PendingWrite, change: DraftChange, update: DraftUpdate) -> None:
    """Records a new state of a draft. An approval that came meanwhile stands for whatever is unchanged."""
    if _follows_on(write.goal, update):
        known = write.goal.drafts.get(update.draft.todo)
        draft = replace(update.draft, approved=known.approved if known else ())
        if known and change == "drafted" and is_outdated(write.goal, known) and not draft.unapproved:
            draft = replace(draft, approved=())  # only the owner can say that the old tests cover the new words
        write.emit(DraftChanged(change, draft))


def _files_of(requirements: Sequence[DraftedRequirement]) -> set[str]:
    return {path for each in requirements for path in each.files}


def _named_apart(
    requirements: Sequence[DraftedRequirement], others: Sequence[DraftedRequirement]
) -> tuple[DraftedRequirement, ...]:
    theirs = {each.id for each in others}
    taken = theirs | {each.id for each in requirements}
    return tuple(
        replace(each, id=unused_id(each.id, taken, first=2)) if each.id in theirs else each for each in requirements
    )


def _follows_on(goal: Goal, update: DraftUpdate) -> bool:
    known = goal.drafts.get(update.draft.todo)
    return update.follows == (known.edition if known else 0)


def _needs_draft(goal: Goal, todo: Todo) -> bool:
    if goal.spec.drafter is None or todo.action or not (todo.is_binding or todo.id == "goal" or todo.wants_draft):
        return False
    known = goal.drafts.get(todo.id)
    return known is None or bool(known.requests) or is_outdated(goal, known)


def _miss(write: PendingWrite, turn: Turn, problem: str) -> None:
    goal = write.goal
    if problem != turn.complaint:
        write.emit(ClaimRefused(turn.number, problem))
    write.emit(AnswerMissed(turn.todo))
    todo, known = goal.todos[turn.todo], goal.drafts.get(turn.todo)
    if todo.misses % (goal.spec.drafter or RoleSpec()).rounds:
        return
    if known and not is_outdated(goal, known) and all(each.cause != "owner" for each in known.requests):
        write.emit(DraftChanged("kept", replace(known, requests=())))  # the question will say what is left open
        return
    reason, _, details = problem.partition("\n")
    question = (
        f"No draft of tests for {todo.id!r} has passed its trial in {todo.misses} turns. {reason[:600]}"
        " Go on without one? Rejecting has the drafter try again, with your note."
    )
    raise_gate(
        write, "draft", question, blocks=(todo.id,), subject=todo.id, context=problem if details or reason[600:] else ""
    )


def _go_on_without(write: PendingWrite, todo: Todo) -> None:
    goal = write.goal
    known = goal.drafts.get(todo.id) or AcceptanceDraft(todo.id, goal.work.checkpoint.tree, edition=0)
    waived = replace(known, requirements=(), requests=(), goal_version=goal.version, edition=known.edition + 1)
    write.emit(DraftChanged("waived", waived))
