"""What GitHub was seen to hold. Every title, body, name and log in here was written by somebody else."""

from datetime import datetime
from typing import Literal

from goalkeeper.kernel.base import Value
from goalkeeper.providers.github.address import Address

MergeMethod = Literal["squash", "merge", "rebase"]
CheckState = Literal["pending", "passed", "failed", "skipped"]


class Repository(Value, frozen=True):
    full_name: str  # the present one, if it was renamed
    url: str
    default_branch: str
    clone_url: str
    merge_methods: tuple[MergeMethod, ...]
    can_push: bool | None  # GitHub does not tell an app's token


class OwnFork(Value, frozen=True):
    address: Address
    clone_url: str
    ssh_url: str


class Comment(Value, frozen=True):
    id: int
    url: str
    author: str
    can_write: bool  # whether the author may push to the repository now
    body: str
    created_at: datetime
    marked: bool = False  # Goalkeeper wrote it. The author does not tell, since the token is often the owner's


class Issue(Value, frozen=True):
    number: int
    url: str
    title: str
    body: str
    author: str
    open: bool
    is_pull_request: bool = False


class PullRequest(Value, frozen=True):
    number: int
    url: str
    title: str
    body: str
    author: str
    state: Literal["open", "closed", "merged"]
    draft: bool
    head: str  # the branch
    head_sha: str
    base: str
    merge_commit: str | None  # once it is merged
    mergeable: bool | None  # None until GitHub has worked it out, and always in a list
    mergeable_state: str  # clean, dirty (a conflict), behind, blocked, unstable, draft, has_hooks or unknown
    marked: bool = False


class Review(Value, frozen=True):
    id: int
    url: str
    author: str
    can_write: bool
    body: str
    state: str  # approved, changes_requested, commented or dismissed
    commit: str | None


class Thread(Value, frozen=True):
    id: str
    path: str
    line: int | None
    resolved: bool
    outdated: bool
    comments: tuple[Comment, ...]


class Check(Value, frozen=True):
    """A check run, a commit status, or a workflow run that its jobs do not yet speak for."""

    key: str  # a re-run gets a new one
    name: str
    state: CheckState
    url: str = ""
    summary: str = ""
    job: int | None = None  # of GitHub Actions, which has its log


class Checks(Value, frozen=True):
    sha: str
    checks: tuple[Check, ...]
    missing: tuple[str, ...] = ()  # required, and not reported

    @property
    def failed(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.state == "failed")

    @property
    def state(self) -> Literal["none", "pending", "passed", "failed"]:
        """`none` is not green: nothing has run on this commit."""
        states = {check.state for check in self.checks}
        if "failed" in states:
            return "failed"
        if "pending" in states or self.missing:
            return "pending"
        return "passed" if "passed" in states else "none"


class WorkflowRun(Value, frozen=True):
    """The latest attempt of a workflow run."""

    id: int
    attempt: int
    url: str
    workflow: str
    branch: str
    sha: str
    event: str
    state: CheckState
    conclusion: str
    created_at: datetime


class WorkflowJob(Value, frozen=True):
    id: int
    url: str
    name: str
    state: CheckState
    conclusion: str
    failed_step: str = ""
