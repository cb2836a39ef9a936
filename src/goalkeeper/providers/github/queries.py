"""What can be asked of a repository."""

from datetime import datetime
from typing import ClassVar

from goalkeeper.providers.base import Query, Seen
from goalkeeper.providers.github import values
from goalkeeper.providers.github.address import Address
from goalkeeper.providers.github.client import Client


class Read(Query[Seen], frozen=True):
    provider: ClassVar[str] = "github"
    repository: Address

    def ask(self, client: Client) -> Seen:
        raise NotImplementedError


class GetRepository(Read[values.Repository], frozen=True):
    def ask(self, client: Client) -> values.Repository:
        return client.repository()


class GetLogin(Read[str], frozen=True):
    """Whose the token is."""

    def ask(self, client: Client) -> str:
        return client.session.login


class GetIssue(Read[values.Issue], frozen=True):
    number: int

    def ask(self, client: Client) -> values.Issue:
        return client.issues.get(self.number)


class GetComments(Read[tuple[values.Comment, ...]], frozen=True):
    """The conversation under an issue or a pull request."""

    number: int

    def ask(self, client: Client) -> tuple[values.Comment, ...]:
        return client.issues.comments(self.number)


class GetPullRequest(Read[values.PullRequest], frozen=True):
    number: int

    def ask(self, client: Client) -> values.PullRequest:
        return client.pulls.get(self.number)


class GetPullRequests(Read[tuple[values.PullRequest, ...]], frozen=True):
    """Those of a head branch, in any state, the newest first."""

    branch: str

    def ask(self, client: Client) -> tuple[values.PullRequest, ...]:
        return client.pulls.of_branch(self.branch)


class GetReviews(Read[tuple[values.Review, ...]], frozen=True):
    number: int

    def ask(self, client: Client) -> tuple[values.Review, ...]:
        return client.pulls.reviews(self.number)


class GetThreads(Read[tuple[values.Thread, ...]], frozen=True):
    number: int

    def ask(self, client: Client) -> tuple[values.Thread, ...]:
        return client.pulls.threads(self.number)


class GetChecks(Read[values.Checks], frozen=True):
    """The latest attempt of everything on exactly this commit."""

    sha: str
    base: str | None = None  # the branch whose required checks must be there too

    def ask(self, client: Client) -> values.Checks:
        return client.ci.checks(self.sha, self.base)


class GetRuns(Read[tuple[values.WorkflowRun, ...]], frozen=True):
    """The finished workflow runs that were created in this window, the oldest first."""

    since: datetime
    until: datetime
    branch: str | None = None

    def ask(self, client: Client) -> tuple[values.WorkflowRun, ...]:
        return client.ci.runs(self.since, self.until, self.branch)


class GetJobs(Read[tuple[values.WorkflowJob, ...]], frozen=True):
    run: values.WorkflowRun

    def ask(self, client: Client) -> tuple[values.WorkflowJob, ...]:
        return client.ci.jobs(self.run)


class GetLog(Read[str | None], frozen=True):
    """The lines that lead up to a job's last error, without secrets. None if the log has expired."""

    job: int

    def ask(self, client: Client) -> str | None:
        return client.ci.log(self.job)
