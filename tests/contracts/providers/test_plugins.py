"""The worked example, installed as a package of its own."""

import subprocess
import sys
from datetime import datetime

import pytest

from goalkeeper.capabilities.follow import Follow, Followed
from goalkeeper.errors import NeedsOwner
from goalkeeper.extend import Plan, ProviderError, Task
from support.owner import SOLVE, FakeClock, say
from support.tools import REPOSITORY


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, REPOSITORY / "examples/tickets"], check=True)
    return {"PYTHONPATH": str(folder)}


def test_a_third_partys_capability_gets_work_done_and_writes_only_behind_its_gate(owner, installed):
    tickets = owner.folder / "tickets"
    capability = {"name": "answer-tickets", "settings": {"folder": str(tickets)}}
    refused = owner.start(otherwise=f"{SOLVE}; {say('complete')}", capability=capability, code=2)
    assert "There is no capability 'answer-tickets'" in refused.stderr
    owner("start-goal", "--file", owner.folder / "goal.toml", env=installed)
    assert "is not a folder" in owner.run("--once", env=installed, code=5)["reason"]
    tickets.mkdir()
    (tickets / "sums.txt").write_text("Doubling gives None.")

    [gate] = owner.run(env=installed, code=3)["gates"]

    assert "<outside>Doubling gives None.</outside>" in owner.prompt(1)
    assert not (tickets / "sums.answer").exists()
    owner("gate", "approve", gate["id"])
    assert owner.run(env=installed)["spent"]["turns"] == 1
    assert (tickets / "sums.answer").read_text().startswith("Done")
    assert 'folder = "' in owner("goal", "show").stdout


def test_a_plan_with_a_value_of_the_wrong_type_never_reaches_the_log(owner, monkeypatch):
    owner.start(capability={"name": "follow", "settings": {"issue": "http://127.0.0.1/acme/calc/issues/1"}}, check=[])
    plans = [
        Plan("", Followed(), finding="done"),
        Plan("", Followed(), tasks=(Task("a", "Do it", scope=(None,)),)),
        Plan("", Followed(pull="one")),
    ]
    for plan in plans:
        monkeypatch.setattr(Follow, "propose", lambda *_, plan=plan: plan)
        with pytest.raises(NeedsOwner, match="`follow` failed with ValidationError"):
            owner.drive(FakeClock(), once=True)

    assert not owner.events("course_set")

    def fail(*_):
        raise ProviderError("busy", "It is busy.", "Wait.", retry_at=datetime(2100, 1, 1))

    monkeypatch.setattr(Follow, "propose", fail)
    assert owner.drive(FakeClock(), once=True).state == "waiting"  # a time with no zone is taken as local
    owner("store", "check")


def test_settings_that_a_capability_does_not_have_are_refused_at_the_start(owner):
    settings = {"issue": "https://github.com/acme/calc/issues/1", "bsae": "main"}

    refused = owner.start(capability={"name": "follow", "settings": settings}, code=2)

    assert "bsae" in refused.stderr
    assert "base" in refused.stderr
