"""What the owner asked for, and what is remembered from one report to the next."""

from datetime import datetime
from pathlib import PurePosixPath

import msgspec

from goalkeeper.errors import BadInput
from goalkeeper.kernel.base import Value
from goalkeeper.providers.github.address import parse_repository

LONGEST_WINDOW_S = 400 * 86_400  # GitHub keeps no log for longer


class ReportSettings(Value, frozen=True, forbid_unknown_fields=True):
    repositories: tuple[str, ...]
    window_s: float = 86_400
    branch: str | None = None
    folder: str = "ci-reports"
    file_issues: bool = False
    notify: bool = False
    origin: str | None = None  # which of them the project is a clone of, so that the agent reads its latest code

    def __post_init__(self) -> None:
        if not [parse_repository(repository) for repository in self.repositories]:
            raise BadInput("bad_settings", "The report has no repository.", "Name one, as OWNER/NAME.")
        if not 0 < self.window_s <= LONGEST_WINDOW_S:
            raise BadInput("bad_settings", "The window must be longer than 0, and at most 400 days.", "Try 24h.")
        parts = PurePosixPath(self.folder).parts
        plain = self.folder.isprintable() and len(self.folder.encode()) <= 200
        if not (parts and plain) or {"/", "//", "..", ".git"} & set(parts):
            problem = f"The reports cannot go to {self.folder[:200]!r}."
            raise BadInput("bad_settings", problem, "Name a folder inside the project, such as ci-reports.")


class FailedJob(Value, frozen=True):
    """A failed job, or a failed run that has none."""

    run: int
    attempt: int
    branch: str
    job: str
    url: str


class CiFailure(Value, frozen=True):
    """Jobs of one workflow that failed in the same words."""

    id: str  # a digest of those words
    repository: str
    workflow: str
    step: str
    excerpt: str
    sightings: tuple[FailedJob, ...] = ()


class Cause(Value, frozen=True):
    id: str
    title: str
    reason: str
    evidence: str
    suggestion: str
    failures: tuple[str, ...]
    seen_at: datetime
    also: tuple[str, ...] = ()  # the reasons for which later failures were put with it
    report: str = ""  # the path of the one that told of it
    issue: str = ""


class Day(msgspec.Struct):
    """The report in the making."""

    period: int
    since: datetime
    until: datetime
    runs: dict[str, datetime] = {}  # those that have been read, by when they were created
    failures: dict[str, CiFailure] = {}
    resume_at: datetime | None = None  # GitHub asked for a pause
    collected: bool = False
    code: str | None = None  # the commit that the agent is to read
    tasks: int = 0  # that the agent has been given
    asked: tuple[str, ...] = ()  # the failures of the task that is out
    problems: tuple[str, ...] = ()  # of its last answer
    refusals: int = 0  # in a row
    outcome: str = ""  # once it is all done


class ReportMemory(msgspec.Struct):
    day: Day | None = None
    began_at: datetime | None = None  # of the first window
    covered_until: datetime | None = None
    reported: dict[str, datetime] = {}  # runs
    causes: dict[str, Cause] = {}
    causes_made: int = 0

    def failures_of(self, cause: Cause) -> list[CiFailure]:
        """Give the cause's failures in the report that is being made."""
        seen = self.day.failures if self.day else {}
        return [seen[name] for name in cause.failures if name in seen]
