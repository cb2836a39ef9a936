"""The one question about acceptance: drafted tests, amendments, the agent's own tests, and any sign-off."""

from datetime import datetime

from msgspec.structs import replace

from goalkeeper.errors import BadInput, Refused
from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft, DraftedRequirement, Request
from goalkeeper.kernel.acceptance.events import (
    AcceptanceApproved,
    AmendmentsRejected,
    DraftChanged,
    QuestionAudited,
    TodoRegraded,
)
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.gates.commands import answerable, gates_of, withdraw_gates
from goalkeeper.kernel.gates.events import GateAnswered, GateOpened
from goalkeeper.kernel.gates.state import Asking, Gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.completion import to_ask
from goalkeeper.kernel.roles.events import WorkSentBack
from goalkeeper.kernel.todos.commands import closes_as, unused_id, whole_goal_work
from goalkeeper.kernel.validate import OBJECTIVE_BYTES, choices_hint, validate_text
from goalkeeper.kernel.workspace.events import ChecksRepinned


class AskAboutAcceptance(Command, frozen=True):
    """It takes the place of any earlier question, under a new id, so that no answer covers what was not shown."""

    role = "runner"

    asking: Asking
    question: str
    exhibit: BlobId
    offer: dict[str, Check] = {}

    def decide(self, write: PendingWrite) -> None:
        goal = write.goal
        if self.asking != to_ask(goal):
            return
        earlier = [gate for gate in goal.gates.values() if gate.kind in ("acceptance", "signoff") and gate.unanswered]
        withdraw_gates(write, earlier, "there is a newer question")
        waiting = (each.todo for each in goal.unapproved_drafts if goal.spec.confirm and each.passed_in is None)
        gate = Gate(
            unused_id("acceptance", goal.gates, first=goal.inbox.gates_raised + 1),
            self.question,
            tuple(todo for todo in waiting if not goal.drafts[todo].requests),
            kind="acceptance",
            subject=self.asking.tree or "",
            opened_at=write.now,
            exhibit=self.exhibit,
            asking=self.asking,
            offer=self.offer,
        )
        write.emit(GateOpened(gate))


class RecordAudit(Command, frozen=True):
    role = "runner"

    gate: str
    exhibit: BlobId

    def decide(self, write: PendingWrite) -> None:
        if (gate := write.goal.gates.get(self.gate)) and gate.unanswered:
            write.emit(QuestionAudited(self.gate, self.exhibit))


class ConfirmRestored(Command, frozen=True):
    """The pinned files are back, after the owner has rejected their amendments."""

    role = "runner"

    gate: str

    def decide(self, write: PendingWrite) -> None:
        done = [gate for gate in gates_of(write, "acceptance") if (gate.id, gate.state) == (self.gate, "rejected")]
        withdraw_gates(write, done, "the pinned files are back")


class ChangeRequirement(Command, frozen=True):
    """Strikes one drafted requirement, or with a correction has its tests drafted again. The others stay."""

    role = "owner"

    gate: str
    requirement: str
    correction: str | None = None
    opened_at: datetime | None = None

    def decide(self, write: PendingWrite) -> None:
        gate = answerable(write, self.gate, "", self.opened_at)
        drafted, requirement = self._find(write.goal, gate)
        withdraw_gates(write, [gate], f"the owner changed the requirement {requirement.id}")
        if self.correction is not None:
            validate_text("The correction", self.correction, OBJECTIVE_BYTES)
            _ask_again(write, drafted, Request("owner", (requirement.id,), self.correction.strip()))
            return
        rest = tuple(each for each in drafted.requirements if each is not requirement)
        own = [path for path in requirement.files if not any(path in each.files for each in rest)]
        struck = replace(drafted, requirements=rest, removed=(*drafted.removed, *own), edition=drafted.edition + 1)
        write.emit(DraftChanged("struck", struck))
        if sharing := tuple(each.id for each in rest if set(each.files) & set(requirement.files)):
            note = f"The owner has struck this requirement, so remove its tests and change no other: {requirement.text}"
            _ask_again(write, struck, Request("owner", sharing, note))

    def _find(self, goal: Goal, gate: Gate) -> tuple[AcceptanceDraft, DraftedRequirement]:
        asked = gate.asking.drafted if gate.asking else ()
        known = {r.id: (each, r) for each in goal.live_drafts for r in each.requirements if r.digest in asked}
        if self.requirement not in known:
            problem = f"Gate {gate.id!r} asks about no drafted requirement {self.requirement!r}."
            raise BadInput("unknown_id", problem, choices_hint(self.requirement, known, "drafted requirements"))
        if known[self.requirement][0].requests:
            raise Refused("conflict", "The drafter is at work on that draft.", "Answer the question that follows.")
        return known[self.requirement]


