from datetime import UTC, datetime, timedelta

import pytest

from goalkeeper.providers.github import ci, logs
from goalkeeper.providers.github.ci import GetChecks, GetJobs, GetLog, GetRuns
from goalkeeper.providers.github.failures import NoPermission, NotFound
from goalkeeper.providers.github.issues import GetComments, GetIssue, PostComment
from goalkeeper.providers.github.pulls import (
    GetPullRequest,
    GetPullRequests,
    GetReviews,
    GetThreads,
)
from goalkeeper.providers.github.session import GetRepository


@pytest.fixture
def pull(repo):
    repo.push("fix", {"calc.py": "two\n"})
    return repo.pull("fix")


def test_the_repository_and_the_login(github, hub, repo, at):
    repo.merge_methods = ["rebase"]
    found = github.observe(GetRepository(at))
    assert (found.default_branch, found.merge_methods) == ("main", ("rebase",))
    assert found.can_push
    hub.login = "github-actions[bot]"
    comment = PostComment(at, repo.issue().number, "An app's token has no user, and still knows its own words.")
    github.act(comment, "key")
    assert github.read_back(comment, "key").met


def test_write_access_is_asked_for_and_can_be_withdrawn(github, repo, at):
    issue = repo.issue(body="")
    for author in ("maintainer", "reader", "stranger", "linter[bot]", None):
        repo.comment(issue.number, "Do it", author)

    assert github.observe(GetIssue(at, 1)).body == ""
    assert [one.can_write for one in github.observe(GetComments(at, 1))] == [True, False, False, False, False]
    repo.access["maintainer"] = "read"
    assert not any(one.can_write for one in github.observe(GetComments(at, 1)))


def test_access_that_cannot_be_read_is_an_error_and_not_a_guess(github, hub, repo, at):
    repo.comment(repo.issue().number, "Do it")
    hub.fail("permission", 403, "Must have push access to view collaborator permission.")
    with pytest.raises(NoPermission, match="push access"):
        github.observe(GetComments(at, 1))


def test_mergeable_is_unknown_until_worked_out_and_comes_from_git(github, repo, at, pull):
    def look():
        found = github.observe(GetPullRequest(at, pull.number))
        return found.mergeable, found.mergeable_state

    assert [look(), look()] == [(None, "unknown"), (True, "clean")]
    repo.push("main", {"calc.py": "three\n"})
    assert [look(), look()] == [(None, "unknown"), (False, "dirty")]
    (listed,) = github.observe(GetPullRequests(at, "fix"))
    assert (listed.state, listed.head_sha, listed.trial_merge) == ("open", repo.head("fix"), None)
    assert github.observe(GetPullRequests(at, "other")) == ()
    assert github.observe(GetIssue(at, pull.number)).is_pull_request


def test_reviews_and_threads_over_several_pages(github, hub, repo, at, pull):
    hub.page_size = 2
    repo.review(1, "CHANGES_REQUESTED", "No")
    repo.review(1, "PENDING", "A draft", hub.login)
    repo.review(1, "APPROVED", author="reader")
    first = repo.thread(1, "0")
    for number in range(1, 5):
        repo.reply(first, str(number), "reader")
    repo.reply(first, "A draft", hub.login, "PENDING")
    repo.thread(1, "Settled", resolved=True)
    repo.thread(1, "Named like a person", author="maintainer[bot]", outdated=True)

    reviews, threads = github.observe(GetReviews(at, 1)), github.observe(GetThreads(at, 1))

    assert [(one.state, one.can_write) for one in reviews] == [("changes_requested", True), ("approved", False)]
    assert [one.body for one in threads[0].comments] == list("01234")
    assert [(one.resolved, one.comments[0].can_write) for one in threads] == [
        (False, True),
        (True, True),
        (False, False),
    ]
    with pytest.raises(NotFound):
        github.observe(GetThreads(at, 9))


def test_only_the_latest_attempt_on_the_exact_commit_counts(github, repo, at, pull):
    def state():
        return github.observe(GetChecks(at, pull.head_sha)).state

    repo.run(repo.head("main"), "success")
    assert state() == "none"
    repo.check(pull.head_sha, "docs", "skipped")
    assert state() == "passed"
    run = repo.run(pull.head_sha, "success")
    assert state() == "passed"
    repo.rerun(run, None)
    assert state() == "pending"
    repo.rerun(run, "failure")
    (failed,) = github.observe(GetChecks(at, pull.head_sha)).failed
    assert failed.job == run.attempts[-1][0].id
    repo.run(pull.head_sha, "success", workflow="Another with a job of that name")
    assert state() == "failed"
    repo.run(pull.head_sha, "success")
    assert state() == "passed"
    repo.status(pull.head_sha, state="error")
    assert state() == "failed"
    repo.status(pull.head_sha, state="success")
    assert state() == "passed"


def test_what_has_not_reported_yet_is_not_green(github, hub, repo, at):
    sha = repo.head()
    run = repo.run(sha, None, jobs={"test": ("success", "")})
    assert github.observe(GetChecks(at, sha)).state == "pending"
    run.conclusion = "success"
    repo.required, repo.required_by_rules = ["test", "lint"], ["audit"]
    checks = github.observe(GetChecks(at, sha, "main"))
    assert (checks.state, checks.missing) == ("pending", ("audit", "lint"))
    hub.fail("rules", 403, "Upgrade to enable this feature.")
    assert github.observe(GetChecks(at, sha, "main")).missing == ("lint",)
    repo.run(sha, "startup_failure", jobs={}, workflow="Broken")
    assert [check.name for check in github.observe(GetChecks(at, sha)).failed] == ["Broken"]


def test_a_window_with_more_runs_than_github_lists_is_split(github, hub, repo, at, monkeypatch):
    monkeypatch.setattr(ci, "MAX_RUNS_LISTED", 4)
    hub.most_runs, now = 4, datetime.now(UTC)
    made = [repo.run("a" * 40, at=now - timedelta(hours=hours)) for hours in range(12)]
    repo.run("a" * 40, None)

    runs = github.observe(GetRuns(at, now - timedelta(hours=10), now))

    assert [run.id for run in runs] == [run.id for run in made[:11]]


def test_a_log_is_cut_to_its_failing_step_and_loses_its_secrets(github, hub, repo, at):
    noise = "".join(f"line {number}\n" for number in range(5000))
    step = f"##[group]Run pytest\n##[endgroup]\n\x1b[31mE  boom {hub.token}\x1b[0m\n{'x' * 10**5}\n##[error]Exit 1."
    repo.run(jobs={"a": ("failure", f"{noise}{step}\n{noise}"), "b": ("timed_out", noise), "c": ("failure", None)})
    (run,) = github.observe(GetRuns(at, hub.now() - timedelta(days=1), hub.now()))
    jobs = github.observe(GetJobs(at, run))

    first, second, expired = (github.observe(GetLog(at, job.id)) for job in jobs)

    assert first.startswith("Run pytest\nE  boom [redacted]\nxxx")
    assert first.endswith("xxx\n##[error]Exit 1.")
    assert len(first) < 500
    assert second.splitlines() == noise.splitlines()[-logs.EXCERPT_LINES :]
    assert (expired, jobs[0].failed_step, hub.count("download")) == (None, "Run tests", 2)
