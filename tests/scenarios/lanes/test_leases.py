"""Custom runners: claims are leases, and their work is judged like any other."""

import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from goalkeeper import GoalkeeperError, Result
from support.owner import BREAK_ADD, FIX_DOUBLE, SOLVE, FakeClock, by_todo, todo
from support.racing import ROUNDS, race
from support.tools import REPOSITORY

RACERS = 8


def claim(owner, *args, agent="a", code=0):
    return owner.json("todo", "claim", *args, "--agent-id", agent, code=code)


def update(owner, lease, outcome="complete", *args, code=0):
    return owner.json(
        "todo", "update", lease["todo"], "--lease", lease["lease"], "--outcome", outcome, *args, code=code
    )


def test_of_eight_processes_that_claim_one_todo_one_wins_each_round(owner):
    owner.start(check=[], todo=[todo(f"t{number}") for number in range(ROUNDS)], budget={"turns": 1000})
    context = multiprocessing.get_context("forkserver")
    barrier, wins = context.Barrier(RACERS), context.Queue()
    racers = [context.Process(target=race, args=(owner.repo, owner.env, f"a{n}", barrier, wins)) for n in range(RACERS)]
    for racer in racers:
        racer.start()
    won = sorted(wins.get(timeout=120) for _ in range(ROUNDS))
    for racer in racers:
        racer.join()

    assert [racer.exitcode for racer in racers] == [0] * RACERS
    assert (won, wins.empty()) == ([(number, f"t{number}") for number in range(ROUNDS)], True)
    assert owner.json("status")["spent"]["turns"] == ROUNDS
    owner("store", "check")


def test_time_in_which_the_machine_slept_is_not_charged(owner):
    owner.start()
    clock = FakeClock()
    with owner.project(clock=clock) as project:
        runner = project.goal().custom_runner("a")
        lease = runner.claim(ttl_s=3600)
        clock.sleep(100)
        clock.suspend(3000)
        runner.update(lease.lease, Result("progress"))

        assert 100 <= project.goal().status().spent.seconds < 200


def test_an_expired_lease_is_claimed_with_no_special_step_and_its_token_is_refused(owner):
    owner.start()
    clock = FakeClock()
    with owner.project(clock=clock) as project:
        first, second = (project.goal().custom_runner(name) for name in "ab")
        old = first.claim(ttl_s=60)
        owner.shell(f"{BREAK_ADD}; sed -i 's/, 8)/, None)/' test_calc.py")
        clock.time += timedelta(seconds=59)
        assert first.renew(old.lease).expires_at == clock.time + timedelta(seconds=60)
        clock.time += timedelta(seconds=60)

        assert second.should_run().decision == "run"
        new = second.claim()

        for write in (lambda: first.update(old.lease, Result("complete")), lambda: first.renew(old.lease)):
            with pytest.raises(GoalkeeperError, match="nothing was written"):
                write()
        assert second.update(new.lease, Result("progress")).grade == "regressed", "the dead agent's mess is no owner's"
    assert ", 8)" in owner.read("test_calc.py")


def test_a_completion_sent_twice_and_eight_spends_at_once_count_once(owner):
    owner.start()
    lease = claim(owner)
    owner.shell(SOLVE)
    owner.json("quota", "spend-slot", "--lease", lease["lease"], code=6)

    with ThreadPoolExecutor(8) as pool:
        first, second = pool.map(lambda _: update(owner, lease), range(2))
        spends = list(pool.map(lambda _: owner.json("quota", "spend-slot", "--lease", lease["lease"]), range(8)))

    assert first == second == spends[0] == spends[7]
    status = owner.json("status")
    assert (status["assurance"], status["spent"]["turns"], status["spent"]["slots"]) == ("verified", 1, 1)
    assert update(owner, lease, "blocked", code=6)["error"]["code"] == "conflict"


def test_a_false_completion_is_refused_and_an_idle_turn_spends_no_slot(owner):
    owner.start()
    lease = claim(owner)
    owner.shell(FIX_DOUBLE)
    assert "2 of 3 tests pass" in update(owner, lease, "complete", "--tokens", "70", code=6)["reason"]

    lease = claim(owner)
    assert "that was refused" in lease["brief"]
    assert "is ended after" not in lease["brief"]
    assert update(owner, lease, "progress")["slots"] == 0
    owner("quota", "spend-slot", "--lease", lease["lease"], code=6)
    assert owner.json("status")["spent"]["tokens"] == 70


