"""What people say on an issue or a pull request. Only those who may push to the repository are heard."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from goalkeeper.capabilities.base import Observe
from goalkeeper.providers.github.address import Address
from goalkeeper.providers.github.issues import GetComments
from goalkeeper.providers.github.pulls import GetThreads
from goalkeeper.providers.github.values import Comment, Review
from goalkeeper.sandbox.capture import clip

COMMENT_BYTES = 6_000
ROOM_BYTES = 50_000  # of one todo; what does not fit goes into the next


class Feedback(NamedTuple):
    id: str
    url: str
    text: str


def in_conversation(observe: Observe, repository: Address, number: int) -> Iterator[Feedback]:
    for comment in filter(_counts, observe(GetComments(repository, number))):
        yield _feedback(f"comment-{comment.id}", comment, "wrote")


def in_review(observe: Observe, repository: Address, number: int, reviews: Iterable[Review]) -> Iterator[Feedback]:
    for review in reviews:
        asks = review.state == "changes_requested" or (review.state == "commented" and review.body.strip())
        if review.can_write and asks:
            yield _feedback(f"review-{review.id}", review, f"reviewed ({review.state.replace('_', ' ')})")
    for thread in observe(GetThreads(repository, number)):
        place = f"{thread.path}:{thread.line}" if thread.line else thread.path
        for comment in filter(_counts, () if thread.resolved else thread.comments):
            yield _feedback(f"thread-{comment.id}", comment, f"wrote at {place}")


def objectors(reviews: Iterable[Review]) -> list[str]:
    """Give the reviewers whose last word is a request for changes."""
    verdicts = {review.author: review.state for review in reviews if review.can_write and review.state != "commented"}
    return [author for author, state in verdicts.items() if state == "changes_requested"]


def unheard(said: Iterable[Feedback], heard: Iterable[str], room_bytes: int = ROOM_BYTES) -> list[Feedback]:
    known, found = set(heard), []
    for comment in (comment for comment in said if comment.id not in known):
        if (room_bytes := room_bytes - len(comment.text.encode(errors="replace"))) < 0:
            break
        found.append(comment)
    return found


def _counts(comment: Comment) -> bool:
    return comment.can_write and not comment.marked and bool(comment.body.strip())


def _feedback(name: str, said: Comment | Review, how: str) -> Feedback:
    return Feedback(name, said.url, f"{said.author} {how}:\n{clip(said.body.strip(), COMMENT_BYTES)}")