def follow_acceptance_gates(write: PendingWrite) -> None:
    """An answer takes effect in the write that records it. A question goes once it is not about what is there."""
    for gate in gates_of(write, "acceptance"):
        if gate.asking is None:
            continue
        if gate.state == "approved":
            _approve(write, gate, gate.asking)
            withdraw_gates(write, [gate], "it has its answer")
        elif gate.state == "rejected" and _was_just_answered(write, gate):
            _send_back(write, gate, gate.asking)
        elif gate.unanswered and not _still_holds(write, gate.asking):
            withdraw_gates(write, [gate], "what it asked about has changed")


def _was_just_answered(write: PendingWrite, gate: Gate) -> bool:
    return any(isinstance(event, GateAnswered) and event.gate == gate.id for event in write.events)


def _still_holds(write: PendingWrite, asking: Asking) -> bool:
    if asking.tree and any(isinstance(event, ChecksRepinned) for event in write.events):
        return False  # it compares the tests with pins that are gone
    goal = write.goal
    digests = {each.digest for drafted in goal.unapproved_drafts for each in drafted.unapproved}
    same_work = asking.tree in (None, goal.work.checkpoint.tree) and asking.goal_version == goal.version
    return same_work and digests.issuperset(asking.drafted)


def _approve(write: PendingWrite, gate: Gate, asking: Asking) -> None:
    goal = write.goal
    for drafted in goal.live_drafts:
        approved = tuple(each.digest for each in drafted.unapproved if each.digest in asking.drafted)
        absorbed = drafted.absorbed or (drafted.check in gate.offer and goal.todos[drafted.todo].is_finished)
        if approved or absorbed != drafted.absorbed:
            write.emit(
                DraftChanged("approved", replace(drafted, approved=drafted.approved + approved, absorbed=absorbed))
            )
    if asking.tree:
        write.emit(AcceptanceApproved(asking.tree, gate.offer, asking.signs_off))
    for todo in [todo for todo in goal.todos.values() if todo.state == "done" and todo.assurance != "verified"]:
        if todo.assurance == "self-checked" or todo.origin == "goal":
            known = closes_as(goal, todo, "complete", goal.checks)
            if known == "verified" or todo.assurance == "self-checked" or asking.signs_off:
                write.emit(TodoRegraded(todo.id, "verified" if known == "verified" else "approved"))


def _send_back(write: PendingWrite, gate: Gate, asking: Asking) -> None:
    """A draft that no work has passed goes back to the drafter. Finished work goes back to the executor."""
    goal, note = write.goal, write.goal.inbox.answers[-1].note
    asked = [each for each in goal.live_drafts if any(r.digest in asking.drafted for r in each.requirements)]
    for drafted in asked:
        if asking.tree is None or drafted.passed_in is None:
            _ask_again(
                write, drafted, Request("owner", note=note or "The owner rejected the draft, and gave no reason.")
            )
    if asking.tree:
        todo = whole_goal_work(write, "Do what the owner asks")
        write.emit(WorkSentBack(todo.id, "the owner sent it back"))
    if asking.amendments:
        write.emit(AmendmentsRejected())
    else:
        withdraw_gates(write, [gate], "it has its answer")


def _ask_again(write: PendingWrite, drafted: AcceptanceDraft, request: Request) -> None:
    requests = (*drafted.requests, request)
    write.emit(DraftChanged("sent_back", replace(drafted, requests=requests, edition=drafted.edition + 1)))
