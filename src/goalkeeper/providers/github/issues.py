"""Issues, and the conversation under an issue or a pull request."""

from datetime import UTC, datetime

from goalkeeper.providers.github import wire
from goalkeeper.providers.github.session import RepositorySession, is_marked
from goalkeeper.providers.github.values import Comment, Issue


class Issues:
    def __init__(self, session: RepositorySession) -> None:
        self._session = session
        self._api = session.api
        self._path = f"{session.root}/issues"

    def get(self, number: int) -> Issue:
        return _issue(self._api.get(f"{self._path}/{number}", wire.Issue))

    def comments(self, number: int) -> tuple[Comment, ...]:
        found = self._api.each(f"{self._path}/{number}/comments", wire.Comment)
        return tuple(_comment(comment, self._session.can_write(comment.author)) for comment in found)

    def file(self, title: str, body: str, key: str) -> None:
        title, body = self._session.title(title), self._session.marked(body, key)
        self._api.write("POST", self._path, title=title, body=body)

    def find(self, key: str, since: datetime | None = None) -> str | None:
        """The readback of `file`. It reads the list, because the search index lags by minutes."""
        recent = {"since": f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"} if since else {}
        found = self._api.each(self._path, wire.Issue, None, state="all", creator=self._session.login, **recent)
        return next((one.html_url for one in found if not one.pull_request and self._session.is_ours(one, key)), None)

    def comment(self, number: int, body: str, key: str) -> None:
        self._api.write("POST", f"{self._path}/{number}/comments", body=self._session.marked(body, key))

    def find_comment(self, number: int, key: str) -> str | None:
        """The readback of `comment`."""
        found = self._api.each(f"{self._path}/{number}/comments", wire.Comment)
        return next((comment.html_url for comment in found if self._session.is_ours(comment, key)), None)


def _issue(issue: wire.Issue) -> Issue:
    is_open, is_pull = issue.state == "open", bool(issue.pull_request)
    return Issue(issue.number, issue.html_url, issue.title, issue.body or "", issue.author, is_open, is_pull)


def _comment(comment: wire.Comment, can_write: bool) -> Comment:
    body = comment.body or ""
    return Comment(comment.id, comment.html_url, comment.author, can_write, body, comment.created_at, is_marked(body))
