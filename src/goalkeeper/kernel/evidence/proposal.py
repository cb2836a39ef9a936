"""What an agent may only propose: an edit to pinned files, and a check of its own."""

from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.base import BlobId, Value
from goalkeeper.kernel.spec import CheckSpec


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
