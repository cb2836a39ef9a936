"""Checks, and the verdicts that running them gives."""

from goalkeeper.kernel.base import BlobId, Value, WallLevel

SAMPLE_SIZE = 20  # names kept in the log; a check's roster has them all
HIDDEN_SHORTFALL = "it is a hidden check, and `goalkeeper verify` shows the owner why"


class Tally(Value, frozen=True):
    passed: int = 0
    failed: int = 0
    skipped: int = 0


class Verdict(Value, frozen=True):
    """One judgement of one check. It holds for this tree, check version and goal version only."""

    check: str
    tree: str
    check_version: int
    goal_version: int
    wall: WallLevel
    shortfall: str | None  # why it failed
    output: BlobId
    roster: BlobId
    runner: str | None = None  # none: judged by its exit code alone
    tests: Tally = Tally()
    failing: tuple[str, ...] = ()
    gained: int = 0  # tests, or the check itself, that newly pass
    lost: tuple[str, ...] = ()  # what passed before and has now failed twice running
    flaky: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # files of the workspace that the snapshot held as pinned, or not at all
    value: float | None = None  # of a metric check

    @property
    def passed(self) -> bool:
        return self.shortfall is None


class Check(Value, frozen=True):
    """A declared check with its pins."""

    pins: BlobId
    pinned_files: int
    baseline: Verdict  # the first with these pins
    proof: bool  # it failed at the start, so its passing shows something; otherwise it is a guard
    proof_tests: tuple[str, ...] = ()
    proof_size: int = 0
    pinned_sample: tuple[str, ...] = ()
    freed: tuple[str, ...] = ()  # files that would be pinned if the objective did not name them as things to change
    hidden: BlobId | None = None  # the list of a hidden check's files
    toolchain: BlobId | None = None  # the fingerprint that was taken with the pins
    version: int = 1
    author: str = ""  # who wrote it
    adopted_by: str | None = None  # the owner who made an agent's check their own
    difference: str | None = None  # how the first run in a snapshot differed from one in the live tree
