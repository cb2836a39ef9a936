"""One bounded piece of an agent's work, from the first start of its host to its settlement."""

from datetime import datetime
from typing import Literal

from msgspec import field

from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.acceptance.drafts import DraftUpdate
from goalkeeper.kernel.base import DUTIES, BlobId, TurnKind, Value, WallLevel
from goalkeeper.kernel.budget.usage import Spend, Usage
from goalkeeper.kernel.drift.state import Footprint
from goalkeeper.kernel.evidence.state import Proposal, Reference, SelfCheck
from goalkeeper.kernel.races.state import Racer, Score, home_lane
from goalkeeper.kernel.roles.opinion import Opinion
from goalkeeper.kernel.spec import Budget
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.result import Outcome, Result
from goalkeeper.kernel.workspace.checkpoint import Checkpoint

Phase = Literal[
    "host_execute", "typed_result", "validation", "writeback", "quota_spend", "scheduler_apply", "scheduler_ack"
]
# `answered` is for turns that only read, and `lost` for the attempts in a race that were not chosen.
Grade = Literal["progress", "activity", "idle", "regressed", "answered", "lost"]

LEASE_TTL_S = 300
CUSTOM = "custom"  # stands for the host where someone else's runner does the turn


class Lease(Value, frozen=True):
    holder: str
    digest: str  # of the token, which is never stored
    expires_at: datetime
    ttl_s: float = LEASE_TTL_S
    machine: str = ""  # of a team's worker

    def yields_to(self, machine: str, now: datetime) -> bool:
        """Whether that machine may take the turn over.

        On the holder's own machine a file lock shows that the holder has ended. From another, only time can.
        """
        return self.machine in ("", machine) or self.expires_at <= now


class Meter(Value, frozen=True):
    """What one attempt has shown and used so far."""

    session: str | None = None
    usage: Usage = Usage()
    seconds: float = 0
    context: int = 0  # the tokens of its latest request
    window: int | None = None
    compactions: int = 0
    spends: tuple[Spend, ...] = ()  # they add up to `usage`, where the host tells them apart


class Attempt(Value, frozen=True):
    """One start of a host."""

    number: int
    start: int  # its place among all the goal's starts of a host
    host: str
    wall: WallLevel
    started_at: datetime
    prompt: BlobId
    before: Checkpoint
    resumes: str | None = None
    model: str | None = None
    goal_version: int = 1
    why: str = ""  # it resumes that session, or starts afresh
    reserved: Budget = Budget()  # the tokens and dollars that no other lane may spend meanwhile
    through: str | None = None  # the host of an attached session, whose turns are a custom runner's
    accounts: tuple[str, ...] = ()  # the agents that it is charged to
    compacted: int = 0  # times, before this attempt
    machine: str = ""  # of a team's worker
    began: Checkpoint | None = None  # what its private tree held. Without one it works in the live checkout
    asleep_s: int | None = None  # for which a custom runner's machine had been suspended by then
    race: int | None = None  # the turn of the first attempt in its race

    def awake_s(self, until_s: float, asleep_s: float) -> float:
        """The time that it has run until that moment, by which its machine has slept for `asleep_s`."""
        slept_s = 0 if self.asleep_s is None else max(round(asleep_s) - self.asleep_s, 0)  # a restart resets the count
        return round(max(until_s - self.started_at.timestamp() - slept_s, 0), 3)

    @property
    def by(self) -> str:
        return f"{self.host} ({self.model})" if self.model else self.host


class Ending(Value, frozen=True):
    after: Checkpoint
    log: BlobId
    failure: Failure | None = None
    result: BlobId | None = None  # as the agent wrote it
    result_cut: bool = False  # it was too large, and only its start is kept
    drafted: str | None = None  # the tree that a drafter left in its own copy of the workspace
    conflicts: tuple[str, ...] = ()  # files whose change is not in `after`, since it was made on an older commit


