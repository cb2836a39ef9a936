"""Checks, and the verdicts that running them gives."""

from typing import Literal

from msgspec import field
from msgspec.structs import replace

from goalkeeper.kernel.base import BlobId, Value, WallLevel

SAMPLE_SIZE = 20  # names kept in the log; a check's known tests have them all
HIDDEN_SHORTFALL = "it is a hidden check, and `goalkeeper verify` shows the owner why"


class Tally(Value, frozen=True):
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    deferred: int = 0  # tests that passed before, and that a shortened run left out


class Retrial(Value, frozen=True):
    """What running a check's proof several more times on the starting tree showed."""

    holds: bool  # some of it failed each time
    proof_names: BlobId | None = None  # the tests that did
    sample: tuple[str, ...] = ()
    size: int = 0
    flaky: tuple[str, ...] = ()  # a sample of those that passed there


class Artifact(Value, frozen=True):
    """A file that a check left for people to look at. No rule reads it."""

    name: str
    blob: BlobId
    size_bytes: int
    is_image: bool = False


class Verdict(Value, frozen=True):
    """One judgement of one check. It holds for this tree, check version and goal version only."""

    check: str
    tree: str
    check_version: int
    goal_version: int
    wall: WallLevel
    shortfall: str | None  # why it failed
    output: BlobId
    known_tests: BlobId = field(name="roster")
    runner: str | None = None  # none: judged by its exit code alone
    tests: Tally = Tally()
    failing: tuple[str, ...] = ()
    gained: int = 0  # tests, or the check itself, that newly pass
    lost: tuple[str, ...] = ()  # what passed before and has now failed twice running
    flaky: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # files of the workspace that the snapshot held as pinned, or not at all
    value: float | None = None  # of a metric check
    amended: tuple[str, ...] = ()  # pinned tests and files that differ in a way that the owner has to approve
    exhibit: BlobId | None = None  # all of those amendments, each with its old and new text
    unexplained: tuple[str, ...] = ()  # files whose edit is all that lets a proof pass, and that no reason came with
    proved: tuple[str, ...] = ()  # tests of the proof that newly pass
    retrial: Retrial | None = None  # it comes with the first verdict in which any of the proof passes
    seconds: float = 0  # that the latest whole run took
    artifacts: tuple[Artifact, ...] = ()  # a hidden check has none
    artifacts_dropped: int = 0  # files past the limits
    shortened: Literal["narrowed", "put off"] | None = None  # only what failed last was run, or nothing was
    runs: BlobId | None = None  # the slow runs that it rests on, so that they need not be repeated

    @property
    def passed(self) -> bool:
        return self.shortfall is None and not self.shortened

    @property
    def has_failed(self) -> bool:
        return not self.passed and self.shortened != "put off"


class Check(Value, frozen=True):
    """A declared check with its pins."""

    pins: BlobId
    pinned_files: int
    baseline: Verdict  # the first with these pins
    proof: bool  # it failed at the start, so its passing shows something; otherwise it is a guard
    proof_tests: tuple[str, ...] = ()
    proof_size: int = 0
    pinned_sample: tuple[str, ...] = ()
    freed: tuple[str, ...] = ()  # files that would be pinned if the scope did not list them
    hidden: BlobId | None = None  # the list of a hidden check's files
    toolchain: BlobId | None = None  # the fingerprint that was taken with the pins
    version: int = 1
    author: str = ""  # who wrote it
    adopted_by: str | None = None  # the owner who made an agent's check their own
    difference: str | None = None  # how the first run in a snapshot differed from one in the live tree
    proof_names: BlobId | None = None  # all the tests of the proof; none if it is the check as a whole
    failed_on: str | None = None  # the tree on which the proof failed; none: the goal's first
    retried: bool = False  # the proof has failed there again, each time
    unsteady: tuple[str, ...] = ()  # tests that were taken for proof, and then passed there
    aside: BlobId | None = None  # red tests that count neither way
    aside_sample: tuple[str, ...] = ()
    aside_size: int = 0

    def without_proof(self) -> "Check":
        return replace(self, proof=False, proof_names=None, proof_tests=(), proof_size=0)

    def with_red_tests_aside(self) -> "Check":
        """Where acceptance is drafted, or Goalkeeper chose the command, a red test says nothing about the goal."""
        if self.proof_names is None:
            return self
        aside = {"aside": self.proof_names, "aside_sample": self.proof_tests, "aside_size": self.proof_size}
        return replace(self.without_proof(), version=self.version + 1, **aside)
