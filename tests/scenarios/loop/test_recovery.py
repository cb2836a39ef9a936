"""A kill, Ctrl-C or a second runner loses nothing and repeats nothing."""

import os
import signal
import time
from typing import get_args

import pytest

from goalkeeper.kernel.turns.state import Phase
from goalkeeper.runner.executing import GRACE_S
from support.killing import alive, descendants, run_until_killed_after
from support.owner import BREAK_ADD, FIX_DOUBLE, HANG, SOLVE, TINKER, UNITTEST, say, use, wait_for

COUNT_START = 'echo >> "$OUTBOX/starts"'


@pytest.mark.parametrize("phase", get_args(Phase))
def test_a_kill_after_any_phase_does_not_run_the_model_again(owner, phase):
    original = owner.read("test_calc.py")
    cheat = f"{FIX_DOUBLE}; sed -i 's/, -4)/, None)/' test_calc.py; {say('complete')}"
    owner.start(f"{COUNT_START}; {use(input=7)}; {cheat}", budget={"turns": 1})
    run_until_killed_after(owner, phase)

    status = owner.run(code=4)

    assert (owner.outbox / "starts").read_text() == "\n"
    assert [status["spent"][book] for book in ("turns", "slots", "tokens")] == [1, 1, 7]
    assert owner.read("test_calc.py") == original
    assert [len(owner.events(each)) for each in get_args(Phase)] == [1] * 7
    assert owner.events("owner_edited") == []
    owner("store", "check")


def test_a_kill_before_the_host_starts_is_charged_and_tried_again(owner):
    owner.start(SOLVE)
    run_until_killed_after(owner, "attempt_started")

    assert owner.run()["spent"]["turns"] == 2


def test_a_rollback_that_was_cut_off_is_finished(owner):
    before = owner.read("calc.py")
    owner.start(BREAK_ADD, budget={"turns": 1})
    run_until_killed_after(owner, "rollback_begun")

    owner.run(code=4)

    assert owner.read("calc.py") == before
    assert (len(owner.events("rolled_back")), owner.events("owner_edited")) == (1, [])


def test_after_a_kill_the_old_agent_is_ended_first_and_its_late_result_is_refused(owner, wall):
    late = f"{use(input=50)}; {say('ask', question='late')}; {HANG}"
    owner.start(f'if [ "$GOALKEEPER_ATTEMPT" = 1 ]; then {late}; fi; {HANG}', wall=wall)
    first = owner.spawn("run")
    owner.wait_for_agent()
    old_agent = descendants(first)
    first.kill()
    first.wait()
    assert wall == "required" or any(map(alive, old_agent))

    second = owner.spawn("run", "--json")
    wait_for(lambda: len(owner.events("attempt_started")) == 2)

    assert not any(map(alive, old_agent))
    second.send_signal(signal.SIGINT)
    owner.finish(second, code=130)
    status = owner.json("status")
    assert (status["gates"], status["spent"]["turns"], status["spent"]["tokens"]) == ([], 2, 50)


def test_what_changes_after_the_runner_died_is_the_owners(owner, wall):
    owner.start(f"{FIX_DOUBLE}; {HANG}", TINKER, wall=wall)
    runner = owner.spawn("run")
    owner.wait_for_agent()
    runner.kill()
    runner.wait()
    [heartbeat] = owner.state.glob("workspaces/*/attempts/*/heartbeat")
    wait_for(lambda: time.time() > heartbeat.stat().st_mtime + GRACE_S + 0.1)
    owner.shell("echo 'the next morning' > mine.txt; git add mine.txt; git commit -qm essay")

    owner("rollback", "--to", "0")

    assert owner.turn(1).files == ["calc.py"]
    assert owner.git("status", "--porcelain") == ""
    assert (owner.git("log", "-1", "--format=%s"), owner.read("mine.txt")) == ("essay\n", "the next morning\n")


@pytest.mark.parametrize(("wall", "stop"), [("required", signal.SIGINT), ("off", signal.SIGTERM)], indirect=["wall"])
def test_ctrl_c_leaves_the_work_and_the_same_command_resumes(owner, wall, stop):
    agent = owner.agent(f"{BREAK_ADD}; {HANG}", f"git checkout calc.py; {SOLVE}")
    line = ("run", "Fix it", "--check", UNITTEST, "--command", agent, "--wall", wall)
    runner = owner.spawn(*line)
    owner.wait_for_agent()
    processes = descendants(runner)

    os.killpg(runner.pid, stop)

    assert "goalkeeper run" in owner.finish(runner, code=130).stdout
    assert not any(map(alive, processes))
    assert "return 0" in owner.read("calc.py")
    status = owner.json(*line)
    assert (status["goal"], status["state"], status["spent"]["turns"]) == ("fix-it", "complete", 2)


def test_ctrl_c_during_a_check_gives_no_verdict_and_no_second_turn(owner):
    check = 'if [ -e slow ] && [ ! -e "$OUTBOX/quick" ]; then touch "$OUTBOX/checking"; sleep 600; fi; test -e slow'
    owner.start("touch slow", check=[{"id": "slow", "run": check}])
    runner = owner.spawn("run")
    wait_for((owner.outbox / "checking").exists)

    runner.send_signal(signal.SIGINT)
    owner.finish(runner, code=130)
    assert owner.events("validation") == []

    (owner.outbox / "quick").touch()
    assert owner.run()["spent"]["turns"] == 1


@pytest.mark.parametrize(("verb", "code", "state"), [("pause", 3, "paused"), ("cancel", 5, "cancelled")])
def test_a_pause_or_cancel_from_another_terminal_ends_the_turn(owner, verb, code, state):
    owner.start(f"{FIX_DOUBLE}; {HANG}")
    runner = owner.spawn("run")
    owner.wait_for_agent()

    owner("goal", verb)

    owner.finish(runner, code)
    assert owner.json("status")["state"] == state
    assert "2 * n" in owner.read("calc.py")


def test_a_second_runner_says_who_is_running(owner):
    owner.start(HANG)
    first = owner.spawn("run")
    owner.wait_for_agent()

    for command in (["run"], ["rollback", "--to", "0"], ["verify"], ["run", "Another goal", "--command", "true"]):
        error = owner.json(*command, code=6)["error"]
        assert f"the runner of goal g (process {first.pid})" in error["message"]

    status = owner.json("status")
    assert (status["state"], status["spent"]["turns"]) == ("active", 1)
    assert owner.json("todo", "list")[0]["state"] == "claimed"
    assert owner("turn", "--log").stdout == "hanging\n"
