"""What changes the tests that a goal is judged by: drafts, the owner's approval, and what is learnt of a proof."""

from typing import Literal

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.checks import Check, Retrial
from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft
from goalkeeper.kernel.base import Assurance, BlobId
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.gates.events import GateEvent
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import RoleSpec
from goalkeeper.kernel.todos.events import TodoEvent
from goalkeeper.kernel.workspace.state import TRUNK

DraftChange = Literal[
    "drafted", "judged", "laid", "approved", "struck", "sent_back", "kept", "waived", "rolled_back", "rolled_forward"
]


class DrafterAppointed(Event, frozen=True):
    type = "drafter_appointed"
    privacy = "public"

    def apply(self, goal: Goal) -> None:
        goal.spec = replace(goal.spec, drafter=RoleSpec())


class DraftChanged(Event, frozen=True):
    type = "draft_changed"

    change: DraftChange
    draft: AcceptanceDraft

    def apply(self, goal: Goal) -> None:
        goal.drafts[self.draft.todo] = self.draft


class AcceptanceApproved(Event, frozen=True):
    """The tests of that tree are the owner's now."""

    type = "acceptance_approved"

    tree: str
    checks: dict[str, Check] = {}
    signed_off: tuple[str, ...] = ()

    def apply(self, goal: Goal) -> None:
        goal.checks.update(self.checks)
        verdicts = goal.work.verdicts | {name: check.baseline for name, check in self.checks.items()}
        goal.lanes[TRUNK] = replace(
            goal.work, verdicts=verdicts, owner_touched=() if self.checks else goal.work.owner_touched
        )
        goal.evidence.confirmed.update(dict.fromkeys(self.signed_off, self.tree))
        goal.reports.explanations = {}


class AmendmentsRejected(Event, frozen=True):
    type = "amendments_rejected"
    privacy = "public"

    def apply(self, goal: Goal) -> None:
        goal.reports.explanations = {}


class QuestionAudited(GateEvent, frozen=True):
    """The question now also says which parts of the change no test would miss. What it asks is the same."""

    type = "question_audited"

    exhibit: BlobId

    def apply(self, goal: Goal) -> None:
        self.change(goal, exhibit=self.exhibit)


class ProofRetried(Event, frozen=True):
    type = "proof_retried"

    check: str
    retrial: Retrial

    def apply(self, goal: Goal) -> None:
        goal.checks[self.check] = after_retrial(goal.checks[self.check], self.retrial)


class ProofRenewed(Event, frozen=True):
    """A check fails as a new period begins, so that is where its proof now starts from."""

    type = "proof_renewed"

    check: str
    tree: str

    def apply(self, goal: Goal) -> None:
        goal.checks[self.check] = replace(goal.checks[self.check], failed_on=self.tree, retried=False, proof_names=None)


class TestsSetAside(Event, frozen=True):
    type = "tests_set_aside"

    name: str
    check: Check

    def apply(self, goal: Goal) -> None:
        goal.checks[self.name] = self.check


class ProofAdvanced(TodoEvent, frozen=True):
    type = "proof_advanced"

    checks: tuple[str, ...]

    def apply(self, goal: Goal) -> None:
        self.change(goal, proved=self.checks)


class TodoRegraded(TodoEvent, frozen=True):
    type = "todo_regraded"

    assurance: Assurance

    def apply(self, goal: Goal) -> None:
        self.change(goal, assurance=self.assurance)


def after_retrial(check: Check, retrial: Retrial) -> Check:
    return replace(
        check,
        proof=retrial.holds,
        retried=True,
        proof_names=retrial.proof_names,
        proof_tests=retrial.sample,
        proof_size=retrial.size,
        unsteady=retrial.flaky,
    )
