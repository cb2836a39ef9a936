"""Slow checks beside drafts, lanes, the owner's changes and each other."""

import pytest

from support.owner import BREAK_ADD, FIX_DOUBLE, SOLVE, TINKER, UNITTEST, need_wall, say
from support.roles import by_kind
from support.slow_suite import ADD_A_TEST, SlowSuite, unit_test
from support.statistics_project import drafts, requirement, steps, write


@pytest.fixture
def slow(owner, monkeypatch):
    return SlowSuite(owner, monkeypatch)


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


def test_pytest_is_narrowed_too_where_a_file_could_not_be_loaded(slow, owner):
    owner.commit(
        {"test_one_more.py": unit_test(), "test_new.py": "from calc import half\n" + unit_test("assert half(2) == 1")}
    )
    halves = (f"echo 'half = lambda n: {value}' >> calc.py" for value in ("0", "n / 2"))
    slow.start(SOLVE, *halves, check=[{"id": "tests", "run": "python -m pytest -q"}])

    status = slow.run()

    assert (slow.shortened(), status.checks[0].passed) == ([["narrowed"], ["narrowed"], [None]], 7)
    assert owner.grades() == ["progress", "activity", "progress"]
