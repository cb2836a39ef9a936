"""What GitHub was seen to hold. Every title, body, name and log in here was written by somebody else."""

from datetime import datetime
from typing import Literal

from goalkeeper.kernel.base import Value
from goalkeeper.providers.github.address import Address

MergeMethod = Literal["squash", "merge", "rebase"]
CheckState = Literal["pending", "passed", "failed", "skipped", "stopped"]  # stopped: cancelled or stale, with no result


class Repository(Value, frozen=True):
    full_name: str  # the present one, if it was renamed
    url: str
    default_branch: str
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
    state: Literal["open", "closed", "merged"]
    draft: bool
    head_sha: str
    base: str
    mergeable: bool | None  # None until GitHub has worked it out, and always in a list
    mergeable_state: str  # clean, dirty (a conflict), behind, blocked, unstable, draft, has_hooks or unknown
    marked: bool = False
    trial_merge: str | None = None  # the commit that shows what a merge would give, on which CI may report
    rebaseable: bool | None = None


class Review(Value, frozen=True):
    id: int
    url: str
    author: str
    can_write: bool
    body: str
    state: str  # approved, changes_requested, commented or dismissed


class Thread(Value, frozen=True):
    path: str
    line: int | None
    resolved: bool
    comments: tuple[Comment, ...]


class Check(Value, frozen=True):
    """A check run, a commit status, or a workflow run that its jobs do not yet speak for."""

    key: str  # a re-run gets a new one
    name: str
    state: CheckState
    url: str = ""
    summary: str = ""
    job: int | None = None  # of GitHub Actions, which has its log
    project: int | None = None  # on GitLab, where the job ran


class Checks(Value, frozen=True):
    sha: str
    checks: tuple[Check, ...]  # those that gate a merge
    missing: tuple[str, ...] = ()  # required, and not reported
    optional: tuple[Check, ...] = ()

    @property
    def failed(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.state == "failed")

    @property
    def state(self) -> Literal["none", "pending", "stopped", "passed", "failed"]:
        """`none` is not green: nothing has reported on this commit. A check that was skipped has, and is content."""
        states = {check.state for check in self.checks}
        if "failed" in states:
            return "failed"
        if "pending" in states or (self.missing and "stopped" not in states):
            return "pending"
        return "stopped" if "stopped" in states else "passed" if states else "none"


class Obstacles(Value, frozen=True):
    """Why a pull request is blocked, though its checks pass."""

    awaits_review: bool = False
    others: tuple[str, ...] = ()  # each ends the sentence "It is blocked: …"


class WorkflowRun(Value, frozen=True):
    """The latest attempt of a workflow run."""

    id: int
    attempt: int
    url: str
    workflow: str
    branch: str
    conclusion: str
    created_at: datetime


class WorkflowJob(Value, frozen=True):
    id: int
    url: str
    name: str
    state: CheckState
    conclusion: str
    failed_step: str = ""
