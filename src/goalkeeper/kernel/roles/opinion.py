"""What a reviewer or a judge says of the work. It is a model's word, and never overrules a check."""

from typing import Literal

from goalkeeper.kernel.base import Value
from goalkeeper.kernel.drift.state import Reading
from goalkeeper.kernel.evidence.state import Reference

Severity = Literal["blocker", "major", "minor"]


class Finding(Value, frozen=True):
    severity: Severity
    file: str
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.severity} at {self.file}:{self.line}: {self.text}"


class Review(Value, frozen=True):
    verdict: Literal["approved", "changes_requested"]
    summary: str = ""
    findings: tuple[Finding, ...] = ()

    @property
    def approves(self) -> bool:
        """An approval that comes with a serious finding is none."""
        return self.verdict == "approved" and all(finding.severity == "minor" for finding in self.findings)


class Ruling(Value, frozen=True):
    """A judge's word on one requirement."""

    requirement: str
    verdict: Literal["met", "unmet", "unknown"]
    reason: str = ""
    evidence: tuple[Reference, ...] = ()


class Judgement(Value, frozen=True):
    """A ruling, and the work that it was about."""

    ruling: Ruling
    by: str  # the host, and the model if one was named
    tree: str
    goal_version: int
    after_turn: int
    tries: int = 1  # rulings on this tree


class Opinion(Value, frozen=True):
    review: Review | None = None
    rulings: tuple[Ruling, ...] = ()
    reading: Reading | None = None
