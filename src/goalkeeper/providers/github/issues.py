"""Issues, and the conversation under an issue or a pull request."""

from datetime import UTC, datetime

from goalkeeper.providers.github import wire
from goalkeeper.providers.github.session import Read, RepositorySession, Write
from goalkeeper.providers.github.values import Comment, Issue
from goalkeeper.providers.marks import is_marked


class GetIssue(Read[Issue], frozen=True):
    number: int

    def ask(self, session: RepositorySession) -> Issue:
        issue = session.api.get(f"{session.root}/issues/{self.number}", wire.Issue)
        is_open, is_pull = issue.state == "open", bool(issue.pull_request)
        return Issue(issue.number, issue.html_url, issue.title, issue.body or "", issue.author, is_open, is_pull)


class GetComments(Read[tuple[Comment, ...]], frozen=True):
    number: int

    def ask(self, session: RepositorySession) -> tuple[Comment, ...]:
        found = session.api.each(f"{session.root}/issues/{self.number}/comments", wire.Comment)
        return tuple(
            _comment(comment, session.can_write(comment.author, comment.author_association)) for comment in found
        )


class PostComment(Write, frozen=True):
    number: int
    body: str

    def do(self, session: RepositorySession, marker: str) -> None:
        body = session.marked(self.body, marker)
        session.api.write("POST", f"{session.root}/issues/{self.number}/comments", body=body)

    def find(self, session: RepositorySession, marker: str) -> str | None:
        found = session.api.each(f"{session.root}/issues/{self.number}/comments", wire.Comment)
        return next((comment.html_url for comment in found if session.is_ours(comment, marker)), None)


class FileIssue(Write, frozen=True):
    title: str
    body: str
    since: datetime | None = None  # a time before the first try, which keeps the readback short

    def do(self, session: RepositorySession, marker: str) -> None:
        title, body = session.title(self.title), session.marked(self.body, marker)
        session.api.write("POST", f"{session.root}/issues", title=title, body=body)

    def find(self, session: RepositorySession, marker: str) -> str | None:
        """Read the list of issues, because the search index lags by minutes."""
        recent = {"since": f"{self.since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"} if self.since else {}
        path = f"{session.root}/issues"
        found = session.api.each(path, wire.Issue, None, state="all", creator=session.login, **recent)
        return next((one.html_url for one in found if not one.pull_request and session.is_ours(one, marker)), None)


def _comment(comment: wire.Comment, can_write: bool) -> Comment:
    body = comment.body or ""
    return Comment(comment.id, comment.html_url, comment.author, can_write, body, is_marked(body))
