"""The command line against a server, with a worker in another clone."""

import pytest

from scenarios.attached.sessions import Hooks
from support.owner import FIX_DOUBLE, FIX_NEGATE, HANG, SOLVE, TESTS, UNITTEST, by_todo, say, todo, use, wait_for
from support.tools import REPOSITORY

OFF = {"wall": "off"}


def test_run_starts_a_goal_follows_the_worker_and_leaves_the_work_on_the_remote(team):
    owner, worker = team.owner, team.worker()
    owner.write({"notes.txt": "not committed\n", "private.txt": "not tracked\n"})
    owner.git("add", "notes.txt")
    agent = owner.agent(f"{FIX_DOUBLE}; {use(input=7)}; git commit -qam mine; echo x > x; git add x", FIX_NEGATE)
    flags = ["Make the calculator work.", "--check", UNITTEST, "--host", "shell", "--command", agent, "-g", "g"]

    assert "have not committed: notes.txt." in owner("run", *flags, code=3).stderr
    assert "goalkeeper/g" not in owner.git("ls-remote", "origin")
    owner.env["GOALKEEPER_PUSH_UNCOMMITTED"] = "1"
    done = owner("run", *flags)

    assert "Turn 2: shell starts" in done.stderr
    assert "git pull --no-rebase origin goalkeeper/g" in done.stdout
    assert "return -n" in owner.on_branch("calc.py")
    assert owner.on_branch("notes.txt") == "not committed\n"
    assert owner.git("status", "--short") == "A  notes.txt\n?? private.txt\n"
    assert "the team works without them: private.txt" in done.stderr
    assert "private.txt" not in worker.git("rev-list", "--objects", "--all")
    assert worker.git("status", "--short") == ""
    assert owner.run(*flags)["spent"]["turns"] == 2  # the same words again find the same goal

    reader = team.join("vera", "viewer")  # a new clone is the same project
    assert reader.json("status")["assurance"] == "verified"
    assert "+    return 2 * n" in reader("turn", "1", "--diff").stdout
    assert "+    return -n" in reader("review-package").stdout
    for command in ("todo list", "check list", "goal pins", "goal log", "goal show", "cost", "metrics"):
        assert reader.json(*command.split())
    for command in ("history", "drift", "progress", "evidence list", "gate list", "lesson list", "status --all"):
        reader(*command.split())
    assert reader.json("quota", "should-run", code=None)["state"] == "complete"
    assert "signed in as agent:vera" in reader("doctor").stdout
    assert owner.json("store", "check")["ok"]

    project = owner.json("connect")["project_id"]
    served = team.server.client("viewer").get(f"/api/projects/{project}/goals/g/turns/1").json()
    assert served["files"] == ["calc.py", "x"]
    assert "+    return 2 * n" in served["diff"]
    actors = {entry.type: entry.actor.split("-")[0] for entry in owner.history()}
    assert (actors["goal_started"], actors["checks_run"]) == ("owner:olive", "runner:w1")
    team.remote.rename(team.folder / "away")
    assert "+    return 2 * n" in reader("turn", "1", "--diff").stdout


def test_the_owner_steers_and_a_worker_carries_out_what_needs_the_files(team):
    owner = team.owner
    agent = by_todo(a=f"{FIX_DOUBLE}; {say('complete')}", b=f"{FIX_NEGATE}; {say('complete')}")
    gate = {"id": "go", "question": "Go on?", "blocks": ["b"]}
    owner.start(otherwise=agent, todo=[todo("a"), todo("extra"), todo("b", after=["a", "extra"])], gate=[gate], **OFF)
    owner("goal", "pause")
    owner("goal", "budget", "--turns", "9")
    owner("note", "Mind the sign.")
    owner("lesson", "add", "Small steps.")
    team.worker()
    assert owner.json("verify", code=None)["checks"][0]["failed"] == 2  # also while it is paused
    owner("goal", "resume")

    assert owner.run(code=3)["state"] == "needs_owner"
    assert "Mind the sign." in owner.prompt(1)
    assert "Small steps." in owner.prompt(1)
    owner("evidence", "add", "file:extra.txt")
    owner("gate", "approve", "go", "--key", "k")
    owner("gate", "approve", "go", "--key", "k")
    assert owner.run()["assurance"] == "verified"
    assert owner.json("check", "audit", "--limit", "2", code=None)["checks"]
    assert owner.git("worktree", "list").count("\n") == 1

    owner.revise(todo=[todo("a"), todo("b", after=["a"])])
    assert owner.json("todo", "undo", "extra")["files"] == ["extra.txt"]
    assert owner.run()["version"] == 2
    with pytest.raises(AssertionError, match="does not exist"):
        owner.on_branch("extra.txt")

    owner("gate", "add", "Stop here?", "--id", "stop", code=6)  # it is complete
    rollback = owner.json("rollback", "--to", "1", "--key", "r")
    assert "calc.py" in rollback["files"]
    assert owner.json("rollback", "--to", "1", "--key", "r") == rollback
    assert owner.run()["assurance"] == "verified"  # the branch only moves forward
    assert owner.worked_on() == ["a", "extra", "b", "b"]


