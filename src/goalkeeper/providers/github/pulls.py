"""Pull requests, their reviews and their threads."""

from collections.abc import Iterator

from goalkeeper.providers.github import wire
from goalkeeper.providers.github.address import Address
from goalkeeper.providers.github.failures import HeadMoved, Rejected
from goalkeeper.providers.github.session import Read, RepositorySession, Write
from goalkeeper.providers.github.transport import MAX_PAGES
from goalkeeper.providers.github.values import Comment, MergeMethod, PullRequest, Review, Thread
from goalkeeper.providers.marks import is_marked

_COMMENTS = """
fragment comments on PullRequestReviewCommentConnection {
  nodes { fullDatabaseId url body state authorAssociation author { login kind: __typename } }
  pageInfo { hasNextPage endCursor }
}"""
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 50, after: $after) {
      nodes { id path line isResolved comments(first: 50) { ...comments } }
      pageInfo { hasNextPage endCursor }
    }
  } }
}"""
_MORE_COMMENTS = """
query($id: ID!, $after: String) {
  node(id: $id) { ... on PullRequestReviewThread { comments(first: 100, after: $after) { ...comments } } }
}"""


class GetPullRequest(Read[PullRequest], frozen=True):
    number: int

    def ask(self, session: RepositorySession) -> PullRequest:
        return _pull(_get(session, self.number))


class GetPullRequests(Read[tuple[PullRequest, ...]], frozen=True):
    """The pull requests of a head branch, in any state, the newest first."""

    branch: str
    fork: Address | None = None  # where the branch is, if not in the repository

    def ask(self, session: RepositorySession) -> tuple[PullRequest, ...]:
        return tuple(map(_pull, _of_branch(session, self.branch, self.fork)))


class GetReviews(Read[tuple[Review, ...]], frozen=True):
    """The reviews that were submitted, the oldest first."""

    number: int

    def ask(self, session: RepositorySession) -> tuple[Review, ...]:
        found = session.api.each(f"{session.root}/pulls/{self.number}/reviews", wire.Review)
        return tuple(_review(session, one) for one in found if one.state != "PENDING")


class GetThreads(Read[tuple[Thread, ...]], frozen=True):
    number: int

    def ask(self, session: RepositorySession) -> tuple[Thread, ...]:
        return tuple(
            Thread(thread.path, thread.line, thread.is_resolved, comments)
            for thread in _threads(session, self.number)
            if (comments := tuple(_comments(session, thread)))
        )


class OpenPullRequest(Write, frozen=True):
    repeatable = True  # a branch can have only one that is open
    branch: str
    base: str
    title: str
    body: str
    fork: Address | None = None

    def do(self, session: RepositorySession, marker: str) -> None:
        text = {"title": session.title(self.title), "body": session.marked(self.body, marker)}
        head = f"{self.fork.owner}:{self.branch}" if self.fork else self.branch
        try:
            session.api.write("POST", f"{session.root}/pulls", head=head, base=self.base, **text)
        except Rejected as refusal:
            others = (one for one in _of_branch(session, self.branch, self.fork) if not session.is_ours(one, marker))
            if "already exists" in refusal.message and not any(one.state == "open" for one in others):
                raise session.api.passing("The pull request exists, and is not listed yet.") from None
            raise

    def find(self, session: RepositorySession, marker: str) -> str | None:
        found = _of_branch(session, self.branch, self.fork)
        return next((pull.html_url for pull in found if session.is_ours(pull, marker)), None)


class DescribePullRequest(Write, frozen=True):
    """Replace the body of a pull request that we opened."""

    repeatable = True
    number: int
    body: str

    def do(self, session: RepositorySession, marker: str) -> None:
        body = session.remarked(_get(session, self.number).body or "", self.body, marker)
        session.api.write("PATCH", f"{session.root}/pulls/{self.number}", body=body)

    def find(self, session: RepositorySession, marker: str) -> str | None:
        pull = _get(session, self.number)
        return pull.html_url if session.is_ours(pull, marker) else None


class MergePullRequest(Write, frozen=True):
    """The commit is its marker: GitHub merges no other, and the readback accepts no other."""

    repeatable = True
    number: int
    head_sha: str
    method: MergeMethod

    def do(self, session: RepositorySession, marker: str) -> None:
        path = f"{session.root}/pulls/{self.number}/merge"
        try:
            session.api.write("PUT", path, sha=self.head_sha, merge_method=self.method)
        except HeadMoved:
            raise
        except Rejected as refusal:
            pull = _pull(_get(session, self.number))
            too_early = pull.state == "open" and (pull.mergeable is None or "was modified" in refusal.message)
            if too_early or "already in progress" in refusal.message:
                raise session.api.passing(refusal.message) from None
            if (pull.state, pull.head_sha) != ("merged", self.head_sha):
                raise

    def find(self, session: RepositorySession, marker: str) -> str | None:
        pull = _pull(_get(session, self.number))
        return pull.url if (pull.state, pull.head_sha) == ("merged", self.head_sha) else None


def _get(session: RepositorySession, number: int) -> wire.PullRequest:
    return session.api.get(f"{session.root}/pulls/{number}", wire.PullRequest)


def _of_branch(session: RepositorySession, branch: str, fork: Address | None) -> Iterator[wire.PullRequest]:
    """GitHub ignores a filter whose owner it does not know, as after a transfer, so the branch is checked again."""
    owner = fork.owner if fork else session.api.get(session.root, wire.Repository).full_name.partition("/")[0]
    found = session.api.each(f"{session.root}/pulls", wire.PullRequest, state="all", head=f"{owner}:{branch}")
    return (pull for pull in found if pull.head.ref == branch)


def _threads(session: RepositorySession, number: int) -> Iterator[wire.Thread]:
    address, after = session.api.address, None
    kind = dict[str, dict[str, dict[str, wire.Connection[wire.Thread]]]]
    for _ in range(MAX_PAGES):
        variables = {"owner": address.owner, "name": address.name, "number": number, "after": after}
        page = session.api.query(_THREADS + _COMMENTS, kind, **variables)["repository"]["pullRequest"]
        yield from filter(None, page["reviewThreads"].nodes)
        if not (after := _next(page["reviewThreads"].page_info)):
            return
    raise session.api.passing("The review threads have no end.")


def _comments(session: RepositorySession, thread: wire.Thread) -> Iterator[Comment]:
    page, kind = thread.comments, dict[str, dict[str, wire.Connection[wire.ThreadComment]]]
    for _ in range(MAX_PAGES):
        # A pending comment is a draft of the token's own user.
        yield from (_comment(session, one) for one in page.nodes if one and one.state != "PENDING")
        if not (after := _next(page.page_info)):
            return
        page = session.api.query(_MORE_COMMENTS + _COMMENTS, kind, id=thread.id, after=after)["node"]["comments"]
    raise session.api.passing("A review thread has no end.")


def _comment(session: RepositorySession, comment: wire.ThreadComment) -> Comment:
    author = comment.author.login if comment.author else ""
    if comment.author and comment.author.kind == "Bot":  # GraphQL drops this, and a person may have the bare name
        author = f"{author.removesuffix('[bot]')}[bot]"
    can_write = session.can_write(author, comment.author_association)
    return Comment(int(comment.full_database_id), comment.url, author, can_write, comment.body)


def _next(page: wire.PageInfo) -> str | None:
    return page.end_cursor if page.has_next_page else None


def _review(session: RepositorySession, review: wire.Review) -> Review:
    can_write = session.can_write(review.author, review.author_association)
    return Review(review.id, review.html_url, review.author, can_write, review.body or "", review.state.lower())


def _pull(pull: wire.PullRequest) -> PullRequest:
    return PullRequest(
        number=pull.number,
        url=pull.html_url,
        state="merged" if pull.merged_at else "open" if pull.state == "open" else "closed",
        draft=pull.draft,
        head_sha=pull.head.sha,
        base=pull.base.ref,
        mergeable=pull.mergeable,
        mergeable_state=pull.mergeable_state,
        marked=is_marked(pull.body or ""),
        trial_merge=pull.merge_commit_sha if pull.mergeable else None,  # until that is known, it is an earlier one
        rebaseable=pull.rebaseable,
    )
