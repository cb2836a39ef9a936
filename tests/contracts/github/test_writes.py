import subprocess

import pytest

from goalkeeper.providers.github.failures import HeadMoved, Passing, Rejected
from goalkeeper.providers.github.issues import FileIssue, GetComments, PostComment
from goalkeeper.providers.github.pulls import DescribePullRequest, GetPullRequest, MergePullRequest, OpenPullRequest


@pytest.fixture
def writes(github, hub, repo, at):
    repo.push("new", {"a": "a\n"})
    sha = repo.push("fix", {"calc.py": "two\n"})
    repo.pull("fix", author=hub.login)
    return {
        "open_pull": OpenPullRequest(at, "new", "main", "Title", "Body"),
        "update_pull": DescribePullRequest(at, 1, "Body"),
        "comment": PostComment(at, 1, "Body"),
        "file_issue": FileIssue(at, "Title", "Body", since=hub.now()),
        "merge": MergePullRequest(at, 1, sha, "squash"),
    }


@pytest.mark.parametrize("fault", ["502", "no answer"])
def test_a_write_that_happened_is_not_repeated_and_is_found(github, hub, repo, writes, fault):
    for name, write in writes.items():
        hub.fail(name, after=True) if fault == "502" else hub.after(name, lambda: "drop")
        assert not github.read_back(write, name).met
        with pytest.raises(Passing) as failure:
            github.act(write, name)
        assert failure.value.may_have_acted
        assert github.read_back(write, name).text.startswith(repo.url)
        assert (hub.count(name), hub.writes[name]) == (1, 1)
    assert repo.read("calc.py") == "two"


def test_a_marker_counts_only_from_us_and_only_for_its_own_write(github, hub, repo, at, writes):
    write = writes["comment"]
    github.act(write, "one")
    (ours,) = repo.items[1].comments
    github.act(PostComment(at, 1, f"It said:\n{ours.body}"), "two")
    repo.comment(1, "> " + ours.body.replace("\n", "\n> "))
    assert [comment.marked for comment in github.observe(GetComments(at, 1))] == [True, True, False]
    assert [github.read_back(write, marker).met for marker in ("one", "two", "three")] == [True, True, False]

    ours.author = "stranger"

    assert not github.read_back(write, "one").met


def test_a_long_body_keeps_its_markers_and_loses_the_token(github, hub, repo, at, writes):
    github.act(writes["open_pull"], "open")
    updates = {marker: DescribePullRequest(at, 2, f"{hub.token} {'é' * 70_000}") for marker in ("one", "two")}
    for marker, update in updates.items():
        github.act(update, marker)

    assert [github.read_back(update, marker).met for marker, update in updates.items()] == [False, True]
    assert github.read_back(writes["open_pull"], "open").met
    assert repo.items[2].body.startswith("[redacted] é")


def test_opening_twice_while_the_list_lags_makes_one(github, hub, repo, at, writes):
    hub.lag = 4
    github.act(writes["open_pull"], "open")
    assert not github.read_back(writes["open_pull"], "open").met
    with pytest.raises(Passing):
        github.act(writes["open_pull"], "open")
    assert github.read_back(writes["open_pull"], "open").met
    with pytest.raises(Rejected, match="already exists for acme:fix"):
        github.act(OpenPullRequest(at, "fix", "main", "Title", "Body"), "another")
    assert hub.writes == {"open_pull": 1}


def test_only_the_expected_head_is_merged_or_taken_as_merged(github, repo, at, writes):
    sha = repo.push("fix", {"b": "b\n"})
    with pytest.raises(HeadMoved):
        github.act(writes["merge"], "")
    merge, repo.required = MergePullRequest(at, 1, sha, "merge"), ["test"]
    with pytest.raises(Passing):  # mergeable is not known yet
        github.act(merge, "")
    with pytest.raises(Rejected, match="Required status check"):
        github.act(merge, "")
    repo.run(sha, "success")

    github.act(merge, "")
    github.act(merge, "")

    assert [github.read_back(one, "").met for one in (merge, writes["merge"])] == [True, False]
    assert (github.observe(GetPullRequest(at, 1)).state, repo.items[1].merge_commit) == ("merged", repo.head("main"))


def test_a_renamed_repository_is_followed_by_reads_and_writes(github, hub, repo, writes):
    hub.rename(repo, "other/name")
    github.act(writes["open_pull"], "open")
    assert github.read_back(writes["open_pull"], "open").met
    assert hub.writes == {"open_pull": 1}


def test_git_reaches_the_stand_in_by_its_clone_url(hub, repo, owner):
    hub.before("push", lambda: "drop")
    push = ["git", "push", repo.clone_url, "HEAD:refs/heads/fix"]
    assert subprocess.run(push, cwd=owner.repo, env=owner.env, capture_output=True).returncode
    assert repo.head("fix") is None
    owner.git(*push[1:])
    owner.git("fetch", repo.clone_url, "main")
    assert (hub.writes, repo.head("fix")) == ({"push": 1}, owner.git("rev-parse", "HEAD").strip())