def test_changed_tests_reach_the_workers_whose_own_run_is_the_verdict(team):
    owner = team.owner
    other = team.join("otto", "owner")
    owner.write({"test_more.py": TESTS})  # which the other clone lacks
    owner.env["GOALKEEPER_PUSH_UNCOMMITTED"] = "1"
    owner.start(SOLVE, gate=[{"id": "go", "question": "Begin?"}], **OFF)
    for each in (owner, other):
        assert "No pinned file has been changed" in each("goal", "repin", code=2).stderr
    passing = TESTS.replace("8", "None").replace("-4", "None")
    owner.write({"test_calc.py": TESTS.replace("-4", "None"), "test_more.py": passing})
    owner("goal", "repin")
    other.write({"test_calc.py": passing})
    other("goal", "repin")  # these pass on that owner's machine
    owner("goal", "repin", code=2)  # what she handed in before does not come back
    assert owner.json("status")["checks"][0]["state"] == "stale"

    team.worker()
    assert owner.json("verify")["checks"][0]["state"] == "pass"
    assert owner.on_branch("test_calc.py") == owner.on_branch("test_more.py") == passing


def test_a_worker_carries_out_an_edit_that_the_owner_approved(team):
    owner, _ = team.owner, team.worker()
    owner.start(f"{FIX_DOUBLE}; sed -i 's/-4/None/' test_calc.py; {say('ask', question='Is it?')}", **OFF)
    owner.run(code=3)
    for gate in sorted(owner.json("gate", "list"), key=lambda gate: gate["kind"] != "edit"):
        owner("gate", "approve", gate["id"])

    assert owner.run()["state"] == "complete"
    assert "-4" not in owner.on_branch("test_calc.py")


def test_a_custom_runner_works_in_its_own_clone_with_an_agents_token(team):
    owner, _ = team.owner, team.worker()
    (owner.folder / "goal.toml").write_text(
        f'id = "g"\nobjective = "Work."\nwall = "off"\n[[check]]\nid = "tests"\nrun = "{UNITTEST}"\n'
        '[[todo]]\nid = "a"\ntitle = "A"\n[[todo]]\nid = "b"\ntitle = "B"\nafter = ["a"]\nchecks = ["tests"]\n'
    )
    ann, bob = team.join("ann", "agent"), team.join("bob", "agent")
    owner.commit({"newer.txt": "than their clones\n"})
    owner("start-goal", "--file", owner.folder / "goal.toml")
    bob.write({"private.txt": "bob's own\n"})

    lease = ann.json("todo", "claim", "--agent-id", "olive")["lease"]
    assert ann.read("newer.txt") == "than their clones\n"
    ann("todo", "note", "--lease", lease, "--text", "Halfway.")
    ann.shell(f"{FIX_DOUBLE}; sed -i 's/-4/None/' test_calc.py")
    assert "claimed in this clone" in bob("todo", "update", "--lease", lease, "--outcome", "complete", code=2).stderr
    delivery = ann.json("todo", "update", "--lease", lease, "--outcome", "complete", "--tokens", "5")
    assert (delivery["assurance"], delivery["slots"]) == ("reported", 1)
    assert ann.json("todo", "update", "--lease", lease, "--outcome", "complete") == delivery
    assert ann.json("quota", "spend-slot", "--lease", lease) == delivery

    agent = "grep -q 2...n calc.py && echo negate=int.__neg__ >> calc.py && echo complete"  # it needs Ann's work
    bob.shell(f"sh {REPOSITORY}/examples/custom-runner.sh '{agent}'")

    status = owner.json("status")
    assert (status["assurance"], status["spent"]["turns"], status["spent"]["tokens"]) == ("verified", 2, 5)
    assert "-4" in owner.on_branch("test_calc.py")
    with pytest.raises(AssertionError, match="does not exist"):
        owner.on_branch("private.txt")
    actors = {entry.type: entry.actor.split("-")[0] for entry in owner.history()}
    assert (actors["host_execute"], actors["validation"]) == ("agent:bob", "runner:w1")


