"""Pull requests, their reviews and their threads."""

from collections.abc import Iterator

from goalkeeper.providers.github import wire
from goalkeeper.providers.github.failures import HeadMoved, Rejected
from goalkeeper.providers.github.session import RepositorySession, is_marked
from goalkeeper.providers.github.transport import MAX_PAGES
from goalkeeper.providers.github.values import Comment, MergeMethod, PullRequest, Review, Thread

_COMMENTS = """
fragment comments on PullRequestReviewCommentConnection {
  nodes { fullDatabaseId url body createdAt state author { login kind: __typename } }
  pageInfo { hasNextPage endCursor }
}"""
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 50, after: $after) {
      nodes { id path line isResolved isOutdated comments(first: 50) { ...comments } }
      pageInfo { hasNextPage endCursor }
    }
  } }
}"""
_MORE_COMMENTS = """
query($id: ID!, $after: String) {
  node(id: $id) { ... on PullRequestReviewThread { comments(first: 100, after: $after) { ...comments } } }
}"""


class Pulls:
    def __init__(self, session: RepositorySession) -> None:
        self._session = session
        self._api = session.api
        self._path = f"{session.root}/pulls"

    def get(self, number: int) -> PullRequest:
        return _pull(self._api.get(f"{self._path}/{number}", wire.PullRequest))

    def of_branch(self, branch: str) -> tuple[PullRequest, ...]:
        """Give the branch's pull requests in any state, the newest first."""
        return tuple(map(_pull, self._of_branch(branch)))

    def open(self, branch: str, base: str, title: str, body: str, draft: bool, key: str) -> None:
        text = {"title": self._session.title(title), "body": self._session.marked(body, key)}
        try:
            self._api.write("POST", self._path, head=branch, base=base, draft=draft, **text)
        except Rejected as refusal:
            others = (one for one in self._of_branch(branch) if not self._session.is_ours(one, key))
            if "already exists" in refusal.message and not any(one.state == "open" for one in others):
                raise self._api.passing("The pull request exists, and is not listed yet.") from None
            raise

    def find(self, branch: str, key: str) -> str | None:
        """The readback of `open`."""
        return next((pull.html_url for pull in self._of_branch(branch) if self._session.is_ours(pull, key)), None)

    def describe(self, number: int, body: str, key: str) -> None:
        body = self._session.remarked(self.get(number).body, body, key)
        self._api.write("PATCH", f"{self._path}/{number}", body=body)

    def find_description(self, number: int, key: str) -> str | None:
        """The readback of `describe`."""
        pull = self._api.get(f"{self._path}/{number}", wire.PullRequest)
        return pull.html_url if self._session.is_ours(pull, key) else None

    def merge(self, number: int, head_sha: str, method: MergeMethod) -> None:
        try:
            self._api.write("PUT", f"{self._path}/{number}/merge", sha=head_sha, merge_method=method)
        except HeadMoved:
            raise
        except Rejected as refusal:
            pull = self.get(number)
            too_early = pull.state == "open" and (pull.mergeable is None or "was modified" in refusal.message)
            if too_early or "already in progress" in refusal.message:
                raise self._api.passing(refusal.message) from None
            if (pull.state, pull.head_sha) != ("merged", head_sha):
                raise

    def reviews(self, number: int) -> tuple[Review, ...]:
        """Give the reviews that were submitted, the oldest first."""
        return tuple(
            Review(one.id, one.html_url, one.author, self._session.can_write(one.author), *_opinion(one))
            for one in self._api.each(f"{self._path}/{number}/reviews", wire.Review)
            if one.state != "PENDING"
        )

    def threads(self, number: int) -> tuple[Thread, ...]:
        return tuple(
            Thread(thread.id, thread.path, thread.line, thread.is_resolved, thread.is_outdated, comments)
            for thread in self._threads(number)
            if (comments := tuple(self._comments(thread)))
        )

    def _of_branch(self, branch: str) -> Iterator[wire.PullRequest]:
        """GitHub ignores a filter whose owner it does not know, as after a transfer, so the branch is checked again."""
        owner = self._api.get(self._session.root, wire.Repository).full_name.partition("/")[0]
        found = self._api.each(self._path, wire.PullRequest, state="all", head=f"{owner}:{branch}")
        return (pull for pull in found if pull.head.ref == branch)

    def _threads(self, number: int) -> Iterator[wire.Thread]:
        address, after = self._api.address, None
        kind = dict[str, dict[str, dict[str, wire.Connection[wire.Thread]]]]
        for _ in range(MAX_PAGES):
            variables = {"owner": address.owner, "name": address.name, "number": number, "after": after}
            page = self._api.query(_THREADS + _COMMENTS, kind, **variables)["repository"]["pullRequest"]
            yield from filter(None, page["reviewThreads"].nodes)
            if not (after := _next(page["reviewThreads"].page_info)):
                return
        raise self._api.passing("The review threads have no end.")

    def _comments(self, thread: wire.Thread) -> Iterator[Comment]:
        page, kind = thread.comments, dict[str, dict[str, wire.Connection[wire.ThreadComment]]]
        for _ in range(MAX_PAGES):
            # A pending comment is a draft of the token's own user.
            yield from (self._comment(one) for one in page.nodes if one and one.state != "PENDING")
            if not (after := _next(page.page_info)):
                return
            page = self._api.query(_MORE_COMMENTS + _COMMENTS, kind, id=thread.id, after=after)["node"]["comments"]
        raise self._api.passing("A review thread has no end.")

    def _comment(self, comment: wire.ThreadComment) -> Comment:
        author = comment.author.login if comment.author else ""
        if comment.author and comment.author.kind == "Bot":  # GraphQL drops this, and a person may have the bare name
            author = f"{author.removesuffix('[bot]')}[bot]"
        can_write = self._session.can_write(author)
        return Comment(int(comment.full_database_id), comment.url, author, can_write, comment.body, comment.created_at)


def _next(page: wire.PageInfo) -> str | None:
    return page.end_cursor if page.has_next_page else None


def _opinion(review: wire.Review) -> tuple[str, str, str | None]:
    return review.body or "", review.state.lower(), review.commit_id


def _pull(pull: wire.PullRequest) -> PullRequest:
    return PullRequest(
        number=pull.number,
        url=pull.html_url,
        title=pull.title,
        body=pull.body or "",
        author=pull.author,
        state="merged" if pull.merged_at else "open" if pull.state == "open" else "closed",
        draft=pull.draft,
        head=pull.head.ref,
        head_sha=pull.head.sha,
        base=pull.base.ref,
        merge_commit=pull.merge_commit_sha if pull.merged_at else None,  # until then it is a trial merge
        mergeable=pull.mergeable,
        mergeable_state=pull.mergeable_state,
        marked=is_marked(pull.body or ""),
    )
