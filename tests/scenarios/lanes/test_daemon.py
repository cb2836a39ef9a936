"""The daemon, the attention queue, and a whole week."""

import signal
import sys
from datetime import timedelta

import pytest

from support.offline import Offline
from support.owner import FINISH_TODO, HANG, SOLVE, TINKER, FakeClock, Owner, by_todo, meeting, todo, wait_for
from support.tools import REPOSITORY


def neighbour(owner, name):
    """Another project of the same owner."""
    (owner.folder / name).mkdir()
    other = Owner(owner.folder / name)
    other.env["GOALKEEPER_HOME"], other.state = str(owner.state), owner.state
    return other


def state(owner):
    return owner.json("status")["state"]


def test_the_daemon_drives_every_project_wakes_on_an_approval_and_survives_a_kill(owner):
    other = neighbour(owner, "other")
    other.start(SOLVE, gate=[{"id": "go", "question": "Begin?"}])
    owner.start(f'[ "$GOALKEEPER_ATTEMPT" = 2 ] || {{ {HANG}; }}; {SOLVE}')
    daemon = owner.spawn("daemon")
    owner.wait_for_agent()
    assert "the daemon" in owner("daemon", code=6).stderr

    queue = owner.json("status", "--all")
    assert [(status["project"], status["state"]) for status in queue] == [
        (str(other.repo), "needs_owner"),
        (str(owner.repo), "active"),
    ]
    owner.shell(queue[0]["next"][0])
    wait_for(lambda: state(other) == "complete", timeout_s=25)

    daemon.kill()
    daemon = owner.spawn("daemon")
    wait_for(lambda: state(owner) == "complete", timeout_s=25)
    daemon.send_signal(signal.SIGTERM)
    owner.finish(daemon)


def test_with_one_job_two_goals_take_turns(owner):
    other = neighbour(owner, "other")
    for each in (owner, other):
        each.start(
            otherwise=f'{TINKER}; echo {each.folder.name} >> "{owner.outbox}/order"',
            check=[],
            budget={"turns": 3},
            host={"writable": [str(owner.outbox)]},
        )

    owner.spawn("daemon", "--jobs", "1")
    wait_for(lambda: state(owner) == state(other) == "out_of_budget")

    order = (owner.outbox / "order").read_text().split()
    assert order[0::2] == [order[0]] * 3


def test_a_goal_that_the_daemon_cannot_run_goes_to_the_owner(owner):
    owner.start(host={"command": "no-such-agent"})

    owner.spawn("daemon")

    assert "no-such-agent" in wait_for(lambda: owner.json("status")["gates"])[0]["question"]


def test_the_daemon_prints_a_service_definition_without_secrets(owner):
    owner.env["OPENAI_API_KEY"] = "secret-value"
    owner.env["GOALKEEPER_STORE"] = "postgresql://me:secret-value@127.0.0.1/goals?ssl%70assword=secret-value&port=9"

    units = [owner("daemon", "--unit", kind).stdout for kind in ("systemd", "launchd")]

    assert ("ExecStart=" in units[0], "<plist" in units[1]) == (True, True)
    assert all(str(owner.state) in unit and "secret-value" not in unit for unit in units)
    assert all("postgresql://me@127.0.0.1/goals?port=9" in unit for unit in units)


WEEK = """
import os, signal, sys
from datetime import datetime
from pathlib import Path
from goalkeeper.runner.daemon import Daemon
from goalkeeper.runner.session import Session
from goalkeeper.runner.observer import Observer
from support.owner import FakeClock

clock, observer = FakeClock(), Observer()
clock.time, end = map(datetime.fromisoformat, sys.argv[1:3])
finish = {"kill": lambda: os.kill(os.getpid(), signal.SIGKILL), "stop": observer.stop.set}[sys.argv[3]]
clock.on_sleep = lambda: clock.time >= end and finish()
Daemon(Session(Path(), os.environ, clock, observer), jobs=2).run()
"""


@pytest.mark.long
def test_a_week_with_everything_together(owner):
    """Three lanes, an agent that dies, a change of host, a monitor, a daemon that is killed, a gate and one action."""
    owner.script("tools/release.sh", 'ls ?.txt >> "$OUTBOX/released"')
    meet = meeting(3)
    dies = f'{meet}; [ "$GOALKEEPER_ATTEMPT" = 2 ] || kill -9 $$; {FINISH_TODO}'
    release = todo("release", after=["d"], action="tools/release.sh", readback='test -s "$OUTBOX/released"')
    owner.start(
        otherwise=by_todo(a=f"{meet}; {FINISH_TODO}", b=dies, c=f"{meet}; {FINISH_TODO}"),
        agents=3,
        check=[{"id": "all", "run": "ls a.txt b.txt c.txt d.txt"}],
        todo=[todo("a"), todo("b"), todo("c"), todo("d", after=["a", "b", "c"]), release],
        monitor=[{"id": "ci", "until": 'test -e "$OUTBOX/green"', "every": "3h", "deadline": "5d", "blocks": ["d"]}],
        gate=[{"id": "ship", "question": "Release?", "blocks": ["release"]}],
    )
    monday = FakeClock().time
    with Offline(owner.folder, [{"shell": FINISH_TODO}, {"text": "Done."}]) as box:

        def daemon_for(first_day, last_day, ending):
            days = [(monday + timedelta(days=day)).isoformat() for day in (first_day, last_day)]
            env = {"GOALKEEPER_HOME": owner.state, "OUTBOX": owner.outbox, "PYTHONPATH": REPOSITORY / "tests"}
            done = box.run([sys.executable, "-c", WEEK, *days, ending], env=env)
            assert done.returncode == (-signal.SIGKILL if ending == "kill" else 0), done.stderr
            return owner.json("status")

        status = daemon_for(0, 3, "kill")
        assert (status["spent"]["turns"], status["todos"]["reported"], box.requests()) == (4, 3, [])

        owner("todo", "edit", "d", "--host", "claude")
        (owner.outbox / "green").touch()
        status = daemon_for(3, 6, "stop")
        assert (status["spent"]["turns"], status["gates"][0]["id"]) == (5, "ship")
        assert not (owner.outbox / "released").exists()

        owner("gate", "approve", "ship")
        status = daemon_for(6, 7, "stop")

    assert (status["assurance"], status["spent"]["turns"]) == ("verified", 5)
    assert (owner.outbox / "released").read_text() == "a.txt\nb.txt\nc.txt\nd.txt\n"
    assert [event["attempt"]["host"] for event in owner.events("attempt_started")] == ["shell"] * 4 + ["claude"]
    metrics = owner.json("metrics")
    expected = {
        "empty_wakes": 1,
        "interventions": 1,
        "setbacks": 1,
        "recovery_rate": 1,
        "deliveries": 4,
        "repeated_work": 0,
    }
    assert {name: metrics[name] for name in expected} == expected
    assert metrics["probes"] > 24
    owner("store", "check")