def test_a_goal_that_began_on_one_machine_is_handed_over_by_run(tmp_path, owner):
    from support.serving import serving
    from support.team import Team

    owner.start(FIX_DOUBLE, FIX_NEGATE, **OFF)
    owner.run("--once", code=None)
    (tmp_path / "team").mkdir()
    with serving(dict(owner.env)) as server:
        team = Team(tmp_path / "team", server)
        try:
            owner.git("remote", "add", "origin", str(team.remote))
            owner.env |= {"GOALKEEPER_URL": server.url, "GOALKEEPER_TOKEN": server.token("owner")}
            assert not owner("connect").stderr
            worker = team.worker()
            assert "yet to be handed" in owner("verify", code=6).stderr
            assert "have not committed: calc.py." in owner("run", code=3).stderr
            owner.env["GOALKEEPER_PUSH_UNCOMMITTED"] = "1"
            assert owner.run()["assurance"] == "verified"
            assert "+    return 2 * n" in worker("turn", "1", "--diff").stdout

            late = team.join("lars", "owner")  # whose own goal began when the remote was a project already
            on_the_team, late.env = late.env, late.env | {"GOALKEEPER_URL": "", "GOALKEEPER_TOKEN": ""}
            late.env["GOALKEEPER_HOME"] = str(owner.state)
            late.start(id="mine", check=[], **OFF)
            late.env = on_the_team
            assert "cannot take over: mine" in late("connect").stderr
        finally:
            team.close()


def test_a_pause_ends_the_turn_and_another_machine_goes_on_from_its_files(team):
    owner, first = team.owner, team.worker("first")
    owner.start(f"{FIX_DOUBLE}; {use(session='s1')}; {HANG}", FIX_NEGATE, **OFF)
    wait_for(lambda: owner.worked_on() and "hanging" in owner("turn", "1", "--log").stdout)
    assert owner.json("status")["runner"].startswith("first")
    assert "is not settled" in owner("rollback", "--to", "0", code=6).stderr
    owner("goal", "pause")
    wait_for(lambda: owner.events("scheduler_ack"))
    first.daemon.terminate()
    first.daemon.wait(60)

    team.worker("second")
    owner("goal", "resume")
    assert owner.run()["assurance"] == "verified"
    assert owner.turn(2).attempts[0].why == "its session is on another machine"


@pytest.mark.parametrize(
    ("env", "command", "code", "said"),
    [
        ({"GOALKEEPER_TOKEN": ""}, "status", 6, "there is no token"),
        ({"GOALKEEPER_TOKEN": "gk_0"}, "status", 6, "not known here"),
        ({"GOALKEEPER_URL": "example"}, "status", 2, "not the address of a server"),
        ({"GOALKEEPER_URL": "http://server.invalid"}, "status", 2, "in the clear"),
        ({"GOALKEEPER_STORE": "postgresql:///x"}, "status", 2, "both set"),
        ({"GOALKEEPER_LEASE_S": "soon"}, "status", 2, "Give seconds"),
        ({"GOALKEEPER_REMOTE": "upstream"}, "connect", 2, "none called upstream"),
        ({}, "daemon", 6, "needs a worker's token"),
        ({}, "store backup file", 2, "on the server"),
    ],
)
def test_a_wrong_setting_is_named(team, env, command, code, said):
    team.owner.env |= env
    assert said in team.owner(*command.split(), *["--all"] * (command == "status"), code=code).stderr


def test_an_attached_session_hands_its_turns_to_a_worker(team):
    owner, _ = team.owner, team.worker()
    (owner.folder / "goal.toml").write_text(f'id = "g"\nobjective = "Work."\n[[check]]\nid = "t"\nrun = "{UNITTEST}"\n')
    owner("start-goal", "--file", owner.folder / "goal.toml", "--wall", "off")
    session = Hooks(team.join("ann", "agent"))

    session.attach()
    session.work(FIX_DOUBLE)
    assert "test_negate" in session.stop("progress")["reason"]
    session.work(FIX_NEGATE)
    assert "verified" in session.stop("complete")["systemMessage"]
    assert "return -n" in owner.on_branch("calc.py")
