import socket

import pytest

from goalkeeper.kernel.spec import CheckSpec, GoalSpec
from goalkeeper.runner.declaring import first_runs
from goalkeeper.runner.observer import Observer
from goalkeeper.sandbox import offline
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.verify.finding.folder import Folder
from support.owner import SOLVE, UNITTEST
from support.tools import unavailable

LOOPBACK = (
    """python -c 'import socket as s; a = s.create_server(("127.0.0.1", 0)); s.create_connection(a.getsockname())'"""
)
VENV = "python -m venv --without-pip .venv"


@pytest.fixture
def reach_out():
    """A command that succeeds only on this test's own network."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"""python -c 'import socket; socket.create_connection(("127.0.0.1", {server.getsockname()[1]}))'"""


def test_a_check_without_the_network_keeps_loopback_and_its_setup_has_both(owner, wall, reach_out):
    if wall == "off" and not offline.is_possible():
        unavailable("no network namespace can be made")
    (owner.folder / "key").write_text("key")
    cut_off = f"{LOOPBACK} && ! {reach_out}"
    checks = [
        {"id": "online", "run": reach_out},
        {"id": "offline", "run": cut_off, "network": False},
        {"id": "hidden", "run": cut_off, "setup": f"test ! -e key && {reach_out}", "hidden": {"key": "../key"}},
    ]
    owner.start(check=checks, wall=wall)
    owner("verify")


def test_the_owner_is_told_once_where_the_network_cannot_be_taken(owner, monkeypatch):
    monkeypatch.setattr(offline, "is_possible", lambda: False)
    notices, observer = [], Observer()
    observer.notice = notices.append
    spec = GoalSpec("x", checks=(CheckSpec("a", "true", network=False), CheckSpec("b", "true", network=False)))
    first_runs.try_checks(
        spec, Folder(owner.repo, owner.repo), Confinement(owner.repo, owner.state, owner.env, (), ()), "off", observer
    )
    assert [notice.partition(":")[0] for notice in notices] == ["The network cannot be taken from a, b"]


@pytest.mark.parametrize("agents", [0, 1])
def test_a_setup_takes_the_place_of_the_lent_environment(owner, wall, agents):
    owner.shell(f"{VENV} && touch .venv/stale")
    owner.env |= {"PATH": f"{owner.repo}/.venv/bin:{owner.env['PATH']}", "VIRTUAL_ENV": f"{owner.repo}/.venv"}
    is_fresh = """python -c 'import os, sys; assert os.path.exists(sys.prefix + "/fresh")'"""
    run = f'test ! -e .venv/stale -a -e "$VIRTUAL_ENV/fresh" && {is_fresh} && {UNITTEST}'
    owner.start(
        SOLVE, check=[{"id": "t", "run": run, "setup": f"{VENV} && touch .venv/fresh"}], wall=wall, agents=agents
    )
    assert owner.run()["assurance"] == "verified"
    assert not (owner.repo / ".venv" / "fresh").exists()


def test_a_setups_script_is_pinned_and_its_list_of_dependencies_is_not(owner):
    owner.commit(
        {"bootstrap.sh": "grep -q six requirements.txt || { echo no six; exit 3; }\n", "requirements.txt": "a\n"}
    )
    check = {"id": "t", "run": UNITTEST, "setup": "sh bootstrap.sh"}
    owner.start(f"echo true > bootstrap.sh; {SOLVE}", "echo six > requirements.txt", check=[check])
    assert owner.run()["spent"]["turns"] == 2
    assert "its setup failed with code 3" in owner.prompt(2)
    assert "no six" in owner.prompt(2)
