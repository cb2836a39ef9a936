import sys
from datetime import UTC, datetime, timedelta

import pytest

from goalkeeper.errors import BadInput
from goalkeeper.providers.base import Surroundings
from goalkeeper.providers.github import transport
from goalkeeper.providers.github.address import parse_repository
from goalkeeper.providers.github.ci import GetChecks
from goalkeeper.providers.github.failures import BadToken, NoPermission, NotFound, Passing, RateLimited, Rejected
from goalkeeper.providers.github.issues import GetComments, GetIssue, PostComment
from goalkeeper.providers.github.provider import GitHub
from goalkeeper.providers.github.session import GetRepository
from support.github import StandIn, shapes

NOW = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("limit", "wait_s"),
    [
        (("primary", 403, 900), 901),
        (("primary", 429, 900), 901),
        (("secondary", 403, 45), 45),
        (("secondary", 429, 45), 45),
        (("secondary", 403, None), 60),
    ],
)
def test_a_limit_says_when_to_come_back_by_our_own_clock(hub, repo, at, tmp_path, limit, wait_s):
    github = GitHub(Surroundings(tmp_path, hub.env, lambda: NOW))
    hub.now = lambda: NOW - timedelta(hours=5)
    hub.limit(*limit)
    with pytest.raises(RateLimited) as failure:
        github.act(PostComment(at, repo.issue().number, "Hello"), "key")
    assert (failure.value.retry_at - NOW).total_seconds() == wait_s
    assert not failure.value.may_have_acted
    assert len(hub.calls) == 1


def test_each_failure_has_its_type_and_never_shows_the_token(github, hub, at):
    for status, kind in {401: BadToken, 403: NoPermission, 404: NotFound, 500: Passing, 503: Passing}.items():
        hub.fail(status=status, message=f"No {hub.token}\x1b[2J")
        with pytest.raises(kind) as failure:
            github.observe(GetRepository(at))
        assert hub.token not in str(failure.value)
        assert str(failure.value).isprintable()
        assert (failure.value.retry_at is not None) == (kind is Passing)
    hub.fail("check_runs", 403, "Resource not accessible by personal access token")
    with pytest.raises(NoPermission, match="use a classic one"):
        github.observe(GetChecks(at, "0" * 40))
    hub.fail(status=200, message=None)
    with pytest.raises(Passing, match="could not be read"):
        github.observe(GetRepository(at))


def test_a_write_that_cannot_connect_is_known_not_to_have_happened(github, hub, at):
    hub.close()
    with pytest.raises(Passing) as failure:
        github.act(PostComment(at, 1, "Hello"), "key")
    assert not failure.value.may_have_acted


def test_an_expired_token_is_looked_up_again(hub, at, tmp_path):
    env = hub.env
    github = GitHub(Surroundings(tmp_path, env, hub.now))
    github.observe(GetRepository(at))
    hub.expire_token()
    with pytest.raises(BadToken, match="gh auth login"):
        github.observe(GetRepository(at))
    env |= hub.env
    assert github.observe(GetRepository(at)).full_name == "acme/calc"


def test_pages_are_followed_past_an_empty_one_and_asked_for_conditionally(github, hub, repo, at):
    hub.page_size, hub.empty_page = 2, 2
    issue = repo.issue()
    for number in range(5):
        repo.comment(issue.number, str(number))

    first, again = (github.observe(GetComments(at, 1)) for _ in range(2))

    assert [comment.body for comment in first] == list("01234")
    assert again == first
    assert [call.status for call in hub.calls if call.name == "comments"] == [200] * 4 + [304] * 4


def test_a_full_page_that_gains_a_next_one_is_not_taken_for_unchanged(github, hub, repo, at, monkeypatch):
    monkeypatch.setattr(transport, "PAGE_SIZE", 1)
    repo.comment(repo.issue().number, "First")
    assert len(github.observe(GetComments(at, 1))) == 1
    repo.comment(1, "Second")
    assert len(github.observe(GetComments(at, 1))) == 2


def test_the_token_does_not_follow_a_redirect_to_another_site(github, hub, at, tmp_path):
    with StandIn(tmp_path / "other") as other:
        hub.fail(status=301, message="Moved", headers={"Location": f"{other.url}/api/v3/repos/acme/calc"})
        with pytest.raises(NotFound, match="outside its API"):
            github.observe(GetRepository(at))
        assert other.calls == []


def test_the_missing_extra_is_named(github, at, monkeypatch):
    monkeypatch.setitem(sys.modules, "githubkit", None)
    with pytest.raises(BadInput, match="pip install"):
        github.observe(GetRepository(at))


@pytest.mark.parametrize("wrong", [{"number": "one"}, {"no_such_field": 1}])
def test_the_stand_in_fails_a_test_whose_reply_breaks_the_schema(tmp_path, monkeypatch, wrong):
    hub, right = StandIn(tmp_path), shapes.issue
    monkeypatch.setattr(shapes, "issue", lambda item: right(item) | wrong)
    repo = hub.repo()
    with pytest.raises(Rejected):
        GitHub(Surroundings(tmp_path, hub.env, hub.now)).observe(
            GetIssue(parse_repository(repo.url), repo.issue().number)
        )
    with pytest.raises(AssertionError, match=next(iter(wrong))):
        hub.close()
