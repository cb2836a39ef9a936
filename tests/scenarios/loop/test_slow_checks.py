"""A slow suite is run whole only when something rests on that, and no regression gets past the shorter runs."""

import os

import pytest

from goalkeeper import read_goal_file
from goalkeeper.verify import target
from goalkeeper.verify.command import CommandRunner
from support.owner import BREAK_ADD, FIX_DOUBLE, FIX_NEGATE, SOLVE, TINKER, UNITTEST, need_wall, say
from support.roles import by_kind
from support.statistics_project import drafts, requirement, steps, write


def unit_test(body="pass"):
    return f"import calc, unittest\nclass More(unittest.TestCase):\n    def test_it(self): {body}\n"


ADD_A_TEST = write("test_added.py", unit_test("assert calc.double(1) == 2"))


class SlowSuite:
    """The calculator with two more tests that pass. Every check counts as slow, and each run is noted."""

    def __init__(self, owner, monkeypatch):
        self.owner, self.runs, self.together = owner, [], []
        owner.commit({f"test_more_{n}.py": unit_test() for n in range(2)})
        execute, side_by_side = CommandRunner._execute, CommandRunner.side_by_side

        def noting(runner, check, where, only=()):
            self.runs.append("some" if only else "whole")
            return execute(runner, check, where, only)

        def noting_together(*args):
            self.together.append(len(done := side_by_side(*args)))
            return done

        monkeypatch.setattr(target, "SLOW_S", 0)
        monkeypatch.setattr(os, "cpu_count", lambda: 2)
        monkeypatch.setattr(CommandRunner, "_execute", noting)
        monkeypatch.setattr(CommandRunner, "side_by_side", noting_together)

    def start(self, *turns, **keys):
        self.owner.describe(*turns, **keys)
        with self.owner.project() as project:
            project.start_goal(read_goal_file(self.owner.folder / "goal.toml"))
        self.at_the_start, self.runs[:] = list(self.runs), []

    def run(self, **options):
        with self.owner.project() as project:
            return project.goal().run(**options)

    def shortened(self):
        return [
            [v.get("shortened") for v in e["validation"].get("verdicts", ())] for e in self.owner.events("validation")
        ]


@pytest.fixture
def slow(owner, monkeypatch):
    return SlowSuite(owner, monkeypatch)


def test_only_what_failed_is_run_until_it_passes(slow, owner):
    slow.start(TINKER, FIX_DOUBLE, FIX_NEGATE)

    status = slow.run()

    assert (status.assurance, status.checks[0].passed, slow.runs.count("whole")) == ("verified", 5, 1)
    assert owner.grades() == ["activity", "progress", "progress"]
    assert "1 test failed; only what failed last was run, and 3 that passed were left out" in owner.prompt(3)


def test_a_hidden_regression_is_found_when_the_budget_ends_and_the_best_turn_is_kept(slow, owner):
    slow.start(FIX_DOUBLE, BREAK_ADD, TINKER, TINKER, budget={"turns": 4})

    status = slow.run()

    assert slow.shortened() == [["narrowed"]] * 3 + [[None]]
    assert [event["rollback"]["to_turn"] for event in owner.events("rolled_back")] == [1]
    assert (status.checks[0].passed, status.checks[0].shortened) == (4, False)


@pytest.mark.parametrize("change", ["edit", "repin"])
def test_the_owners_change_does_not_excuse_a_hidden_regression(slow, owner, change):
    slow.start(TINKER, BREAK_ADD)
    slow.run(once=True)
    slow.run(once=True)
    assert "only what failed last was run" in owner("status").stdout

    if change == "edit":
        owner.write({"README": "Mine.\n"})
    owner(*{"edit": ["verify"], "repin": ["goal", "repin"]}[change], code=None)

    assert "Turn 1 or 2 broke what passed: test_calc.py::Calc::test_add" in owner.json("status", code=None)["notes"][0]


def test_a_green_suite_waits_for_the_drafted_tests(slow, owner):
    owner.shell(f"{SOLVE}; git commit -qam solved")
    draft = steps(
        write("test_half.py", unit_test("assert calc.HALF")), drafts(requirement("half", tests=["test_half.py"]))
    )
    work = f'[ $GOALKEEPER_TURN = 2 ] && {TINKER} || {{ echo "HALF = 0.5" >> calc.py; {say("complete")}; }}'
    slow.start(otherwise=by_kind(draft=draft, work=work), drafter={}, check=[{"id": "tests", "run": UNITTEST}])

    assert slow.run().state == "needs_owner"

    assert (slow.shortened(), slow.runs.count("whole")) == ([[], ["put off"], [None]], 1)
    assert "tests: it was not run" in owner.prompt(3)


def test_a_landing_does_not_repeat_the_runs_of_its_turn(slow):
    slow.start(SOLVE, agents=1)

    assert (slow.run().assurance, slow.runs.count("whole")) == ("verified", 1)


def test_offering_the_agents_test_as_proof_repeats_no_whole_run(slow, owner):
    owner.shell("git rm -q test_calc.py; git commit -qm green")
    slow.start(steps(FIX_DOUBLE, ADD_A_TEST, say("complete")))

    slow.run()

    [gate] = owner.json("gate", "list")
    assert ([each["name"] for each in gate["acceptance"]["offered"]], slow.runs.count("whole")) == (
        ["test_added.py::More::test_it"],
        2,
    )


def test_a_large_suite_runs_whole_once_at_the_start(slow, owner):
    owner.commit({f"test_more_{n}.py": unit_test() for n in range(20)})

    slow.start()

    assert slow.at_the_start == ["some", "whole", "some"]
    assert owner.json("status", code=None)["checks"][0]["proof_size"] == 2


def test_a_large_suite_that_fails_only_in_a_snapshot_proves_nothing(slow, owner):
    owner.commit({f"test_more_{n}.py": unit_test() for n in range(20)})
    owner.commit({"test_calc.py": unit_test("import os; assert os.path.isdir('empty')")})
    (owner.repo / "empty").mkdir()

    slow.start()

    assert (slow.at_the_start[-1], owner.json("status", code=None)["checks"][0]["role"]) == ("whole", "guard")


def test_the_runs_with_and_without_an_added_test_go_side_by_side_on_one_port(slow, owner):
    need_wall()
    owner.commit(
        {"test_port.py": unit_test("import socket, time; s = socket.create_server(('', 8123)); time.sleep(0.3)")}
    )
    slow.start(steps(SOLVE, ADD_A_TEST, say("complete")))

    assert (slow.run().assurance, slow.together, slow.runs.count("whole")) == ("verified", [2], 2)


def test_a_check_is_never_passed_on_what_the_one_before_it_has_yet_to_build(slow, owner):
    need_wall()
    owner.commit({".gitignore": "node_modules/\n"})
    owner.write({"node_modules/built": ""})
    checks = [
        {"id": "build", "run": "cp calc.py node_modules/built"},
        {"id": "use", "run": "! grep BAD node_modules/built"},
    ]
    slow.start("echo '# BAD' >> calc.py", check=checks)

    status = slow.run(once=True)

    assert (slow.together, [check.state for check in status.checks]) == ([0], ["pass", "fail"])