class Conflict(Value, frozen=True):
    """A turn's changes that did not land, because the owner had changed the same lines."""

    turn: int
    paths: tuple[str, ...]
    patch: BlobId


class Wipe(Value, frozen=True):
    """Work of the owner's that a turn deleted or put back. It may have been asked to, so the owner is only told."""

    turn: int
    paths: tuple[str, ...]


class Validation(Value, frozen=True):
    kept: Checkpoint  # the turn's work, less the edits that were undone
    content_digest: str = field(name="essence")  # the same for trees that differ only in whitespace and notes
    verdicts: tuple[Verdict, ...] = ()
    strays: dict[str, str] = {}  # files changed outside the scope, with the id of what they held before
    proposal: Proposal | None = None
    wiped: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()  # lent files that are not as at the start
    footprint: Footprint = Footprint()
    self_checks: tuple[SelfCheck, ...] = ()
    references: tuple[Reference, ...] = ()
    dangling: tuple[str, ...] = ()  # what is wrong with the other references
    unfit_checks: tuple[str, ...] = ()  # why proposed checks were refused
    seconds: float = 0
    patch: BlobId | None = None  # of a shared goal's turn, for a server, which has no checkpoints
    draft: DraftUpdate | None = None
    unfit_draft: str | None = None  # why a draft failed its trial

    @property
    def is_shortened(self) -> bool:
        return any(verdict.shortened for verdict in self.verdicts)


class Turn(Value, frozen=True):
    number: int
    todo: str
    kind: TurnKind
    attempt: Attempt
    lease: Lease | None  # none while it waits to be tried again
    lane: str = ""
    released: Failure | None = None  # its holder let it go or lost it, and what it did has not been looked at
    meter: Meter = Meter()
    phase: Phase | None = None  # the last one recorded
    ending: Ending | None = None
    result: Result | None = None
    opinion: Opinion | None = None
    complaint: str | None = None  # what was wrong with the result or its plan change
    validation: Validation | None = None
    grade: Grade | None = None
    score: Score | None = None  # in a race
    beaten_by: int | None = None  # the turn that was chosen in its place
    notes: tuple[str, ...] = ()  # of progress in a race, which its todo gets only if it is chosen

    @property
    def running(self) -> bool:
        return self.lease is not None and self.phase is None

    @property
    def is_racing(self) -> bool:
        return self.lane != home_lane(self.lane)

    @property
    def awaits_rivals(self) -> bool:
        return self.is_racing and self.score is not None

    @property
    def racer(self) -> Racer | None:
        race, meter = self.attempt.race, self.meter
        return Racer(race, self.attempt.by, meter.usage, meter.seconds, self.score) if race else None

    @property
    def reads_only(self) -> bool:
        return self.kind in DUTIES

    @property
    def is_custom(self) -> bool:
        return self.attempt.host == CUSTOM

    @property
    def expiry(self) -> Failure:
        return Failure("timeout", f"the lease of {self.lease.holder if self.lease else 'its holder'} expired")

    @property
    def awaits_retry(self) -> bool:
        return self.lease is None

    @property
    def outcome(self) -> Outcome | None:
        return self.result.outcome if self.result else None

    @property
    def failure(self) -> Failure | None:
        return self.ending.failure if self.ending else self.released

    @property
    def accepted(self) -> bool:
        return self.grade in ("progress", "activity")

    @property
    def had_its_chance(self) -> bool:
        """False if the agent was stopped or had to ask. Such a turn is not held against it."""
        stopped = self.failure is not None and self.failure.kind in ("interrupted", "budget")
        return not stopped and self.outcome != "ask"


class Recap(Value, frozen=True):
    """A settled turn, as later prompts and the status tell of it."""

    number: int
    todo: str
    grade: Grade
    outcome: Outcome | None = None
    summary: str = ""
    failure: Failure | None = None
    complaint: str | None = None
    closed: bool = False  # it finished its todo
    kind: TurnKind = "work"
    distortions: tuple[str, ...] = ()  # where its summary does not match the record
    racer: Racer | None = None
