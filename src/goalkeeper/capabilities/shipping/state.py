"""What the owner sets for a pull request, and what is remembered of one."""

from datetime import datetime

from goalkeeper.kernel.base import Value
from goalkeeper.providers.github.address import Address
from goalkeeper.providers.github.values import MergeMethod


class Route(Value, frozen=True, kw_only=True, forbid_unknown_fields=True):
    remote: str = "origin"
    base: str | None = None  # none: the repository's default branch
    merge_method: MergeMethod | None = None  # none: the first that is possible, of squash, merge and rebase
    settle_s: float = 60  # for which CI must stay green, since a slow service may not have announced its checks yet


class Shipment(Value, frozen=True):
    """Memory is stored before a plan is carried out, so this holds only what has been seen, and nothing intended."""

    base: str = ""  # the branch that it is for
    start: str = ""  # that branch's commit, when the work began
    branch: str = ""  # empty until the goal's branch is at `start`
    pushed: str | None = None  # where the remote's branch was last seen, as part of our history
    rewritten: bool = False
    pull: int | None = None
    closed: tuple[int, ...] = ()  # pull requests that were given up
    described: str | None = None  # the commit that the body is about
    heard: tuple[str, ...] = ()  # comments that have become todos
    unanswered: tuple[str, ...] = ()  # their addresses, until a comment has said what became of them
    ci: str = ""  # a digest of the head's checks
    ci_since: datetime | None = None
    fork: Address | None = None  # where the branch is, if the owner may not push to the repository
    fork_url: str | None = None
    merged: str | None = None  # a pull request that was merged at another commit than ours
