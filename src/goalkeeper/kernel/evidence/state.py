"""Evidence other than a verdict: references, and the edits and checks that an agent may only propose."""

from typing import Literal

from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.base import BlobId, Value
from goalkeeper.kernel.spec import CheckSpec

ReferenceKind = Literal["commit", "file", "url", "ci", "check", "turn", "owner"]


class Reference(Value, frozen=True):
    """Something that was found to exist, and its hash."""

    kind: ReferenceKind
    target: str  # in full: a commit's whole id, a path with its lines, a URL
    digest: str  # the SHA-256 of what was there
    detail: str = ""  # one line: a commit's subject, a CI run's conclusion

    def __str__(self) -> str:
        return f"{self.kind}:{self.target} sha256:{self.digest[:12]}"


class Proposal(Value, frozen=True):
    """An edit to pinned files that was undone, kept for the owner."""

    turn: int
    paths: tuple[str, ...]
    patch: BlobId
    without: str = ""  # the turn's tree without the edit
    tree: str = ""  # and with it
    exhibit: BlobId | None = None  # the diff from what is pinned; none if it cannot be shown whole


class SelfCheck(Value, frozen=True):
    """A check that an agent wrote. It runs as it was proposed, and proves nothing until the owner adopts it."""

    spec: CheckSpec
    serves: tuple[str, ...]
    author: str
    turn: int
    todo: str
    pins: BlobId
    exhibit: BlobId  # its exact text and files
    verdict: Verdict
