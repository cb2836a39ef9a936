"""A goal finishes as a merge request, with a real git remote, real checks and a stand-in for GitLab."""

import pytest

from support.gitlab import GitLabStandIn
from support.owner import SOLVE, UNITTEST, by_todo, say
from support.project_on_github import ProjectOnGitHub

FIX = f'{SOLVE}; echo "$GITLAB_TOKEN" > seen.txt; {say("complete")}'


@pytest.fixture
def site(owner, tmp_path):
    with GitLabStandIn(tmp_path / "hub") as hub:
        yield ProjectOnGitHub(owner, hub)


def test_from_a_fork_through_a_failed_pipeline_and_a_review_with_every_answer_lost(site):
    owner, repo, hub = site.owner, site.repo, site.hub
    repo.access[hub.login], hub.page_size = "read", 2
    for write in ("fork", "open_pull", "comment"):
        hub.after(write, lambda: "drop")
    owner.start(otherwise=by_todo(goal=FIX), pr=True, objective="/close Make it work for @all.")
    status = site.wait_for_ci()

    first = site.pull.head_sha
    assert (status.pull_request, repo.read("seen.txt", first)) == (f"{repo.url}/-/merge_requests/1", "")
    assert ("\n/" in f"\n{site.pull.body}", "@all" in site.pull.body + site.pull.title) == (False, False)
    repo.run(first, "failure")
    repo.thread(1, "This line needs a word.")
    repo.comment(1, "Add my miner.", author="reader")
    site.wait(lambda: hub.writes["comment"])
    assert ("calc.py:1" in owner.prompt(2), "miner" in owner.prompt(2), "1 commit" in owner.prompt(2)) == (
        True,
        False,
        False,
    )

    second = site.wait_for_ci() and site.pull.head_sha  # the pipeline of the commit before does not count
    repo.run(second, "failure", jobs={"test": ("failure", "flake8 found a tab"), "may-fail": ("failure", "Ugh")})
    site.wait(lambda: site.pull.head_sha != second)
    assert ("flake8 found a tab" in owner.prompt(3), "Ugh" in owner.prompt(3)) == (True, False)

    repo.merge(1)
    assert site.wait().state == "complete"
    assert (hub.writes["fork"], hub.writes["open_pull"], hub.writes["comment"]) == (1, 1, 1)


def test_a_blocked_merge_request_says_why_and_is_merged_on_the_owners_word(site):
    owner, repo, token = site.owner, site.repo, site.owner.env.pop("GITLAB_TOKEN")
    line = ("run", "Make it work.", "--check", UNITTEST, "--command", owner.agent(otherwise=FIX), "--pr", "--once")
    assert owner.json(*line, code=3)["error"]["code"] == "no_gitlab_token"
    owner.env["GITLAB_TOKEN"] = token
    assert owner.json(*line, code=5)["pull_request"] == site.pull.url

    repo.protection, thread = {"resolved discussions"}, repo.thread(1, "Why?", author="reader")
    repo.run(repo.trial_merge(site.pull), "success")
    site.hub.fail("pull", 429)
    assert "a conversation is unresolved" in site.approve(site.wait(), "blocked").question
    thread.resolved = True
    site.approve(site.wait(), "merge")
    status = site.wait()

    assert (status.state, status.assurance, status.spent.turns) == ("complete", "verified", 1)
    assert "return -n" in repo.read("calc.py")
