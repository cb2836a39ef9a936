"""Acceptance that a drafter wrote for one todo: its requirements, and the tests for each."""

from typing import Literal

from msgspec import field

from goalkeeper.kernel.acceptance.checks import Artifact, Check
from goalkeeper.kernel.base import BlobId, Value
from goalkeeper.kernel.spec import CheckSpec

RENEWALS = 2  # times that fresh held-out tests are asked for, so that an agent cannot learn them all one by one
RULINGS = 2  # times that the drafter is asked about disputes; later ones go to the owner alone


class DraftedRequirement(Value, frozen=True):
    """Tests are named by their file, or as the runner reports them."""

    id: str
    text: str
    tests: tuple[str, ...] = ()
    held_out: tuple[str, ...] = ()
    guards: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # the drafted files that hold all of those
    digest: str = ""  # of its text and files, which is what the owner approves
    passed_before: tuple[str, ...] = ()  # tests in its files that passed before any work
    unsteady: bool = False  # none of its tests failed each time on the todo's base tree
    exposed: bool = False  # its held-out tests failed and were shown, and none has passed unseen since

    @property
    def has_proof(self) -> bool:
        return bool(self.tests or self.held_out) and not (self.unsteady or self.exposed)


class Dispute(Value, frozen=True):
    """The executor holds a drafted test to be wrong."""

    test: str
    reason: str
    ruling: str | None = None  # the drafter's answer
    exhibit: BlobId | None = None  # how the draft changed because of it, as a diff


class Request(Value, frozen=True):
    """Why the drafter is asked again."""

    cause: Literal["dispute", "held_out", "owner"]
    requirements: tuple[str, ...] = ()  # those that it may change; empty: any
    note: str = ""


class DraftRun(Value, frozen=True):
    """How the executor's work stands against a draft that it had yet to pass."""

    shortfall: str | None
    output: BlobId
    passing: int = 0
    failing: tuple[str, ...] = ()
    artifacts: tuple[Artifact, ...] = ()
    artifacts_dropped: int = 0


class AcceptanceDraft(Value, frozen=True):
    """Until it passes, it is judged apart and its files are left out of every check. Then it joins the suite."""

    todo: str
    base: str  # the tree on which its tests fail
    goal_version: int = 1
    covers: tuple[str, ...] = ()  # the goal's requirements when it was written; empty: any
    edition: int = 1  # it grows whenever the files or requirements change
    check: str | None = None  # whose command runs it
    author: str = ""
    requirements: tuple[DraftedRequirement, ...] = ()
    assumptions: tuple[str, ...] = ()
    pins: BlobId | None = None  # the files that the executor sees
    hidden: BlobId | None = None  # those that are held out
    removed: tuple[str, ...] = ()  # files that it no longer has, and that have to leave the workspace
    laid: int = 0  # the edition whose files were last written to the workspace
    approved: tuple[str, ...] = ()  # the digests of requirements that the owner has made their own
    requests: tuple[Request, ...] = ()
    disputes: tuple[Dispute, ...] = ()
    renewals: int = 0
    rulings: int = 0
    run: DraftRun | None = None
    most_passing: int = 0
    passed_in: int | None = None  # the turn
    test_ids: BlobId | None = field(default=None, name="roster")  # by requirement, once it has passed
    absorbed: bool = False  # its files have become the check's own pins

    @property
    def is_open(self) -> bool:
        has_tests = any(each.tests or each.held_out or each.guards for each in self.requirements)
        return has_tests and self.passed_in is None

    @property
    def is_unfinished(self) -> bool:
        return self.is_open or bool(self.requests)

    @property
    def proves(self) -> bool:
        """Whether passing it has shown every requirement to be met."""
        shown = self.passed_in is not None and not self.requests
        return shown and bool(self.requirements) and all(each.has_proof for each in self.requirements)

    @property
    def unapproved(self) -> list[DraftedRequirement]:
        return [each for each in self.requirements if each.digest not in self.approved]


class DraftUpdate(Value, frozen=True):
    """What a turn made of its todo's draft."""

    follows: int  # the edition that it started from; 0 for the first
    draft: AcceptanceDraft
    command: CheckSpec | None = None  # one that the drafter named, with its first run
    first_run: Check | None = None