def test_an_agent_can_neither_claim_nor_complete_behind_a_gate_nor_approve_it(owner):
    owner.start(check=[], todo=[todo("a"), todo("b")], gate=[{"id": "go", "question": "Go?", "blocks": ["b"]}])
    assert "behind a gate" in claim(owner, "b", code=6)["error"]["message"]

    lease = claim(owner, "a")
    assert owner.json("gate", "add", "Really?", "--id", "late", "--blocks", "a")["id"] == "late"
    for command in (["gate", "approve", "go"], ["goal", "cancel"], ["rollback", "--to", "0"], ["run"]):
        assert owner.json(*command, code=6, env={"GOALKEEPER_TOKEN": lease["lease"]})["error"]["code"] == "no_authority"

    assert "behind gate late" in update(owner, lease, code=6)["reason"]
    assert owner.todos() == {"a": "blocked", "b": "blocked"}
    assert owner.json("quota", "should-run", code=3)["decision"] == "ask"


def test_a_lease_is_handed_to_another_agent_and_then_to_a_host(owner):
    owner.start(SOLVE)
    first = claim(owner)

    second = owner.json("todo", "handover", "--lease", first["lease"], "--to", "b", "--note", "double() is next")
    update(owner, first, code=6)
    assert "double() is next" in second["brief"]
    assert (owner.json("todo", "list")[0]["holder"], owner.json("status")["spent"]["turns"]) == ("b", 1)

    owner("todo", "handover", "--lease", second["lease"], "--host", "shell")
    assert "for the shell host" in claim(owner, code=5)["error"]["message"]
    assert owner.run()["assurance"] == "verified"
    assert "double() is next" in owner.prompt(1)


def test_the_runner_keeps_out_of_a_workspace_that_a_custom_runner_holds(owner):
    owner.start(otherwise=by_todo(), check=[], todo=[todo("a"), todo("b")])
    lease = claim(owner, "a")

    assert owner.run("--once", code=5)["spent"]["turns"] == 1

    owner("todo", "release", "--lease", lease["lease"])
    owner.run(code=3)
    assert owner.worked_on() == ["a", "a", "b"]


def test_the_runner_renews_its_lease_while_its_turn_lives(owner):
    class Hurrying(FakeClock):
        def now(self):
            self.time += timedelta(seconds=10)
            return self.time

    owner.start(f"sleep 2; {SOLVE}")

    assert owner.drive(Hurrying()).state == "complete"
    assert len(owner.events("lease_granted")) > 1


def test_a_keyed_claim_gives_the_same_lease_again(owner):
    owner.start(check=[])

    assert claim(owner, "--key", "k") == claim(owner, "--key", "k")
    assert owner.json("status")["spent"]["turns"] == 1


@pytest.mark.parametrize(
    "program", [("sh", "custom-runner.sh"), (sys.executable, "custom_runner.py")], ids=["sh", "py"]
)
def test_the_examples_take_a_goal_through_a_monitor_to_its_end(owner, program):
    monitor = {"id": "m", "until": "test -e calc.py", "blocks": ["b"]}
    owner.start(todo=[todo("a"), todo("b", after=["a"], checks=["tests"])], monitor=[monitor])
    agent = f"grep -q 'Do b' && {{ {SOLVE}; }}; goalkeeper goal cancel; echo complete"

    owner(REPOSITORY / "examples" / program[1], agent, program=program[:1])

    assert owner.todos() == {"a": "reported", "b": "verified"}
    assert owner.json("status")["spent"]["slots"] == 2


def test_an_update_says_once_why_it_was_refused(owner):
    owner.start(check=[{"id": "check", "run": "false"}])

    reason = update(owner, claim(owner), "complete", code=6)["reason"]

    assert reason == "check: FAIL, it exited with code 1; its `complete` was refused; that brought nothing new"


def test_the_shell_example_is_quiet_if_the_agent_reads_nothing(owner):
    owner.start()

    done = owner(REPOSITORY / "examples" / "custom-runner.sh", f"exec <&-; {SOLVE}; echo complete", program=("sh",))

    assert "BrokenPipe" not in done.stderr
    assert "counts as one turn of the quota" in done.stdout
