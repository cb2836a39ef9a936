"""The fields of GitHub's replies that are used. githubkit's own models take seconds to load, and demand them all."""

from datetime import datetime
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T")


class Problem(Struct):
    message: str = ""
    type: str = ""  # in GraphQL


class Refusal(Problem):
    errors: list[Problem | str] = []


class User(Struct):
    login: str


class Authored(Struct, kw_only=True):
    html_url: str
    user: User | None = None
    body: str | None = None
    author_association: str = ""

    @property
    def author(self) -> str:
        return self.user.login if self.user else ""  # the account was deleted


class Permissions(Struct):
    pull: bool = False
    push: bool = False


class Repository(Struct):
    full_name: str
    html_url: str
    default_branch: str
    permissions: Permissions | None = None
    allow_squash_merge: bool = True  # only some tokens are told
    allow_merge_commit: bool = True
    allow_rebase_merge: bool = True


class Permission(Struct):
    permission: str


class Issue(Authored):
    number: int
    title: str
    state: str
    pull_request: msgspec.Raw = msgspec.Raw()


class Comment(Authored):
    id: int


class Ref(Struct):
    ref: str
    sha: str


class PullRequest(Authored):
    number: int
    state: str
    head: Ref
    base: Ref
    draft: bool = False
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None
    mergeable: bool | None = None
    rebaseable: bool | None = None
    mergeable_state: str = "unknown"


class Review(Authored):
    id: int
    state: str


class Numbered(Struct):
    id: int
    slug: str = ""


class Output(Struct):
    title: str | None = None
    summary: str | None = None


class CheckRun(Struct):
    id: int
    name: str
    head_sha: str
    status: str
    output: Output
    conclusion: str | None = None
    html_url: str | None = None
    app: Numbered | None = None
    check_suite: Numbered | None = None


class Status(Struct):
    id: int
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


class Context(Struct):
    context: str


class RequiredChecks(Struct):
    contexts: list[str] = []
    enforcement_level: str = ""


class Protection(Struct):
    required_status_checks: RequiredChecks | None = None


class Branch(Struct):
    protection: Protection | None = None


class Parameters(Struct, frozen=True):
    required_status_checks: list[Context] = []
    allowed_merge_methods: list[str] | None = None
    required_review_thread_resolution: bool = False


class Rule(Struct):
    type: str
    parameters: Parameters = Parameters()


class UpdateRule(Struct, rename="camel"):
    requires_conversation_resolution: bool
    requires_linear_history: bool
    requires_signatures: bool


class BaseRef(Struct, rename="camel"):
    ref_update_rule: UpdateRule | None


class Protected(Struct, rename="camel"):
    review_decision: str | None
    base_ref: BaseRef | None

    @property
    def kinds(self) -> set[str]:
        """What the base's protection requires, by the names that rulesets have for the same."""
        if not (rule := self.base_ref and self.base_ref.ref_update_rule):
            return set()
        names = ("conversations", "required_linear_history", "required_signatures")
        return {name for name, holds in zip(names, msgspec.structs.astuple(rule), strict=True) if holds}


class Verification(Struct, frozen=True):
    verified: bool = False


class GitCommit(Struct):
    verification: Verification = Verification()


class ListedCommit(Struct):
    sha: str
    commit: GitCommit


class WorkflowRun(Struct):
    id: int
    html_url: str
    workflow_id: int
    head_sha: str
    event: str
    created_at: datetime
    name: str | None = None
    head_branch: str | None = None
    status: str | None = None
    conclusion: str | None = None
    run_attempt: int = 1
    check_suite_id: int | None = None


class Counted(Struct):
    total_count: int


class JobStep(Struct):
    name: str
    conclusion: str | None = None


class WorkflowJob(Struct):
    id: int
    name: str
    status: str
    html_url: str | None = None
    conclusion: str | None = None
    steps: list[JobStep] = []


class PageInfo(Struct, rename="camel"):
    has_next_page: bool
    end_cursor: str | None


class Connection(Struct, Generic[T], rename="camel"):
    nodes: list[T | None]
    page_info: PageInfo


class Actor(Struct):
    login: str
    kind: str = "User"


class ThreadComment(Struct, rename="camel"):
    full_database_id: str
    url: str
    author: Actor | None
    author_association: str
    body: str
    state: str


class Thread(Struct, rename="camel"):
    id: str
    path: str
    line: int | None
    is_resolved: bool
    comments: Connection[ThreadComment]


class Fork(Struct, rename="camel"):
    name_with_owner: str
    url: str
    ssh_url: str


class Nodes(Struct, Generic[T]):
    nodes: list[T | None]
