"""What gates a merge, by GitHub's rules. Each look is the real planner's, with no goal and no agent behind it."""

import os
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from goalkeeper.capabilities.base import Situation
from goalkeeper.capabilities.shipping.merging import toward_merge
from goalkeeper.capabilities.shipping.planner import ShipmentPlanner
from goalkeeper.capabilities.shipping.state import Route, Shipment
from goalkeeper.providers.github.failures import NoPermission
from goalkeeper.providers.github.pulls import GetPullRequest, MergePullRequest
from goalkeeper.providers.github.session import GetRepository
from goalkeeper.workspace.remote import Remote, RemoteError


@pytest.fixture
def pull(hub, repo):
    hub.unknown_reads = 0
    repo.push("work", {"calc.py": "two\n"})
    return repo.pull("work")


@pytest.fixture
def look(github, at, pull, monkeypatch):
    """The plan, once CI has been as it is for half an hour."""
    monkeypatch.setattr(ShipmentPlanner, "summary", lambda _: "")

    def plan(**route):
        state, began = Shipment(), datetime.now(UTC)
        for now in (began, began + timedelta(minutes=30)):
            at_rest = (pull.head_sha, "", True, True, {}, {}, SimpleNamespace())
            situation = Situation("g", Route(**route), state, now, 0, None, *at_rest)
            planner = ShipmentPlanner(situation, github.observe, at, state)
            made = toward_merge(planner, github.observe(GetPullRequest(at, pull.number)), ())
            state = made.memory
        return made

    return plan


def asked(plan):
    return " ".join(f"{step.question.text} {step.question.context}" for step in plan.steps)


def test_only_required_checks_gate_a_merge(repo, pull, look):
    repo.required = ["test"]
    repo.check(pull.head_sha, "lint", "failure")
    repo.check(pull.head_sha, "slow", None)
    assert (look().tasks, look().status.endswith(": test.")) == ((), True)

    repo.check(pull.head_sha, "test")
    assert "fail, and are not required: lint" in asked(look())
    assert look().steps[0].effect.method == "squash"

    repo.check(pull.head_sha, "test", "failure")
    assert (len(look().tasks), "lint" in look().tasks[0].detail) == (1, False)


def test_a_broken_workflow_is_work_only_while_a_required_check_is_missing(repo, pull, look):
    repo.required = ["test"]
    repo.run(pull.head_sha, "startup_failure", jobs={})
    assert look().tasks
    repo.check(pull.head_sha, "test")
    assert asked(look()).startswith("Merge")


def test_checks_that_were_all_skipped_let_it_merge(repo, pull, look):
    repo.check(pull.head_sha, "docs", "skipped")

    assert "CI skipped every check" in asked(look())


@pytest.mark.parametrize(("conclusion", "jobs"), [("cancelled", None), ("stale", {})])
def test_a_run_with_no_result_costs_no_turn_and_is_asked_about(repo, pull, look, conclusion, jobs):
    repo.required = ["test"]
    repo.run(pull.head_sha, conclusion, jobs=jobs)

    assert (look().tasks, "Will you run it again?" in asked(look())) == ((), True)


def test_a_status_on_the_trial_merge_counts_before_the_heads(repo, pull, look):
    repo.required = ["legacy"]
    repo.status(repo.trial_merge(pull))
    assert asked(look()).startswith("Merge")

    repo.status(pull.head_sha)
    repo.status(repo.trial_merge(pull), state="failure")
    assert look().tasks


def test_a_blocked_pull_request_says_why_and_asks_unless_it_only_waits_for_a_review(repo, pull, look):
    repo.check(pull.head_sha)
    repo.rules = {"pull_request": {"required_approving_review_count": 1}, "required_deployments": None}
    repo.protection = {"requiresConversationResolution"}
    assert (look().status.endswith("to be approved."), look().steps) == (True, ())

    thread = repo.thread(pull.number, "Why?")
    assert f"the conversation at {thread.comments[0].url} is unresolved" in asked(look())
    thread.resolved = True
    repo.review(pull.number, "APPROVED")
    assert "has to be deployed first" in asked(look())
    repo.rules = {"required_signatures": None}
    assert f"commit {pull.head_sha[:10]} has no verified signature" in asked(look())
    pull.signed = True
    assert asked(look()).startswith("Merge")


def test_the_method_is_one_that_the_rules_and_the_commits_allow(github, repo, pull, look):
    repo.check(pull.head_sha)
    repo.rules = {"pull_request": {"allowed_merge_methods": ["rebase", "merge"]}}
    assert look().steps[0].effect.method == "merge"
    assert "allows no squash, but only merge, rebase" in asked(look(merge_method="squash"))

    repo.protection, pull.rebaseable = {"requiresLinearHistory"}, False
    assert "cannot be rebased" in asked(look())
    pull.rebaseable, repo.rules["merge_queue"] = True, None
    assert "merge queue" in asked(look())

    del repo.rules["merge_queue"]
    github.act(look().steps[0].effect, "key")
    assert pull.merge_commit


def test_a_token_without_the_workflow_scope_is_told_so_at_a_push_and_at_a_merge(github, hub, repo, at, pull):
    refusal = (
        "refusing to allow an OAuth App to create or update workflow `.github/workflows/a.yml` without `workflow` scope"
    )
    (repo.git.path / "hooks").mkdir()
    (hook := repo.git.path / "hooks" / "pre-receive").write_text(f"#!/bin/sh\necho '{refusal}'; exit 1\n")
    hook.chmod(0o755)
    hub.fail("merge", 403, refusal)

    with pytest.raises(RemoteError) as pushing:
        Remote(repo.git.path, repo.clone_url, {"PATH": os.environ["PATH"]}).push("work:refs/heads/more")
    with pytest.raises(NoPermission) as merging:
        github.act(MergePullRequest(at, pull.number, pull.head_sha, "squash"), "key")

    assert pushing.value.refused
    assert all("gh auth refresh --scopes workflow" in error.value.hint for error in (pushing, merging))


def test_an_apps_token_is_not_taken_for_one_that_may_not_push(github, hub, at):
    hub.login = "github-actions[bot]"

    assert github.observe(GetRepository(at)).can_push is None
