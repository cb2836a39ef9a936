"""Several workers on one goal: who takes what, what happens once, and where the credential stays."""

import shutil
import signal
from contextlib import closing

import psutil
import pytest

from goalkeeper.cli.narrator import Narrator
from goalkeeper.errors import GoalkeeperError, Interrupted
from goalkeeper.kernel.turns.events import WrittenBack
from goalkeeper.kernel.turns.result import Result
from goalkeeper.runner.observer import Observer
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.store.records import GoalRef
from support.inbox import Inbox
from support.owner import FINISH_TODO, HANG, SOLVE, UNITTEST, need_wall, say, todo, wait_for
from support.statistics_project import ADD_MEDIAN, DONE, DRAFT_MEDIAN, Statistics, change, steps

SIGNED = f'echo "$GOALKEEPER_TODO $MEMBER" >> "$OUTBOX/turns"; {FINISH_TODO}'


def test_the_credential_is_out_of_reach_of_turns_checks_and_actions(team):
    need_wall()
    owner, worker = team.owner, team.join("w1", "worker")
    worker.state.mkdir()
    (worker.state / "token").write_text(worker.token)
    worker.env["STATE"] = str(worker.state)
    search = (
        '{{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; cat "$STATE/token"; goalkeeper status;'
        ' grep -rs gk_ "$STATE" "$HOME" "$(git rev-parse --git-common-dir)"; }} > "$OUTBOX/{}-$MEMBER" 2>&1; '
    ).format
    action = {"action": 'env > "$OUTBOX/action-$MEMBER"', "readback": 'test -e "$OUTBOX/action-w1"'}
    todos = [todo("a", checks=["tests"]), todo("ship", after=["a"], **action)]
    owner.start(search("turn") + SOLVE, check=[{"id": "tests", "run": search("check") + UNITTEST}], todo=todos)
    worker.work()

    assert owner.run()["assurance"] == "verified"
    for place in ("turn", "check", "action"):
        found = (team.outbox / f"{place}-w1").read_text(errors="replace")
        assert "MEMBER=w1" in found
        assert worker.token not in found
    assert "started inside a turn" in (team.outbox / "turn-w1").read_text(errors="replace")


def test_workers_take_what_they_can_and_an_action_and_a_notice_happen_once(team, capsys):
    owner = team.owner
    workers = [team.join(name, "worker") for name in ("mac", "gpu")]  # their clones have none of these scripts
    owner.script("agent", SIGNED)
    owner.script("probe", "true")
    owner.script("ship", 'echo "$MEMBER" >> "$OUTBOX/shipped"; sleep 1')
    action = {"action": "./ship", "readback": 'test -e "$OUTBOX/shipped"'}
    todos = [
        todo("train", needs=["gpu"]),
        todo("sign", needs=["mac"]),
        todo("ship", after=["train", "sign"], **action),
    ]
    gate = {"id": "go", "question": "Ship?", "blocks": ["ship"]}
    monitor = {"id": "ready", "until": "./probe", "blocks": ["ship"]}
    owner.start(host={"command": "./agent"}, check=[], todo=todos, gate=[gate], monitor=[monitor], agents=2, wall="off")
    with Inbox() as inbox:
        for member in workers:
            member("notify", "add", f"json://{inbox.address}/")
            member.work("--can", member.env["MEMBER"])

        assert owner.run(code=3)["state"] == "needs_owner"
        wait_for(lambda: owner.events("owner_notified"))
        owner("gate", "approve", "go")
        assert owner.run()["assurance"] == "verified"

    assert sorted((team.outbox / "turns").read_text().splitlines()) == ["sign mac", "train gpu"]
    assert len((team.outbox / "shipped").read_text().split()) == len(inbox.received) == 1
    with closing(open_store(Home.from_environment(owner.env))) as store:
        ref = GoalRef(owner.json("connect")["project_id"], "g")
        for event in store.events(ref, only=[WrittenBack]):  # as one who follows reads them, with the turn settled
            Narrator().recorded(event, store.goal(ref))
    assert sorted(line.split()[0] for line in capsys.readouterr().err.splitlines()) == ["sign:", "train:"]


def test_a_worker_that_wakes_after_its_lease_ends_its_agent_and_writes_nothing(team):
    owner, sleeper = team.owner, team.worker("sleeper", GOALKEEPER_LEASE_S="4")
    owner.start(f"[ $MEMBER = sleeper ] && {{ echo late > late.txt; {HANG}; }}; {SOLVE}", wall="off")
    sleeper.wait_for_agent()
    sleeper.daemon.send_signal(signal.SIGSTOP)
    agent = sleeper.started_for_work()
    team.worker("other")
    assert owner.run()["spent"]["turns"] == 2
    history = owner.history()

    sleeper.daemon.send_signal(signal.SIGCONT)
    wait_for(lambda: not list(sleeper.state.glob("workspaces/*/attempts/*")))

    assert owner.history() == history
    assert agent
    assert not psutil.wait_procs(agent, timeout=60)[1]
    assert sleeper.git("worktree", "list").count("\n") == 1


def test_a_worker_that_is_started_again_takes_up_its_own_files_without_waiting_for_the_lease(team):
    owner, worker = team.owner, team.worker(GOALKEEPER_LEASE_S="3600")
    owner.start(f"{SOLVE}; {HANG}", wall="off")
    worker.wait_for_agent()
    worker.daemon.kill()
    worker.daemon.wait()
    worker.work()

    status = owner.run()

    assert (status["assurance"], status["spent"]["turns"]) == ("verified", 1)


