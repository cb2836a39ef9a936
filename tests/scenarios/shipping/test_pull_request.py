"""Any goal finishes as a pull request, with a real git remote, real checks and a stand-in for GitHub."""

import re

from support.owner import SOLVE, TESTS, UNITTEST, by_todo, say
from support.roles import by_kind
from support.statistics_project import drafts, requirement, steps, write

FIX = f"{SOLVE}; seq 9000 > uv.lock; {say('complete', summary='Fixes #7, says @everyone')}"


def test_from_a_fork_with_the_owners_new_test_through_ci_and_a_review(site):
    owner, repo = site.owner, site.repo
    repo.access[site.hub.login] = "read"
    owner.commit({"notes.txt": "Committed."})
    owner.git("push", "-q", str(repo.git.path), "main")
    owner.write({"test_more.py": TESTS.replace("Calc", "More"), "notes.txt": "Private.", "draft.txt": "Private."})
    agent = owner.agent(otherwise=by_todo(goal=FIX))
    check = f'echo 1 > "$GOALKEEPER_ARTIFACTS/home.png"; {UNITTEST}'
    site.hub.after("fork", lambda: "drop")

    owner("run", "Make it work.", "--check", check, "--command", agent, "--pr", "--once", code=5)
    status = site.wait()
    assert (status.gates[0].context, repo.fork.git.branches()) == ("Your changes to test_more.py", {})
    site.approve(status, "push")
    status = site.wait_for_ci()

    first, body = site.pull.head_sha, site.pull.body
    assert (status.pull_request, site.pull.branch) == (site.pull.url, "keeper:goalkeeper/make-it-work")
    assert (repo.read("notes.txt", first), "draft.txt" in repo.git("ls-tree", first)) == ("Committed.", False)
    assert "Tests and their settings: `test_more.py`" in body
    assert "It left `home.png`" in body
    assert "Lock files: `uv.lock`" in body
    assert "2 uncommitted files" in body
    assert ("#7" in body, "@everyone" in body, len(body) < 1500) == (False, False, True)

    repo.run(first, "failure", "AssertionError: flake8 found a tab")
    site.wait(lambda: site.pull.head_sha != first)
    assert "flake8 found a tab" in owner.prompt(2)
    repo.thread(site.pull.number, "This line needs a word.")
    repo.comment(site.pull.number, "Add my miner.", author="stranger")
    site.wait(lambda: site.hub.writes["comment"])
    assert ("needs a word" in owner.prompt(3), "miner" in owner.prompt(3)) == (True, False)

    assert "Waiting for a maintainer to merge" in site.turn_green().reason
    repo.merge(site.pull.number)
    status = site.wait()
    assert (status.state, status.assurance, status.pull_request) == ("complete", "verified", site.pull.url)
    assert (site.hub.writes["fork"], site.hub.writes["open_pull"]) == (1, 1)
    owner("store", "check")


def test_a_goal_that_was_completed_in_place_gets_its_pull_request_from_one_command(site):
    owner, repo = site.owner, site.repo
    owner.write({"draft.txt": "Private."})
    owner("run", "Make it work.", "--check", UNITTEST, "--command", owner.agent(otherwise=FIX))
    assert owner.json("pull-request", "--base", "trunk", code=2)["error"]["code"] == "no_base"
    assert owner.json("status")["state"] == "complete"

    status = owner.json("pull-request")

    assert (status["pull_request"], status["gates"], site.pull.title) == (site.pull.url, [], "Make it work.")
    assert repo.git("diff", "--name-only", f"main...{site.pull.branch}").split() == ["calc.py", "uv.lock"]
    assert repo.git("log", "--format=%s", f"main..{site.pull.branch}") == "Make it work."
    assert owner.json("pull-request")["pull_request"] == site.pull.url
    status = site.merge()
    assert (status.state, status.assurance, status.spent.turns, len(repo.pulls)) == ("complete", "verified", 1, 1)

    owner.agent(otherwise=f"echo Words. > README; {say('complete')}")
    owner("goal", "reopen", "Add a README.")
    site.wait(lambda: len(repo.pulls) == 2)
    assert repo.read("README", site.pull.branch) == "Words."
    owner("store", "check")


def test_nothing_leaves_until_drafted_tests_are_approved_nor_the_owners_commit_until_that_is(site):
    owner = site.owner
    owner.commit({"test_calc.py": TESTS.partition("    def test_double")[0]})
    draft = steps(write("test_new.py", TESTS), drafts(requirement("works", tests=["test_new.py"])))
    command = owner.agent(otherwise=by_kind(draft=draft, work=FIX))
    owner("run", "Make it work.", "--check", UNITTEST, "--command", command, "--drafter", "shell", code=3)

    status = owner.json("pull-request")
    assert (status["pull_request"], site.hub.writes) == (None, {"push": 1})  # the owner's own
    owner("gate", "approve", status["gates"][0]["id"])
    status = site.wait()
    assert re.fullmatch(r"Your commit \w+ owner", site.approve(status, "push").context)
    site.wait_for_ci()

    assert "test_negate" in site.repo.read("test_new.py", site.pull.branch)
    assert "drafted as `test_new.py`, and approved" in site.pull.body


def test_a_pull_request_takes_the_place_of_an_open_sign_off(site):
    owner = site.owner
    asked = owner.json("run", "Make it work.", "--no-check", "--command", owner.agent(otherwise=FIX), code=3)

    status = owner.json("pull-request")

    assert ([gate["kind"] for gate in asked["gates"]], status["pull_request"]) == (["signoff"], site.pull.url)


def test_work_that_was_done_in_place_is_pushed_under_a_message_that_closes_nothing(site):
    site.owner("run", "Fix #7", "--check", UNITTEST, "--command", site.owner.agent(otherwise=FIX))

    site.owner("pull-request")

    assert site.repo.git("log", "--format=%s", f"main..{site.pull.branch}") == "Fix item #7"
