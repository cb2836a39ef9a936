"""The first release itself starts a goal and is killed in its second turn. Today's code finishes it."""

import subprocess
from contextlib import closing

import psutil
import pytest

from support.owner import FIX_DOUBLE, FIX_NEGATE, HANG, Owner, by_todo, say, todo, wait_for
from support.serving import spawned
from support.team import Team
from support.tools import REPOSITORY

FORMAT_1 = "42e5b17"
HANG_ONCE = f'if mkdir "$OUTBOX/cut"; then echo half > half.txt; touch "$OUTBOX/hangs"; {HANG}; fi'
AGENT = by_todo(a=f"{FIX_DOUBLE}; {say('complete')}", b=f"{HANG_ONCE}; {FIX_NEGATE}; {say('complete')}")
TODOS = [todo("a"), todo("b", after=["a"]), todo("c")]


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """The variable that makes the installed command run that release."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", FORMAT_1, "src"], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        pytest.skip("this clone lacks the commit of the first release")
    subprocess.run(["tar", "x"], cwd=folder, input=archive.stdout, check=True)
    return {"PYTHONPATH": str(folder / "src")}


def start(owner, old, **keys):
    owner.describe(otherwise=AGENT, todo=TODOS, **keys)
    owner("start-goal", "--file", owner.folder / "goal.toml", env=old)


def kill_in_the_second_turn(process, outbox):
    wait_for((outbox / "hangs").exists)
    for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
        subprocess.run(["kill", "-9", str(each.pid)], capture_output=True)
    process.wait()


@pytest.mark.parametrize("agents", [0, 1, 2], ids=["in_place", "worktree", "lanes"])
def test_on_one_machine(owner, old, agents):
    owner.write({"notes.txt": "mine\n"})
    start(owner, old, agents=agents)
    kill_in_the_second_turn(owner.spawn("run", env=old), owner.outbox)

    assert owner.run()["assurance"] == "verified"

    owner("store", "check")
    assert "reads up to 1" in owner("status", env=old, code=7).stderr
    if agents:
        owner("land")
    assert [owner.read(name) for name in ("half.txt", "notes.txt")] == ["half\n", "mine\n"]
    assert "return -n" in owner.read("calc.py")
    assert len(owner.git("worktree", "list").splitlines()) == 1


def test_on_a_team(tmp_path, old):
    for name in ("server", "team"):
        (tmp_path / name).mkdir()
    with closing(Owner(tmp_path / "server")) as machine:
        create = ("token", "create", "--role")
        tokens = {role: machine.json(*create, role, "--name", role, env=old)["token"] for role in ("owner", "worker")}
        with spawned(machine, env=old) as server:
            server.token = lambda role, _name: tokens[role]
            team = Team(tmp_path / "team", server)
            start(team.owner, old)
            worker = team.worker(**old)
            kill_in_the_second_turn(worker.daemon, team.outbox)
        server.process.wait()

        del worker.env["PYTHONPATH"]
        with spawned(machine) as server, closing(team):
            for member in team.members:
                member.env["GOALKEEPER_URL"] = server.url
            worker.work()
            assert team.owner.run()["assurance"] == "verified"
            assert team.owner.on_branch("half.txt") == "half\n"