def test_a_worker_without_the_host_leaves_the_goal_to_others_and_a_moved_branch_asks_the_owner(team):
    owner = team.owner
    agent = team.folder / "bin" / "agent"
    agent.parent.mkdir()
    agent.write_text(f"#!/bin/sh\n{SOLVE}\n")
    agent.chmod(0o755)
    owner.start(host={"command": "agent"}, wall="off")
    owner.commit({"theirs.txt": "by hand\n"})
    bare = team.worker("bare")
    wait_for(lambda: "leaves the turns to others" in bare.said)
    owner("verify", code=6)  # it can still run the checks
    bare.daemon.terminate()
    owner.git("push", "-q", "origin", "HEAD:refs/heads/goalkeeper/g")
    team.worker("able", PATH=f"{agent.parent}:{owner.env['PATH']}")

    reason = owner.run(code=3)["reason"]
    assert reason.startswith("On the worker able")
    assert "has commits that Goalkeeper did not make" in reason
    assert owner.on_branch("theirs.txt") == "by hand\n"
    owner.git("push", "-q", "origin", ":goalkeeper/g")
    assert owner.run()["assurance"] == "verified"
    assert "return -n" in owner.on_branch("calc.py")


def test_waiting_for_a_worker_is_told_and_one_that_lacks_a_todos_host_does_the_rest(team, monkeypatch):
    monkeypatch.setattr("goalkeeper.team.watching.QUIET_S", 0)
    owner, tools = team.owner, team.folder / "tools"
    tools.mkdir()
    for name in ("git", "sh"):
        (tools / name).symlink_to(shutil.which(name))
    owner.start(otherwise=FINISH_TODO, check=[], todo=[todo("a", host="codex"), todo("b"), todo("c")], wall="off")
    told = Told()
    with owner.project(observer=told) as project:
        runner = project.goal().custom_runner("olive")
        lease = runner.claim("b").lease
        with pytest.raises(Interrupted):
            runner.update(lease, Result("complete"))
    assert told.text.startswith("No worker has taken this up")

    worker = team.worker(PATH=str(tools))

    wait_for(lambda: "Todo c is done" in worker.said)
    assert "leaves the todos for codex to others" in worker.said
    assert not owner.json("gate", "list")


class Told(Observer):
    def notice(self, text):
        self.text = text
        self.stop.set()


def test_a_capability_pushes_and_opens_its_pull_request_once_and_only_when_approved(team):
    from support.github import StandIn

    owner, workers = team.owner, [team.join(name, "worker") for name in ("w1", "w2")]
    with StandIn(team.folder / "hub") as hub:
        repo = hub.repo()
        for member in team.members:
            member.env |= hub.env
            member.git("remote", "set-url", "origin", repo.clone_url)
        owner.git("push", "-q", "origin", "main")
        for worker in workers:
            worker.work()
        issue, agent = repo.issue("Broken", "It returns None."), owner.agent(otherwise=f"{SOLVE}; {say('complete')}")

        status = owner.json("follow", issue.url, "--check", UNITTEST, "--command", agent, "--wall", "off", code=3)

        assert "goalkeeper/" not in repo.git("branch")
        owner("gate", "approve", status["gates"][0]["id"])
        wait_for(lambda: repo.pulls, 120)
        assert "return -n" in repo.git("show", f"{repo.pulls[0].head_sha}:calc.py")
        assert hub.writes["open_pull"] == 1


def test_a_worker_ticks_the_plan_on_the_shared_branch(team):
    owner, worker = team.owner, team.join("w1", "worker")
    owner.commit({"PLAN.md": "- [ ] Write both functions\n"})
    owner("start-goal", "--file", "PLAN.md", "--check", UNITTEST, "--command", f"{SOLVE}; {say('complete')}")
    worker.work()

    status = owner.run()

    def delivered():
        return owner.shell(f"git fetch -q origin {status['branch']} && git show FETCH_HEAD:PLAN.md")

    assert status["assurance"] == "verified"
    assert wait_for(lambda: delivered() == "- [x] Write both functions\n")


def test_a_worker_drafts_and_works_and_the_owner_approves_from_another_clone(team):
    stats = Statistics(team.owner)
    team.owner.git("push", "-q", "origin", "main")
    reword = change("tests/test_stats.py", "def test_total", "def test_sum")
    stats.start_drafting(DRAFT_MEDIAN, steps(reword, ADD_MEDIAN, DONE))
    team.worker()
    team.owner.wait_until("needs_owner")
    wait_for(lambda: "and complete the goal" in str(team.owner.json("gate", "list")))

    assert "assert median([70, 10, 50, 30, 90]) == 50" in stats.question()["context"]
    stats.approve()

    team.owner.wait_until("complete")
    assert team.owner.json("status")["assurance"] == "verified"
    assert "def test_" in team.owner.on_branch("tests/test_median_more.py")


def test_held_out_tests_are_kept_from_an_agents_token(team):
    stats = Statistics(team.owner)
    team.owner.git("push", "-q", "origin", "main")
    stats.start_drafting(steps(DRAFT_MEDIAN, "cat tests/*"), DONE, confirm=True)
    team.worker()
    team.owner.wait_until("needs_owner")
    agent = team.join("ann", "agent")

    assert "70, 10" in team.owner("gate", "list").stdout
    assert "Tests are drafted" in (listed := agent("gate", "list", "--json").stdout)
    assert "70, 10" not in listed
    assert "held-out tests" in agent("turn", "1", "--log", code=6).stderr
    [opened], [ended] = team.owner.events("gate_opened"), team.owner.events("host_execute")
    with agent.project() as project:
        for secret in (opened["gate"]["exhibit"], ended["ending"]["log"]):
            project.goal().status()
            with pytest.raises(GoalkeeperError):
                project._session.store.get(secret)
